"""A card by SMTP, as text and as HTML."""

from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from urllib.parse import unquote, urlsplit

import aiosmtplib

from hookline.core.errors import Invalid, Unavailable
from hookline_deployments.config.channels import SMTP_PORTS, Mail
from hookline_gateway.outbox.channels.cards import Parcel
from hookline_gateway.outbox.outgoing import NotSent
from hookline_gateway.web.rendering import render


async def send(channel: Mail, parcel: Parcel) -> str:
    url, message = urlsplit(parcel.read("url")), _message(channel.sender, parcel)
    server = aiosmtplib.SMTP(
        hostname=url.hostname,
        port=url.port or SMTP_PORTS[url.scheme],
        username=url.username and unquote(url.username),
        password=url.password and unquote(url.password),
        use_tls=url.scheme == "smtps",
        start_tls=url.scheme == "smtp+starttls",
    )
    trouble: type[Unavailable] = NotSent
    try:
        async with server:
            trouble = Unavailable
            await server.send_message(message, recipients=[parcel.to or ""])
    except aiosmtplib.SMTPRecipientsRefused as refused:
        raise _refusal(refused.recipients[0]) from None
    except aiosmtplib.SMTPDataError as refused:
        raise _refusal(refused) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        # A wrong password or sender is for the operator to mend, and then the mail should go.
        raise trouble(f"the mail server did not take the message: {error}") from None
    return str(message["Message-ID"])


def _refusal(response: aiosmtplib.SMTPResponseException) -> Invalid | NotSent:
    kind = Invalid if response.code >= 500 else NotSent
    return kind(f"the mail server answered {response.code} {response.message}")


def _message(sender: str, parcel: Parcel) -> EmailMessage:
    message, card = EmailMessage(), parcel.card
    # The mail library would decode an encoded word, and with it any line break inside.
    message["Subject"] = " · ".join(filter(None, [card.heading, card.about])).replace("=?", "= ?")
    message["From"] = sender
    message["To"] = parcel.to
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{parcel.id}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    if parcel.earlier:
        message["In-Reply-To"] = message["References"] = parcel.earlier[0]
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(render("mail.txt", card=card))
    message.add_alternative(render("mail.html", card=card), subtype="html")
    return message
