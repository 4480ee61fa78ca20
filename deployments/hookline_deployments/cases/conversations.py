"""The shape of a workflow's case: one conversation on one session."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hookline.definitions.strict import Count, NonBlank, Positive, Strict, one_or_many, short_form
from hookline.definitions.tool_names import DELEGATION_PREFIX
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
    whenInput: Partial = {}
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


class Send(Strict):
    text: str = ""
    trigger: NonBlank | None = None
    """In place of the case's."""
    variables: dict[str, Any] = {}
    """Laid over the case's."""
    payload: dict[str, Any] | None = None
    """Its element of the variable `triggers`."""
    args: Any = None
    """A script's `args`, if they are neither its variables nor its text."""
    restart: bool = False
    """Whether a finished session begins again at the trigger's state, as a webhook's does."""


class Decide(Strict):
    to: NonBlank
    comment: str | None = None
    by: NonBlank | None = None
    """By default the first approver."""


class Deliver(Strict):
    trigger: NonBlank
    """With `timeout`, a wait's timer rings or a decision expires."""
    variables: dict[str, Any] = {}
    text: str = ""
    payload: dict[str, Any] | None = None


class Parked(Strict):
    channel: Literal["decision", "input"] | None = None
    state: NonBlank | None = None


class Ended(Strict):
    code: NonBlank | None = None
    reason: Token | None = None


class TrailCount(Filled):
    to: NonBlank | None = None
    kind: NonBlank | None = None
    reason: Token | None = None
    count: Count


class Variables(Filled):
    expect: dict[str, Any] = {}
    path: dict[str, NonBlank] = {}
    """By variable, the dotted path at which `expect` applies."""
    locked: dict[str, bool] = {}


class Reply(Filled):
    includes: Tokens = []
    excludes: Tokens = []


class Called(Strict):
    name: NonBlank
    input: Partial = {}


class Ran(Called):
    count: Count | None = None
    """By default one or more."""


class RanWorkflow(Strict):
    workflow: NonBlank
    status: Literal["ok", "error"] = "ok"
    count: Count | None = None


class Grade(Strict):
    closedQA: NonBlank
    atLeast: Annotated[float, Field(ge=0, le=1)]


class Step(Strict):
    """One action or one assertion."""

    send: Annotated[Send, short_form(Send, "text")] | None = None
    decide: Decide | None = None
    deliver: Deliver | None = None
    succeeded: Yes | None = None
    parked: Annotated[Parked, _yes_or(Parked, "channel")] | None = None
    raised: Annotated[Ended, _yes_or(Ended, "code")] | None = None
    rejected: Annotated[Ended, _yes_or(Ended, "code")] | None = None
    reachedState: NonBlank | None = None
    trail: TrailCount | None = None
    noTraversal: Yes | None = None
    triggerArrival: NonBlank | None = None
    variables: Variables | None = None
    output: AnyPattern = None
    """Of a pipeline or a script."""
    reply: Reply | None = None
    calledTool: Called | None = None
    notCalledTool: Called | None = None
    blockedTool: Called | None = None
    ranTool: Ran | None = None
    """A call by any caller that governance allowed, with its references resolved."""
    usedNoTools: Yes | None = None
    ranWorkflow: RanWorkflow | None = None
    grade: Grade | None = None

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
    trigger: TriggerName = TriggerName(id=MANUAL)
    variables: dict[str, Any] = {}
    """Supplied with every `send`."""
    workspace: dict[str, Any] = {}
    """By path: text, a value to be written as JSON, or `{from: <path inside tests/>}`."""
    clock: Instant | None = None
    """The date that prompts state."""
    mocks: list[Mock] = []
    """The first that fits a call answers it. Any other call really runs."""
    steps: list[Step]
