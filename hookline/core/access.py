"""Who acts, by which route, and what each role may do."""

from typing import Literal, get_args

from msgspec import Struct

Role = Literal["caller", "viewer", "operator", "author", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""From the least to the greatest."""

Via = Literal["api", "sign_in", "link", "slack", "telegram", "command_line"]
Action = Literal[
    "published",
    "discarded",
    "tried",
    "evaluated",
    "decided",
    "resent",
    "replayed",
    "cancelled",
    "launched",
    "steered",
    "paused",
    "resumed",
    "backfilled",
    "admission_set",
    "memory_edited",
    "key_created",
    "key_revoked",
]
"""What the audit records."""

SERVER_OWNER = "admin"
"""The owner of the server's own key. No stored key can have this name."""


def covers(role: Role, least: Role) -> bool:
    """Each role may do what those below it may, except that a viewer starts nothing."""
    return ROLES.index(role) >= ROLES.index(least) and (role, least) != ("viewer", "caller")


class Actor(Struct, frozen=True):
    name: str
    via: Via
    key_id: str | None = None
    """The stored key that was used, if one was."""


class Principal(Actor, frozen=True, kw_only=True):
    """Someone whom the API has let into one environment. The name is in lower case."""

    environment: str
    role: Role
    is_server: bool = False
    """Whether this is the server's own key."""

    @property
    def confined_to(self) -> str | None:
        """Whose sessions are the only ones that exist for it. None if it sees them all."""
        return self.name if self.role == "caller" else None
