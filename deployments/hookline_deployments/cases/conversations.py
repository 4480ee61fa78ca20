"""The shape of a workflow's case: one conversation on one session."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hookline.definitions.governance.tool_names import DELEGATION_PREFIX
from hookline.definitions.reading.strict import (
    Count,
    NonBlank,
    Positive,
    Strict,
    one_or_many,
    short_form,
)
from hookline.definitions.workflow import MANUAL
from hookline_deployments.cases.heading import Description, Heading, Instant
from hookline_deployments.cases.patterns import AnyPattern, Partial, Token

TIMEOUT = "timeout"
"""As the trigger of a `deliver`: time runs out."""
ACTIONS = ("send", "decide", "deliver")

Tokens = Annotated[list[Token], one_or_many(str)]
Yes = Annotated[Literal[True], BeforeValidator(lambda value: value is True or repr(value))]


def _yes_or(model: type[Strict], key: str) -> BeforeValidator:
    """Lets `true` stand for `{}`, and bare text for `{key: text}`."""
    return BeforeValidator(
        lambda value: {} if value is True else {key: value} if isinstance(value, str) else value,
        json_schema_input_type=Literal[True] | str | model,
    )


class Filled(Strict):
    """Each key is optional, but with none it would check nothing."""

    @model_validator(mode="after")
    def _has_a_key(self) -> Self:
        keys = [name for name in type(self).model_fields if name not in ("count", "path")]
        if all(getattr(self, name) in (None, [], {}) for name in keys):
            raise ValueError(f"give {' or '.join(keys)}")
        return self


class Mock(Strict):
    tool: NonBlank
    """The tool whose calls it answers."""
    whenInput: Partial = {}
    """Only calls whose arguments match these."""
    result: Any = None
    """Text as it is, and anything else as JSON."""
    error: NonBlank | None = None
    """In place of `result`: the call fails with this message."""
    forbidden: bool = False
    """In place of `result`: the call is not made, and the case fails."""
    times: Positive | None = None
    """How many calls it answers. By default all."""

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        has_result = "result" in self.model_fields_set
        if has_result + (self.error is not None) + self.forbidden != 1:
            raise ValueError("a mock has either a `result` or an `error`, or is `forbidden`")
        if self.tool.startswith(DELEGATION_PREFIX) and has_result and not _is_report(self.result):
            raise ValueError("a sub-workflow's `result` is text, {message, returns} or {error}")
        return self


def _is_report(result: Any) -> bool:
    kinds = {"message": str, "returns": dict, "error": str}
    return isinstance(result, str) or (
        isinstance(result, dict) and all(isinstance(v, kinds.get(k, ())) for k, v in result.items())
    )


class TriggerName(Strict):
    id: NonBlank
    """The id of a trigger that a start state declares."""


class Send(Strict):
    message: str = ""
    """What the person says."""
    trigger: NonBlank | None = None
    """In place of the case's."""
    variables: dict[str, Any] = {}
    """Laid over the case's."""
    payload: dict[str, Any] | None = None
    """Its element of the variable `triggers`."""
    args: Any = None
    """A script's `args`, if they are neither its variables nor its message."""
    on_finished: Literal["continue", "restart"] = "continue"
    """With `restart`, a finished session begins again at the trigger's state."""


class Decide(Strict):
    to: NonBlank
    """The choice."""
    comment: str | None = None
    """The approver's comment."""
    by: NonBlank | None = None
    """By default the first approver."""


class Deliver(Strict):
    trigger: NonBlank
    """With `timeout`, a wait's timer rings or a decision expires."""
    variables: dict[str, Any] = {}
    """The firing's inputs."""
    message: str = ""
    """The firing's message."""
    payload: dict[str, Any] | None = None
    """Its element of the variable `triggers`."""


class Parked(Strict):
    channel: Literal["decision", "input"] | None = None
    """How it waits. An escalation counts as a decision."""
    state: NonBlank | None = None
    """Where it waits."""


class Ended(Strict):
    code: NonBlank | None = None
    """The error's code."""
    reason: Token | None = None
    """Text or a `/pattern/` that occurs in the error's reason."""


