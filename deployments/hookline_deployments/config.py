"""The shape of `hookline.yaml`."""

from email.utils import parseaddr
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo

from hookline.definitions.grants import MountName
from hookline.definitions.signatures import is_email, is_url
from hookline.definitions.strict import NonBlank, Positive, Strict, not_built, nullable, rule
from hookline.services.secrets import MissingSecret, Secrets
from hookline_deployments.connections.settings import Connection, ConnectionName
from hookline_deployments.mounts import Mount
from hookline_deployments.secret import Secret

SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}


class Price(Strict):
    """USD per million tokens."""

    input: Annotated[float, Field(ge=0)]
    output: Annotated[float, Field(ge=0)]


def _base_url(url: str) -> str:
    if not is_url(url):
        raise ValueError("expected an http or https URL")
    if urlsplit(url).password:
        raise ValueError("a secret is never written out. Move the password to `api_key`.")
    return url


class Model(Strict):
    provider: Literal["openai", "anthropic"]
    """`openai` also serves any compatible server, with `base_url`."""
    name: NonBlank
    base_url: Annotated[str, AfterValidator(_base_url)] | None = None
    api_key: Secret | None = None
    """With neither this nor `base_url`: the provider's usual variable."""
    price: Price | None = None
    """By default the model's known price."""
    max_output_tokens: Positive | None = None
    context_window: Annotated[int, Field(ge=4000, le=2**31)] | None = None
    """In tokens. By default the model's known window, or else 128,000."""

    def key(self, secrets: Secrets, environment: str) -> str | None:
        if self.api_key:
            return secrets.get(environment, self.api_key.secret)
        # The provider's key must not go to a server that an environment chose.
        return None if self.base_url else secrets.provider_key(self.provider)


def _smtp_url_fault(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        if parts.scheme in SMTP_PORTS and parts.hostname and parts.port != 0:
            return None
    except ValueError:
        pass
    return "expected an address like smtp://host:25, smtp+starttls://user:password@host or smtps://host"


def _smtp_url(value: Any, info: ValidationInfo) -> Secret | str:
    # Not a union, which would report one mistake once for each of its members.
    if not isinstance(value, str):
        return Secret.model_validate(value, context=info.context)
    if fault := _smtp_url_fault(value):
        raise ValueError(fault)
    if urlsplit(value).password:
        raise ValueError("an address with a password is a secret. Name it, as in {secret: smtp}.")
    return value


class Channel(Strict):
    type: Literal["smtp"]
    url: Annotated[Secret | str, PlainValidator(_smtp_url, json_schema_input_type=Secret | str)]
    """smtp://, smtp+starttls:// or smtps://"""
    sender: Annotated[
        str,
        rule(
            lambda text: text.isprintable() and is_email(parseaddr(text)[1]),
            "is not a mail address",
        ),
        Field(alias="from"),
    ]

    def address(self, secrets: Secrets, environment: str) -> str:
        if isinstance(self.url, str):
            return self.url
        if fault := _smtp_url_fault(url := secrets.get(environment, self.url.secret)):
            raise MissingSecret(f"the secret {self.url.secret!r} is unusable: {fault}")
        return url


class Approval(Strict):
    not_built = ("quorum", "sign_in", "remind_after", "escalate", "expire")

    notify: list[str] | None = None
    """The channels that carry the links. With an empty list they go to the terminal."""


class Caps(Strict):
    """In USD. Each covers the sub-workflows that the workflow calls."""

    session: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """For one session, over all its turns."""
    day: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """For all its sessions together, from midnight UTC."""


_Plain = Annotated[
    Any,
    rule(lambda value: not isinstance(value, dict | list), "expected text, a number or a boolean"),
    Field(json_schema_extra={"type": ["string", "number", "boolean", "null"]}),
]
_Channel = Annotated[Channel, not_built("type", "channels", "webhook", "slack")]


class Config(Strict):
    """An environment's models, connections, channels and approval settings."""

    not_built = ("people",)

    vars: dict[str, _Plain] = {}
    """Defaults for `{var: name}`. One with no default must be given when publishing."""
    models: dict[str, Model] = {}
    """`default`, and any name that a workflow gives as its `model`."""
    connections: dict[ConnectionName, Connection] = {}
    """The outside systems that tools reach, with their credentials."""
    channels: dict[str, _Channel] = {}
    approvals: dict[str, Annotated[Approval, nullable(Approval)]] = {}
    """`default`, overridden key by key by `<workflow>/<state>`."""
    mounts: dict[MountName, Mount] = {}
    """Folders that workflows may be granted, by the path where they appear in a workspace."""
    spend: dict[str, Caps] = {}
    """Caps on what models cost, by workflow."""
    operators: list[Annotated[str, rule(is_email, "is not a mail address")]] = []
    """Who is asked about a write whose outcome is unknown, or a cap that is reached."""

    def channels_for(self, workflow: str, state: str) -> list[str]:
        for name in (f"{workflow}/{state}", "default"):
            if (approval := self.approvals.get(name)) and approval.notify is not None:
                return list(dict.fromkeys(approval.notify))
        return list(self.channels)[:1]
