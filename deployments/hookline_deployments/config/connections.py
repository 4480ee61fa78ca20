"""Connections, as `hookline.yaml` declares them."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from hookline.core import clock
from hookline.definitions.governance.tool_names import joined
from hookline.definitions.reading.strict import Duration, NonBlank, Positive, Strict, rule
from hookline.services.plugin_loading import is_reserved
from hookline.services.secrets import Secrets
from hookline_deployments.config.secret import Secret
from hookline_deployments.config.urls import BaseUrl, Url
from hookline_deployments.connections.headers import (
    FRAMING,
    HEADER_NAME,
    IDEMPOTENCY_KEY,
    folded,
    is_value,
)

if TYPE_CHECKING:
    from joserfc.jwk import RSAKey

DEFAULT_TIMEOUT = 30 * clock.SECOND

_NAME = re.compile(r"(?=.{1,40}$)[A-Za-z0-9]+([-_][A-Za-z0-9]+)*")
_AUTH_KINDS = "`bearer`, `header`, `basic`, `oauth2` or `github_app`"


def _plain_headers(given: dict[str, str]) -> dict[str, str]:
    for name, value in given.items():
        if name.lower() in ("authorization", "cookie"):
            raise ValueError(f"a secret is never written out. Move {name} to `auth`.")
        if not is_value(value):
            raise ValueError(f"{name} must be one line of ASCII, with no outer space")
    return given


def _repeatable_for(value: Any) -> int:
    if isinstance(value, bool):
        return clock.LONGEST if value else 0
    try:
        return clock.parse_duration(value)
    except ValueError:
        raise ValueError("expected true, false or a duration like 24h") from None


ConnectionName = Annotated[
    str,
    rule(_NAME.fullmatch, "is not a name. Use up to 40 letters and digits, joined by one - or _."),
    rule(
        lambda name: not is_reserved(name) and not is_reserved(joined(name, "")),
        "names tools of Hookline's own. Choose another name.",
    ),
]
_HeaderName = Annotated[
    str,
    rule(HEADER_NAME.fullmatch, "is not a header's name"),
    rule(
        lambda name: name.lower() not in (*FRAMING, IDEMPOTENCY_KEY.lower()),
        "is set by Hookline. Remove it.",
    ),
]
_GitHubId = Annotated[
    str,
    rule(re.compile(r"[A-Za-z0-9][\w.]*", re.ASCII).fullmatch, "is not an id. Write its number."),
    BeforeValidator(
        lambda value: str(value) if type(value) is int else value,
        json_schema_input_type=str | Positive,
    ),
]


class _Credentials(Strict):
    @model_validator(mode="before")
    @classmethod
    def _never_a_literal(cls, data: Any) -> Any:
        # The usual message would show what it found, which may be a real secret.
        if not isinstance(data, dict):
            raise ValueError("expected a mapping. A secret is named, as in {secret: billing}.")
        return data


class HeaderAuth(_Credentials):
    name: _HeaderName
    """Such as `X-Api-Key`."""
    value: Secret
    """The header's whole value."""


class BasicAuth(_Credentials):
    username: Annotated[str, rule(lambda name: ":" not in name, "holds a colon. Remove it.")]
    """The user's name."""
    password: Secret
    """The user's password."""


class OAuth2(_Credentials):
    """The client-credentials grant."""

    token_url: Url
    """Where tokens are fetched."""
    client_id: NonBlank
    """As the provider issued it."""
    client_secret: Secret
    """As the provider issued it."""
    scope: NonBlank | None = None
    """Sent with the request for a token."""
    audience: NonBlank | None = None
    """Sent with the request for a token."""
    client_auth: Literal["basic", "post"] = "basic"
    """Whether the id and the secret go in a header or in the form."""


class GitHubApp(_Credentials):
    app_id: _GitHubId
    """From the app's settings."""
    installation_id: _GitHubId
    """From the URL of the installation's settings."""
    private_key: Secret
    """The app's key, in PEM."""


