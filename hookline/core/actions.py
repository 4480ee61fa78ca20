"""What a step may ask of other systems, and how that can end."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from hookline.core.records import Record


class ToolSpec(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of an object."""


class ToolUse(Record, tag="tool"):
    """`rest__request`, a connection's tool or an operator's. Governance has allowed it."""

    tool: str
    arguments: dict[str, Any]
    connection: str | None = None
    """As the grant names it."""


class HookUse(Record, tag="hook"):
    """An operator's kind of hook. Its result is the JSON of `{verdict, reason}`."""

    kind: str
    argument: str
    input: dict[str, Any]


class Download(Record, tag="download"):
    url: str
    limit: int
    """In bytes."""
    connection: str | None = None


class MountUse(Record, tag="mount"):
    """The text of its result is, by operation:

    - `stat` and `read`: `file`, `folder`, or empty when nothing is there;
    - `list`: the JSON of the paths at or below `path`, where a folder's ends in a slash;
    - `search`: the JSON of the hits.
    """

    mount: str
    operation: Literal["stat", "list", "search", "read", "write", "remove"]
    path: str = ""
    """Normalised, and from the mount's root, as are all paths here."""
    content: bytes = b""
    depth: int | None = None
    """How many levels to list. By default all."""
    files: list[str] = []
    """Those to search for `text`, until there are `limit` hits."""
    text: str = ""
    limit: int = 0


class Share(Record, tag="share"):
    """Makes a file fetchable for a while. Its result is the JSON of `{url, expires_at}`."""

    name: str
    content: bytes
    lifetime: int
    """In milliseconds, from when it is carried out: a step that is run again may be hours old."""


class Lookup(Record, tag="lookup"):
    """Its result is the JSON of another session of the environment."""

    session: str
    incarnation: str


class MemoryUse(Record, tag="memory"):
    """It names no agent. Whose memory it reaches follows from the session that asks."""

    operation: Literal["list", "get", "set", "delete"]
    key: str = ""
    value: str = ""
    plain_key: str = ""
    """The key with real values for its tokens, as an operator would have typed it."""


class HarnessUse(Record, tag="harness"):
    """Runs a coding agent. Its result is the JSON of a `HarnessEnd`."""

    harness: str
    prompt: str
    worktree: str | None = None
    """The name of its private checkout, which later attempts share."""


class HarnessEnd(Struct):
    text: str
    """Its reply, or else what went wrong."""
    fault: Literal["no-harness", "no-worktree", "harness-failed"] | None = None
    kept: str | None = None
    """The path of a worktree that it has changed."""


Action = ToolUse | HookUse | Download | MountUse | Share | Lookup | MemoryUse | HarnessUse


class Result(Record):
    text: str = ""
    content: bytes = b""
    is_turned_away: bool = False
    """The answer tells nothing of an earlier attempt under the same key, as a 429 or a 409 does."""


class Exchange(Struct, omit_defaults=True):
    """A call of a tool with its result, whole and with real values."""

    tool: str
    arguments: dict[str, Any]
    result: str = ""
    has_failed: bool = False
    writes: bool = False


class LateResult(Record, tag="late_result"):
    """The answer to a write, from a runtime that lost the session while it was under way."""

    key: str
    tool: str
    shown: str
    result: Result


class ActionFailed(Exception):
    """The action did nothing, or the other side said that it failed. The message is shown."""


class OutcomeUnknown(Exception):
    """The request may have arrived, but no usable answer did."""


class Asker(NamedTuple):
    environment: str
    workflow: str
    session: str
    state: str


class Prepared(NamedTuple):
    """An action that has been checked. Nothing that could write has been sent yet."""

    send: Callable[[str], Awaitable[Result]]
    """Makes one attempt under an idempotency key, within a bounded time."""
    shown: str
    """The exact call as a person should see it, without credentials."""
    writes: bool = False
    repeatable_for: int = 0
    """For how many milliseconds a write may be sent again under the same key."""
    key: str | None = None
    """The caller's own idempotency key, which is sent in place of Hookline's."""
