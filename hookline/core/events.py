"""A session's log. Every value a session holds is written once, in one of these."""

from typing import Any, Literal

from msgspec import Struct

MoveKind = Literal["agent", "code", "human", "on_error", "reset"]
CallStatus = Literal["completed", "failed", "rejected"]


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
    """Variables that came with it, but whose values people have approved."""


class Dropped(_Event, tag="dropped"):
    """A firing left the inbox without effect."""

    trigger: str
    delivery: str
    reason: Literal["expired", "ignored"]


class Moved(_Event, tag="moved"):
    to: str
    kind: MoveKind
    reason: str | None = None


class VariablesSet(_Event, tag="variables_set"):
    variables: dict[str, Any]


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


class Decided(_Event, tag="decided"):
    decision: str
    choice: str
    votes: list[dict[str, Any]]


class Finished(_Event, tag="finished"):
    turn: int
    status: str
    error: Failure | None = None


Event = (
    Triggered
    | Dropped
    | Moved
    | VariablesSet
    | FileChanged
    | Heard
    | Said
    | ToolAnswered
    | Noted
    | Logged
    | Waiting
    | DecisionOpened
    | Decided
    | Finished
)
