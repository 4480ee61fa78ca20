"""A session's log. Every value a session holds is written once, in one of these."""

from typing import Any, Literal

from msgspec import Struct

from hookline.core.launches import Command, Launch, Phase

MoveKind = Literal["agent", "code", "grader", "human", "expiry", "on_error", "reset"]
CallStatus = Literal["completed", "failed", "rejected"]
CheckVerdict = Literal["ok", "veto", "correct", "error"]
DecisionKind = Literal["review", "escalation", "tool", "spend"]
AgentEnd = Literal["done", "cached", "error", "stopped", "refused"]


class Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            round(self.cost + other.cost, 10),
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + Usage(-other.input_tokens, -other.output_tokens, -other.cost)


class Failure(Struct):
    code: str
    reason: str


class ToolCall(Struct):
    id: str
    name: str
    args: dict[str, Any]


class _Event(Struct, tag_field="type", omit_defaults=True, kw_only=True):
    at: int = 0


class Triggered(_Event, tag="triggered"):
    """A firing or a timer opened a turn in `state`, or ended a wait there."""

    trigger: str
    state: str
    turn: int
    resumed: bool = False
    delivery: str | None = None
    payload: dict[str, Any] | None = None
    variables: dict[str, Any] = {}
    unapplied: dict[str, Any] = {}
    """Variables that came with it, but which people have approved, or a state has settled."""
    continued: bool = False
    """Whether the turn opened where the last one ended."""


class Batched(_Event, tag="batched"):
    """An earlier firing of the batch that arrives next."""

    payload: dict[str, Any]


class Dropped(_Event, tag="dropped"):
    """A firing left the inbox without effect."""

    trigger: str
    delivery: str
    reason: Literal["expired", "ignored"]


class Passed(_Event, tag="passed"):
    """A firing went on to a child that waits for it, or back to the parent."""

    trigger: str
    delivery: str
    to: str


class Moved(_Event, tag="moved"):
    to: str
    kind: MoveKind
    reason: str | None = None


class VariablesSet(_Event, tag="variables_set"):
    variables: dict[str, Any]


class AttributesSet(_Event, tag="attributes_set"):
    attributes: dict[str, str]
    """All that the session now has."""


class FileChanged(_Event, tag="file_changed"):
    path: str
    size: int | None
    """None when the file was removed."""


class Heard(_Event, tag="user_message"):
    text: str
    unapplied: dict[str, Any] = {}
    """Variables that came with the message while a decision was open."""


class Said(_Event, tag="assistant_message"):
    text: str
    calls: list[ToolCall] = []
    usage: Usage | None = None


class ToolAnswered(_Event, tag="tool_result"):
    id: str
    name: str
    status: CallStatus
    text: str
    message: str | None = None
    """The `message` argument of a control that was accepted."""


class Called(_Event, tag="outside_call"):
    """A call to another system, by any caller."""

    tool: str
    call: str
    status: Literal["completed", "failed", "unknown"]
    text: str
    """The beginning of its result."""
    key: str | None = None
    """A write's idempotency key."""
    exchange: str | None = None
    """The digest under which the session keeps the whole `Exchange`."""


class Checked(_Event, tag="checked"):
    state: str
    phase: Literal["before", "after"]
    hook: str
    verdict: CheckVerdict
    reason: str | None = None


class SentBack(_Event, tag="sent_back"):
    """A hook did not accept the answer that would have ended the turn."""

    reason: str


class ChildStarted(_Event, tag="child_started"):
    child: str
    workflow: str
    agent: str | None = None
    """The call of a script that it is an attempt at."""
    step_name: str | None = None
    """Or the name of a pipeline's step."""


class ChildEnded(_Event, tag="child_ended"):
    child: str
    workflow: str
    state: str
    status: Literal["ok", "error"]


class StepEnded(_Event, tag="step_ended"):
    """Of a pipeline. A loop has one for each iteration."""

    step: int
    name: str
    status: Literal["completed", "skipped", "failed"]
    agent: str | None = None
    attempts: list[str] = []
    """The child session of each."""
    output: str | None = None
    error: Failure | None = None


class Launched(_Event, tag="launched"):
    """A script's run begins. With the events that follow, this is its journal."""

    name: str
    phases: list[Phase]
    asked: Launch
    concurrency: int
    budget: float | None = None
    harness: str | None = None


class AgentCalled(_Event, tag="agent_called"):
    agent: str
    label: str
    phase: str | None
    key: str
    """Calls with one key are alike, and a later run takes their results in order."""
    earlier_attempts: list[str] = []
    """The sessions that tried it in the runs that this one resumes."""


class AgentEnded(_Event, tag="agent_ended"):
    """The script is given these in the order of the log, and only once they are committed."""

    agent: str
    status: AgentEnd
    result: Any = None
    reason: str | None = None
    """For `refused`, what the call throws."""
    tokens: int = 0


class ScriptLoaded(_Event, tag="script_loaded"):
    request: str
    name: str
    source: str | None = None
    error: str | None = None


class Steered(_Event, tag="steered"):
    command: Command
    by: str
    agent: str | None = None
    reason: str | None = None


class Produced(_Event, tag="produced"):
    output: Any


class Noted(_Event, tag="note"):
    """Something that the runtime tells the model."""

    text: str


class Logged(_Event, tag="console"):
    state: str
    text: str


class Waiting(_Event, tag="waiting"):
    state: str
    reason: str
    triggers: list[str] | None = None
    until: str | None = None


class DecisionOpened(_Event, tag="decision_opened"):
    decision: str
    state: str
    approvers: list[str]
    kind: DecisionKind = "review"


class Decided(_Event, tag="decided"):
    decision: str
    choice: str
    votes: list[dict[str, Any]]
    expired: bool = False


class Finished(_Event, tag="finished"):
    turn: int
    status: str
    error: Failure | None = None


Event = (
    Triggered
    | Batched
    | Dropped
    | Passed
    | Moved
    | VariablesSet
    | AttributesSet
    | FileChanged
    | Heard
    | Said
    | ToolAnswered
    | Called
    | Checked
    | SentBack
    | ChildStarted
    | ChildEnded
    | StepEnded
    | Launched
    | AgentCalled
    | AgentEnded
    | ScriptLoaded
    | Steered
    | Produced
    | Noted
    | Logged
    | Waiting
    | DecisionOpened
    | Decided
    | Finished
)