class Auth(_Credentials):
    """Give one of these."""

    bearer: Secret | None = None
    """Sent as `Authorization: Bearer`."""
    header: HeaderAuth | None = None
    """Sent in a header of your choice."""
    basic: BasicAuth | None = None
    """Sent as `Authorization: Basic`."""
    oauth2: OAuth2 | None = None
    """A token from the client-credentials grant."""
    github_app: GitHubApp | None = None
    """An installation's token. `base_url` must be the root of GitHub's API."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self._secrets) != 1:
            raise ValueError(f"give one of {_AUTH_KINDS}")
        return self

    @property
    def _secrets(self) -> list[Secret]:
        found = (
            self.bearer,
            self.header.value if self.header else None,
            self.basic.password if self.basic else None,
            self.oauth2.client_secret if self.oauth2 else None,
            self.github_app.private_key if self.github_app else None,
        )
        return [secret for secret in found if secret]

    def read_secret(self, secrets: Secrets, environment: str) -> str:
        return self._secrets[0].read(secrets, environment, self._secret_fault)

    def _secret_fault(self, value: str) -> str | None:
        if (self.bearer or self.header) and not is_value(value):
            return "a header is one line of ASCII, with no outer space"
        if self.github_app and not signing_key(value):
            return "expected a private RSA key (PEM)"
        return None


@lru_cache(maxsize=32)
def signing_key(pem: str) -> "RSAKey | None":
    from joserfc.jwk import RSAKey  # Slow to import, and few environments need it.

    try:
        key = RSAKey.import_key(pem)
    except Exception:
        return None
    return key if key.is_private else None


class _Common(Strict):
    auth: Auth | None = None
    """The credentials, which no workflow sees."""
    headers: Annotated[dict[_HeaderName, str], AfterValidator(_plain_headers)] = {}
    """Sent with every call. A caller cannot replace them."""
    timeout: Annotated[
        Duration, rule(lambda length: length <= clock.HOUR, "a call may take 1h at most")
    ] = Field(default_factory=lambda: DEFAULT_TIMEOUT)
    """For a whole call, with its token and redirects. By default `30s`, and at most `1h`."""
    idempotent: Annotated[
        int,
        BeforeValidator(_repeatable_for),
        WithJsonSchema({"type": ["boolean", "string"], "pattern": f"^{clock.DURATION.pattern}$"}),
    ] = False
    """True if the service acts once for each `Idempotency-Key`, or how long it keeps a key."""

    @property
    def fixed_headers(self) -> set[str]:
        """The folded names of the headers that no caller can set."""
        names = [*self.headers, *(["Authorization"] if self.auth else [])]
        names += [self.auth.header.name] if self.auth and self.auth.header else []
        return set(map(folded, names))


class HttpConnection(_Common):
    """For `rest__request`."""

    type: Literal["http"]
    base_url: BaseUrl
    """A call's `url` is appended to this."""


class OpenApiConnection(_Common):
    """A tool `<name>__<operationId>` for each operation."""

    type: Literal["openapi"]
    base_url: BaseUrl
    """In place of the spec's `servers`."""
    spec: NonBlank
    """The path of an OpenAPI 3.0 or 3.1 file in this environment."""


class McpConnection(_Common):
    """A tool `<name>__<tool>` for each tool of an MCP server, over streamable HTTP."""

    type: Literal["mcp"]
    url: Url
    """The server's streamable HTTP endpoint."""

    @model_validator(mode="after")
    def _has_no_app(self) -> Self:
        if self.auth and self.auth.github_app:
            raise ValueError("`github_app` needs a `base_url` to ask for tokens. Use `bearer`.")
        return self


AnyConnection = HttpConnection | OpenApiConnection | McpConnection
Connection = Annotated[AnyConnection, Field(discriminator="type")]
