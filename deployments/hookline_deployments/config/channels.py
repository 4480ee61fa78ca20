"""`channels` and `people` in `hookline.yaml`: where notices go, and who a chat's users are."""

from email.utils import parseaddr
from functools import partial
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo

from hookline.core.decisions import Audience
from hookline.definitions.reading.strict import NonBlank, Strict, rule
from hookline.definitions.signatures import is_email
from hookline.services.secrets import Secrets
from hookline_deployments.config.secret import Fault, Secret
from hookline_deployments.config.urls import url_fault
from hookline_deployments.senders import standard, telegram
from hookline_deployments.sources.chat.slack import SlackBot
from hookline_deployments.sources.chat.telegram import TelegramBot

SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
CHAT_LIMIT = 2800
"""Of a text in Slack, Telegram or Teams, so that a heading and a link still fit beside it."""


_ChatId = Annotated[
    NonBlank,
    BeforeValidator(
        lambda value: str(value) if type(value) is int else value, json_schema_input_type=str | int
    ),
]


class Person(Strict):
    slack: _ChatId | None = None
    """The member id, such as U012AB3CD."""
    telegram: _ChatId | None = None
    """The numeric user id."""


def _smtp_fault(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        if parts.scheme in SMTP_PORTS and parts.hostname and parts.port != 0:
            return None
    except ValueError:
        pass
    return "expected an address like smtp://host:25, smtp+starttls://user:password@host or smtps://host"


def _address(fault_of: Fault, value: Any, info: ValidationInfo) -> Secret | str:
    # Not a union, which would report one mistake once for each of its members.
    if not isinstance(value, str):
        return Secret.model_validate(value, context=info.context)
    if fault := fault_of(value):
        raise ValueError(fault)
    if urlsplit(value).password:
        raise ValueError("an address with a password is a secret. Name it, as in {secret: smtp}.")
    return value


def _address_or_secret(fault_of: Fault) -> PlainValidator:
    return PlainValidator(partial(_address, fault_of), json_schema_input_type=Secret | str)


class _Channel(Strict):
    faults: ClassVar[dict[str, Fault]]
    """Its keys that may name a secret, each with the test of its value."""
    longest: ClassVar[int] = 100_000
    """The longest text that it carries whole."""

    def read(self, key: str, secrets: Secrets, environment: str) -> str:
        """Empty for a key that was left out."""
        if isinstance(written := getattr(self, key), Secret):
            return written.read(secrets, environment, self.faults[key])
        return str(written or "")

    @property
    def audience(self) -> Audience:
        raise NotImplementedError

    def address_of(self, name: str, person: Person | None) -> str | None:
        """None for one whom it cannot reach."""
        return name

    def fits(self, text: str) -> bool:
        # Slack's is the strictest count.
        return len(text) <= self.longest and (
            self.longest > CHAT_LIMIT or sum(map(SlackBot.width, text)) <= self.longest
        )


class Mail(_Channel):
    type: Literal["smtp"]
    url: Annotated[Secret | str, _address_or_secret(_smtp_fault)]
    """`smtp://`, `smtp+starttls://` or `smtps://`. With a password, it must be a secret."""
    sender: Annotated[
        str,
        rule(
            lambda text: text.isprintable() and is_email(parseaddr(text)[1]),
            "is not a mail address",
        ),
        Field(alias="from"),
    ]
    """The sender, such as `Approvals <approvals@example.com>`."""

    faults = {"url": _smtp_fault}

    @property
    def audience(self) -> Audience:
        return "mail"

    def address_of(self, name: str, person: Person | None) -> str | None:
        return name if is_email(name) else None


class Webhook(_Channel):
    type: Literal["webhook"]
    url: Annotated[Secret | str, _address_or_secret(url_fault)]
    """Where the requests go."""
    secret: Secret
    """Signs each request as Standard Webhooks does: `whsec_` and then base64."""

    faults = {"url": url_fault, "secret": standard.secret_fault}

    @property
    def audience(self) -> Audience:
        return "system"


class Teams(_Channel):
    type: Literal["teams"]
    url: Secret
    """That of a Teams workflow which a webhook request triggers."""
    personal: bool = False
    """Whether that workflow hands each card to the one person in its field `to`."""

    faults = {"url": url_fault}
    longest = CHAT_LIMIT

    @property
    def audience(self) -> Audience:
        return "direct" if self.personal else "room"


class _Chat(_Channel):
    type: str
    secret: Secret | None = None
    """Proves that a button's call is the provider's. Without it there are no buttons."""
    room: _ChatId | None = None
    """The id of a channel or group to post in. By default each person gets a direct message."""

    longest = CHAT_LIMIT

    @property
    def audience(self) -> Audience:
        return "room" if self.room else "direct"

    def address_of(self, name: str, person: Person | None) -> str | None:
        return getattr(person, self.type, None)


class Slack(_Chat, SlackBot):
    type: Literal["slack"]

    faults = {"token": SlackBot.token_fault, "secret": lambda _: None}


class Telegram(_Chat, TelegramBot):
    type: Literal["telegram"]

    faults = {"token": TelegramBot.token_fault, "secret": telegram.secret_fault}


Channel = Mail | Webhook | Teams | Slack | Telegram
