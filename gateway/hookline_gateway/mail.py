"""An approver's link, by SMTP."""

from collections.abc import Awaitable, Callable
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from urllib.parse import unquote, urlsplit

import aiosmtplib

from hookline.core.decisions import Question
from hookline.core.errors import Invalid, Unavailable
from hookline.core.values import excerpt
from hookline.definitions.signatures import is_email
from hookline_deployments.config import SMTP_PORTS
from hookline_gateway.rendering import one_line, render


async def send_mail(
    address: str, sender: str, to: str, question: Question, make_link: Callable[[], Awaitable[str]]
) -> None:
    """Raises `Invalid` when no further attempt can succeed, and otherwise `Unavailable`."""
    if not is_email(to):
        raise Invalid(f"{to!r} is not a mail address")
    url = urlsplit(address)
    server = aiosmtplib.SMTP(
        hostname=url.hostname,
        port=url.port or SMTP_PORTS[url.scheme],
        username=url.username and unquote(url.username),
        password=url.password and unquote(url.password),
        use_tls=url.scheme == "smtps",
        start_tls=url.scheme == "smtp+starttls",
    )
    try:
        async with server:
            # Only now, so that a server which is down leaves no unused links behind.
            message = _message(sender, to, question, await make_link())
            await server.send_message(message, recipients=[to])
    except aiosmtplib.SMTPRecipientsRefused as refused:
        raise _refusal(refused.recipients[0]) from None
    except aiosmtplib.SMTPDataError as refused:
        raise _refusal(refused) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        # A wrong password or sender is for the operator to mend, and then the mail should go.
        raise Unavailable(f"the mail server did not take the message: {error}") from None


def _refusal(response: aiosmtplib.SMTPResponseException) -> Invalid | Unavailable:
    kind = Invalid if response.code >= 500 else Unavailable
    return kind(f"the mail server answered {response.code} {response.message}")


def _message(sender: str, to: str, question: Question, link: str) -> EmailMessage:
    message = EmailMessage()
    subject = " · ".join(filter(None, [question.title, question.subject]))
    # The mail library would decode an encoded word, and with it any line break inside.
    message["Subject"] = excerpt(f"Decision needed: {one_line(subject)}", 200).replace("=?", "= ?")
    message["From"] = sender
    message["To"] = to
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=parseaddr(sender)[1].rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(render("mail.txt", question=question, link=link))
    message.add_alternative(render("mail.html", question=question, link=link), subtype="html")
    return message
