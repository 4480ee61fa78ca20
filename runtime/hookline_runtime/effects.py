"""All that a program can ask of the world. Programs do no I/O, and read no clock, of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from hookline.core.actions import Action, Result, ToolSpec, ToolUse
from hookline.core.decisions import Question
from hookline.core.events import Event, Heard, Said, ToolAnswered, Usage
from hookline.core.family import Report
from hookline.core.records import Record
from hookline.core.scripts import Script, ScriptOutcome, ToolHost
from hookline.core.snapshots import File, Lineage

CHILDREN_AT_ONCE = 4
"""How many children work side by side, unless a program asks for more."""

Value = TypeVar("Value")
ModelMessage = Heard | Said | ToolAnswered
StopReason = Literal["finished", "truncated", "refused", "interrupted"]


@dataclass(frozen=True, slots=True)
class ModelRequest:
    model: str
    standing_prompt: str
    """The same for every call of a workflow, and so worth caching."""
    current_prompt: str
    messages: Sequence[ModelMessage]
    tools: Sequence[ToolSpec] = field(default_factory=tuple)
    cache: Literal["5m", "1h"] | None = None
    timeout: int | None = None
    attempts: int = 7
    is_optional: bool = False
    """At a spend cap such a request fails, and nobody is asked."""
    temperature: float | None = None
    max_tokens: int | None = None


class RawCall(NamedTuple):
    """A tool call as the model wrote it. Nothing about it can be trusted."""

    id: str
    name: str
    arguments: str


class ModelAnswer(NamedTuple):
    text: str
    calls: list[RawCall]
    ending: StopReason
    usage: Usage
    time_left: int | None = None
    """Of the request's `timeout`."""


class ModelFailed(Exception):
    """No answer came, retries included."""

    kind = "failed"


class ModelUnusable(ModelFailed):
    """No request will do better until someone mends its name, its key or its quota."""

    kind = "unusable"


class ModelTimedOut(ModelFailed):
    """The request's own `timeout` passed."""

    kind = "timed-out"


class OutOfTime(ModelFailed):
    """The session's own time limit passed."""

    kind = "out-of-time"


class ModelOverflowed(ModelFailed):
    """The provider says that the request is longer than the model can read."""

    kind = "overflowed"


MODEL_FAILURES = {ModelFailed.kind: ModelFailed} | {
    each.kind: each for each in ModelFailed.__subclasses__()
}


class Mocked(NamedTuple):
    """What a case answers in place of a tool or a sub-workflow."""

    result: Any = None
    error: str | None = None


class Delegation(Record):
    """All that a child is given."""

    workflow: str
    variables: dict[str, Any]
    opening: str
    files: dict[str, File]
    lineage: Lineage
    agent: str | None = None
    step: str | None = None
    """Like `agent`, for the event of its start."""


class Effects(Protocol):
    """A step may be run again from its start, and then gets the same answers in the same order.

    Any of these may end the run by an exception that is no `Exception`, to wait for a child or a
    person. So a program must depend on nothing but its session and these answers.
    """

    async def ask_model(self, request: ModelRequest) -> ModelAnswer:
        """Its usage is added to the session's."""

    async def window(self, model: str) -> int:
        """How many tokens a request to that model may have."""

    async def run_script(self, script: Script, host: ToolHost) -> ScriptOutcome: ...

    async def describe_tools(self, granted: Mapping[str, str | None]) -> list[ToolSpec]:
        """Those that connections and plugins provide. `granted` has each one's connection."""

    async def perform(self, action: Action) -> Result:
        """Raises `ActionFailed`. No write is made twice unless that is known to be safe."""

    async def mocked(self, use: ToolUse) -> Mocked | None:
        """For a call that has been allowed. Outside a case or a rehearsal, always None."""

    def date(self) -> int:
        """The time that a prompt states."""

    async def was_sent_earlier(self, message: dict[str, Any]) -> bool:
        """Whether an earlier attempt at this step of a pipeline sent it to a channel."""

    async def seek_consent(self, question: Question) -> str | None:
        """Why the call that it is about is not to be made, or None once people allow it."""

    def start_child(self, delegation: Delegation) -> str: ...

    async def await_children(
        self, children: list[str], at_once: int = CHILDREN_AT_ONCE
    ) -> list[Report]:
        """Their last reports, once all have finished."""

    async def learn(self, text: str) -> None:
        """Notes its personal fields. Like the next three, it does nothing without a policy."""

    async def mask(self, text: str) -> str:
        """With tokens for personal values."""

    async def reveal(self, value: Value, destination: str | None = None) -> Value:
        """With real values for tokens: all of them, or those that `destination` may have."""

    async def as_sent(self, use: ToolUse) -> ToolUse:
        """As `perform` would send it."""

    async def read_file(self, file: File, of: str | None = None) -> bytes:
        """`of` names the child that holds it."""

    async def read_log(self) -> list[Event]:
        """The session's whole log, in order."""
