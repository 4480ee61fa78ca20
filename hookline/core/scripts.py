"""What passes between a program and the sandbox that runs its scripts."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct


class Limits(NamedTuple):
    milliseconds: int
    memory: int
    calls: int | None
    output: int


class Script(Struct):
    kind: Literal["code", "hook", "eval"]
    source: str
    """Already passed through `javascript.runnable`."""
    input: dict[str, Any]
    """The global `args`."""
    limits: Limits
    contract: str = "3"
    """`SANDBOX_CONTRACT.version`. Its `context` is the kind."""
    earlier: Sequence[bytes] = ()
    """For an evaluation, the records of those before it, oldest first."""


class ToolReply(Struct, array_like=True):
    ok: bool
    text: str


class ScriptOutcome(NamedTuple):
    error: str | None
    console: str
    value: Any = None
    """A hook's result as JSON, or an evaluation's as text to show."""
    record: bytes | None = None
    """What brings an evaluation's globals back. One that passed a limit has none."""


ToolHost = Callable[[list[tuple[str, Any]]], Awaitable[list[ToolReply]]]
"""Answers a batch of tool calls in order, given their names as the script spelled them."""
