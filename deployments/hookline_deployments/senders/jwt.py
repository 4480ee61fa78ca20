from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Discriminator, Tag, model_validator

from hookline.core.deliveries import Request
from hookline.core.errors import Unreadable
from hookline.core.values import parse_json
from hookline.definitions.reading.strict import NonBlank, rule
from hookline.services.http.addresses import literal
from hookline_deployments.config.secret import Secret
from hookline_deployments.config.urls import Url
from hookline_deployments.senders.base import Headers, Incoming, Sender, bearer_token, field


def _is_safe(url: str) -> bool:
    """Whoever can change the key set on its way can forge any event."""
    host = urlsplit(url).hostname or ""
    address = literal(host)
    return url.startswith("https:") or host == "localhost" or bool(address and address.is_loopback)


def _is_key_set(document: Any) -> bool:
    from hookline_deployments.senders import tokens

    return bool(tokens.read_keys(document))


def _is_public(document: Any) -> bool:
    return not any(field(key, "d") or field(key, "k") for key in document["keys"])


KeySetUrl = Annotated[Url, rule(_is_safe, "is not an https URL. Plain http is for loopback only.")]
_NO_KEYS = 'a key set reads {"keys": [...]}, with one RSA, EC or OKP key or more'
_Inline = Annotated[
    dict[str, Any],
    rule(_is_key_set, _NO_KEYS),
    rule(_is_public, "this holds a private key. Write the public keys only."),
]
_KeySet = Annotated[
    Annotated[Secret, Tag("named")] | Annotated[_Inline, Tag("inline")],
    Discriminator(
        lambda value: "inline" if isinstance(value, dict) and "keys" in value else "named"
    ),
]
Claims = dict[str, str | int | bool]


class TokenSender(Sender):
    """A bearer JWT, signed by a key of a key set. `tokens` is imported late, for it is slow to."""

    audience: NonBlank
    """What the token's `aud` must be, or hold."""
    jwks_url: KeySetUrl | None = None
    """Where the key set is: https, or loopback."""

    is_asymmetric = True

    @property
    def issuers(self) -> list[str]:
        raise NotImplementedError

    @property
    def required(self) -> Claims:
        raise NotImplementedError

    def key_sets(self, secrets: list[str]) -> list[Any]:
        """Those that need no fetching, as JSON."""
        return []

    async def prepare(self, request: Incoming) -> None:
        from hookline_deployments.senders import tokens

        if self.jwks_url and request.method in self.methods:
            await tokens.published_at(self.jwks_url).prepare_for(bearer_token(request))

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        from hookline_deployments.senders import tokens

        keys = [key for each in self.key_sets(secrets) for key in tokens.read_keys(each)]
        keys += tokens.published_at(self.jwks_url).keys if self.jwks_url else []
        wanted = {name: [value] for name, value in self.required.items()}
        wanted |= {"iss": [*self.issuers], "aud": [self.audience]}
        tokens.check(bearer_token(request), keys, wanted, now)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        from hookline_deployments.senders import tokens

        claims = self.required | {"iss": self.issuers[0], "aud": self.audience}
        return {"authorization": f"Bearer {tokens.issue(claims, secret, now)}"}


class Jwt(TokenSender):
    """A bearer JWT, checked against a key set: `jwks_url` or `jwks`."""

    sender: Literal["jwt"]
    jwks: _KeySet | None = None
    """The key set itself, or a secret that holds it."""
    issuer: NonBlank
    """What the token's `iss` must be."""
    claims: Claims = {}
    """Further claims, and the value that each must be, or hold."""

    @model_validator(mode="after")
    def _one_key_set(self) -> Self:
        if (self.jwks is None) == (self.jwks_url is None):
            raise ValueError("give the key set by one of `jwks_url` and `jwks`")
        return self

    @property
    def secrets(self) -> list[Secret]:
        return [self.jwks] if isinstance(self.jwks, Secret) else []

    @property
    def issuers(self) -> list[str]:
        return [self.issuer]

    @property
    def required(self) -> Claims:
        return self.claims

    def key_sets(self, secrets: list[str]) -> list[Any]:
        return [self.jwks] if isinstance(self.jwks, dict) else [*map(parse_json, secrets)]

    def secret_fault(self, secret: str) -> str | None:
        try:
            return None if _is_key_set(parse_json(secret)) else _NO_KEYS
        except Unreadable:
            return _NO_KEYS
