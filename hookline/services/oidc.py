"""The operator's settings for signing in, and the roles that they give."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, SecretStr

from hookline.core import clock
from hookline.core.access import ROLES, Role
from hookline.definitions.reading.strict import SLUG, rule
from hookline.definitions.signatures import is_url
from hookline.services.owners import is_address

PREFIX = "HOOKLINE_OIDC_"

_GROUP = "group:"
_GRANT = re.compile(rf"(?P<holder>.+?) *= *(?P<where>\*|{SLUG.pattern}):(?P<role>[a-z]+)")


class Grant(NamedTuple):
    holder: str
    """An address, or `group:<name>`."""
    environment: str
    """Or `*` for all."""
    role: Role


def has_oidc(variables: Mapping[str, str]) -> bool:
    """True for a part of the settings too: a gateway then refuses to start without the rest."""
    return any(name.startswith(PREFIX) and value for name, value in variables.items())


def _is_issuer(text: str) -> bool:
    is_local = is_url(text) and urlsplit(text).hostname in ("localhost", "127.0.0.1", "::1")
    return is_local or (is_url(text) and text.startswith("https://"))


def _read_grants(text: str) -> list[tuple[str, str, str]]:
    grants = []
    for item in filter(None, map(str.strip, re.split(r"[,\n]", text))):
        found = _GRANT.fullmatch(item)
        if not found or not (found["holder"].startswith(_GROUP) or is_address(found["holder"])):
            raise ValueError(
                f"{item!r} is not like ann@example.com=default:admin or group:finance=*:viewer"
            )
        holder = found["holder"] if found["holder"].startswith(_GROUP) else found["holder"].lower()
        grants.append((holder, found["where"], found["role"]))
    return grants


class OidcSettings(BaseModel):
    """Each is set by the variable HOOKLINE_OIDC_<NAME>."""

    issuer: Annotated[str, rule(_is_issuer, "is not an https URL")]
    client_id: str
    client_secret: SecretStr
    scopes: Annotated[str, rule(lambda text: "openid" in text.split(), "lacks openid")] = (
        "openid email"
    )
    assume_verified: bool = False
    groups_claim: str = "groups"
    roles: Annotated[list[Grant], BeforeValidator(_read_grants)] = []
    lifetime: Annotated[int, BeforeValidator(clock.parse_duration)] = 8 * clock.HOUR

    def address_in(self, claims: Mapping[str, Any]) -> str | None:
        """None unless the provider vouches for it. Some write the flag as text."""
        address, verified = claims.get("email"), claims.get("email_verified")
        is_verified = self.assume_verified if verified is None else verified in (True, "true")
        is_sound = is_verified and isinstance(address, str) and is_address(address)
        return str(address).lower() if is_sound else None

    def groups_in(self, claims: Mapping[str, Any]) -> list[str]:
        """The claim's name may have dots of its own, or be a path."""
        name = self.groups_claim
        found: Any = claims
        for step in [name] if name in claims else name.split("."):
            found = found.get(step) if isinstance(found, Mapping) else None
        values = found if isinstance(found, list) else [found]
        return [value for value in values if isinstance(value, str) and value.isprintable()]

    def role_of(self, address: str, groups: Collection[str], environment: str) -> Role | None:
        """The greatest that is granted."""
        names = {address, *(_GROUP + group for group in groups)}
        granted = (
            grant.role
            for grant in self.roles
            if grant.holder in names and grant.environment in (environment, "*")
        )
        return max(granted, key=ROLES.index, default=None)
