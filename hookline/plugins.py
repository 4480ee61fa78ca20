"""What an operator's own tools and hook kinds import. Nothing else in Hookline is public.

A package names its module under the entry-point group `hookline.plugins`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

__all__ = ["Context", "ToolError", "Verdict", "hook", "tool"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class ToolError(Exception):
    """The call failed and changed nothing. The model or script is shown the message."""


@dataclass(frozen=True, kw_only=True)
class Context:
    """Who is calling. A parameter of this type receives it, and is no part of a tool's schema."""

    environment: str
    workflow: str
    session: str
    state: str
    idempotency_key: str
    """The same in every attempt at one call."""


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["ok", "veto", "correct"]
    reason: str = ""

    def __post_init__(self) -> None:
        if self.verdict not in ("ok", "veto", "correct") or not isinstance(self.reason, str):
            raise ValueError("a verdict is 'ok', 'veto' or 'correct', and its reason is text")


@dataclass(frozen=True)
class _Declaration:
    kind: Literal["tool", "hook"]
    name: str
    timeout: float
    read_only: bool
    idempotent: bool = False


def tool(
    *,
    name: str | None = None,
    read_only: bool = False,
    idempotent: bool = False,
    timeout: float = 30,
) -> Callable[[_Function], _Function]:
    """Makes a tool of a typed function, sync or async. Its docstring is the description.

    `idempotent` promises that two calls with one `Context.idempotency_key` act once. A tool that is
    neither that nor `read_only` is never repeated without a person's word. `timeout` is in seconds.
    """
    return lambda function: _declare(
        function, _Declaration("tool", name or function.__name__, timeout, read_only, idempotent)
    )


def hook(*, name: str | None = None, timeout: float = 30) -> Callable[[_Function], _Function]:
    """Makes a hook kind of a function `(text, input) -> Verdict`, which must change nothing."""
    return lambda function: _declare(
        function, _Declaration("hook", name or function.__name__, timeout, read_only=True)
    )


def _declare(function: _Function, declaration: _Declaration) -> _Function:
    # The function stays as it is, so its own tests can call it.
    vars(function)["__hookline__"] = declaration
    return function
