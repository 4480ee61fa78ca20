"""What passes between a program and the sandbox that runs its scripts."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple


class Limits(NamedTuple):
    milliseconds: int
    memory: int
    calls: int | None
    output: int


class ToolReply(NamedTuple):
    ok: bool
    text: str


class Outcome(NamedTuple):
    error: str | None
    console: str


Host = Callable[[str, Any], Awaitable[ToolReply]]
"""Answers a script's tool call, given the name as the script spelled it."""
