"""All that a program can ask of the world. Programs do no I/O, and read no clock, of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from hookline.core.events import Event, Heard, Said, ToolAnswered, Usage
from hookline.core.scripts import Host, Limits, Outcome
from hookline.core.snapshots import File

Message = Heard | Said | ToolAnswered
Ending = Literal["finished", "truncated", "refused", "interrupted"]


class ToolSpec(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ModelRequest:
    model: str
    standing_prompt: str
    """The same for every call of a workflow, and so worth caching."""
    current_prompt: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = field(default_factory=tuple)
    cache: Literal["5m", "1h"] | None = None
    timeout: int | None = None
    attempts: int = 7


class RawCall(NamedTuple):
    """A tool call as the model wrote it. Nothing about it can be trusted."""

    id: str
    name: str
    arguments: str


class ModelAnswer(NamedTuple):
    text: str
    calls: list[RawCall]
    ending: Ending
    usage: Usage


class ModelFailed(Exception):
    """No answer came, retries included."""


class ModelTimedOut(ModelFailed):
    """The request's own `timeout` passed."""


class Effects(Protocol):
    async def ask_model(self, request: ModelRequest) -> ModelAnswer: ...

    async def run_script(
        self, source: str, input: dict[str, Any], limits: Limits, host: Host
    ) -> Outcome: ...

    async def read_file(self, file: File) -> bytes: ...

    async def read_log(self) -> list[Event]:
        """The session's whole log, in order."""