class TrailCount(Filled):
    to: NonBlank | None = None
    """The state that a step leads to."""
    kind: NonBlank | None = None
    """Such as `trigger`, `agent`, `code`, `human`, or a pipeline's `step`."""
    reason: Token | None = None
    """Text or a `/pattern/` that occurs in its reason."""
    count: Count
    """Exactly this many steps must fit."""


class Variables(Filled):
    expect: dict[str, Any] = {}
    """By variable, its value."""
    path: dict[str, NonBlank] = {}
    """By variable, the dotted path at which `expect` applies."""
    locked: dict[str, bool] = {}
    """By variable, whether it is locked."""


class Reply(Filled):
    includes: Tokens = []
    """Texts or `/patterns/` that must all occur."""
    excludes: Tokens = []
    """Texts or `/patterns/` of which none may occur."""


class Called(Strict):
    name: NonBlank
    """The tool's name."""
    input: Partial = {}
    """Arguments that must match."""


class Ran(Called):
    count: Count | None = None
    """By default one or more."""


class RanWorkflow(Strict):
    workflow: NonBlank
    """The sub-workflow."""
    status: Literal["ok", "error"] = "ok"
    """How it ended."""
    count: Count | None = None
    """By default one or more."""


class Grade(Strict):
    closedQA: NonBlank
    """The criterion."""
    atLeast: Annotated[float, Field(ge=0, le=1)]
    """The lowest score that passes, from 0 to 1."""


class Step(Strict):
    """One action or one assertion."""

    send: Annotated[Send, short_form(Send, "message")] | None = None
    """Action: opens a turn, ends a wait, or writes to a session that awaits a decision."""
    decide: Decide | None = None
    """Action: closes the open decision, whatever its quorum and whoever may approve."""
    deliver: Deliver | None = None
    """Action: ends a wait."""
    succeeded: Yes | None = None
    """The session has completed. Under contract 2, no tool call may have failed either."""
    parked: Annotated[Parked, _yes_or(Parked, "channel")] | None = None
    """It waits. Bare text is the `channel`."""
    raised: Annotated[Ended, _yes_or(Ended, "code")] | None = None
    """It has failed. Bare text is the `code`, which a crash or a runaway must name."""
    rejected: Annotated[Ended, _yes_or(Ended, "code")] | None = None
    """It was rejected, as for a bad input. Bare text is the `code`."""
    reachedState: NonBlank | None = None
    """A step other than a trigger led to this state."""
    trail: TrailCount | None = None
    """So many steps of its path fit."""
    noTraversal: Yes | None = None
    """Every step of its path is a trigger."""
    triggerArrival: NonBlank | None = None
    """This trigger came."""
    variables: Variables | None = None
    """Its variables are so."""
    output: AnyPattern = None
    """A pipeline's or a script's result matches."""
    reply: Reply | None = None
    """Its replies have, or lack, these texts."""
    calledTool: Called | None = None
    """An agent made such a call. Blocked calls count, and those of code states do not."""
    notCalledTool: Called | None = None
    """No agent made such a call."""
    blockedTool: Called | None = None
    """Governance refused such a call."""
    ranTool: Ran | None = None
    """Such a call was allowed, whoever made it. It alone sees references resolved."""
    usedNoTools: Yes | None = None
    """No agent made a call."""
    ranWorkflow: RanWorkflow | None = None
    """That sub-workflow has ended."""
    grade: Grade | None = None
    """The judge scores a criterion high enough."""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("a step has one key. Begin each with a dash of its own.")
        if self.value is None and self.name != "output":
            raise ValueError(f"`{self.name}` needs a value")
        return self

    @property
    def name(self) -> str:
        return next(iter(self.model_fields_set))

    @property
    def value(self) -> Any:
        return getattr(self, self.name)


class Conversation(Heading):
    """One conversation on one session of the workflow."""

    description: Description
    """At most 200 characters."""
    trigger: TriggerName = TriggerName(id=MANUAL)
    """Fired by every `send`. By default `manual`."""
    variables: dict[str, Any] = {}
    """Supplied with every `send`."""
    workspace: dict[str, Any] = {}
    """The session's first files, by path: text, a value to write as JSON, or `{from: <path>}`."""
    clock: Instant | None = None
    """A date, or a time with its zone. It sets only the date that prompts state."""
    mocks: list[Mock] = []
    """The first that fits a call answers it. Any other call really runs."""
    steps: list[Step]
    """Actions and assertions, one key each. The first is a `send`."""
