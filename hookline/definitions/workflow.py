"""The shape of `workflow.yaml`, contracts "2" and "3". Rules that span keys are in `checks`."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from hookline.core.scripts import Limits
from hookline.core.sessions import RESERVED_VARIABLES
from hookline.core.values import as_text
from hookline.definitions.governance.grants import (
    StateMounts,
    StateSkills,
    StateTools,
    ToolRule,
    WorkflowMounts,
    WorkflowSkills,
    WorkflowTools,
)
from hookline.definitions.reading.problems import KeyPath, did_you_mean
from hookline.definitions.reading.strict import (
    Count,
    NonBlank,
    Positive,
    Strict,
    VariableName,
    nullable,
    one_or_many,
    rule,
)
from hookline.definitions.references import DottedPath, Template, check_path
from hookline.definitions.signatures import Parameter, Signature

MANUAL = "manual"
DEFAULT_MODEL = "default"

Metadata = Annotated[dict[str, Any], Field(description="Kept as it is, and never read.")]


def _script_under(folder: str) -> Any:
    shape = re.compile(rf"{folder}/[^/].*\.(js|mjs)")
    return rule(
        lambda path: shape.fullmatch(path) and ".." not in path.split("/"),
        f"is not a script's path. Write one like {folder}/check.js, without `..`.",
    )


def _message_path(value: Any) -> str | Literal[False]:
    if value is not False and not isinstance(value, str):
        raise ValueError("expected a dotted path, or false")
    return False if value is False else check_path(value)


class Trigger(Strict):
    """With `type: schedule`, `cron` and `timezone`, it is a schedule. Other keys draw a warning."""

    model_config = ConfigDict(extra="allow")

    session: DottedPath | None = None
    """A dotted path to the session's key, such as `triggers.-1.body.thread`."""
    message: Annotated[
        str | Literal[False],
        PlainValidator(_message_path, json_schema_input_type=str | Literal[False]),
    ] = False
    """A dotted path to the firing's text, or false when it has none."""
    connection: NonBlank | None = None
    """Has no effect. It draws a warning until a deployment routes to the trigger."""
    description: NonBlank | None = None
    """For callers, such as a model that is granted this as a sub-workflow."""
    requires: Signature = []
    """Inputs that every firing must carry to open a turn. Earlier turns' do not count."""
    returns: Signature = []
    """Variables that must be set when a turn completes. They are the session's `returns`."""

    @property
    def extra(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def parameters(self) -> list[Parameter]:
        """What a caller gives."""
        return [entry for entry in self.requires if entry.name not in RESERVED_VARIABLES]

    def json_schema(self) -> dict[str, Any]:
        properties = {entry.name: entry.json_schema() for entry in self.parameters}
        return {"type": "object", "properties": properties, "required": [*properties]}


class Transition(Strict):
    to: str
    """The next state."""
    description: NonBlank | None = None
    """When to take it. Models and approvers choose by this."""
    type: Literal["approve", "reject", "refine", "none"] = "none"
    """Labels a person's choice, and says what a quorum counts."""


class Rubric(Strict):
    instructions: NonBlank
    """What the agent's work is held to."""
    model: NonBlank | None = None
    """A name under `models` in hookline.yaml. By default `default`."""
    max_iterations: Count | None = None
    """How often it may send the agent back with `correct`. By default 0."""
    metadata: Metadata = {}


class Hook(Strict):
    """Give `script`, `rubric`, or a kind under `extensions.hooks` with its text."""

    model_config = ConfigDict(extra="allow")

    script: Annotated[str, _script_under("hooks")] | None = None
    """A file under `hooks/`."""
    rubric: Rubric | None = None
    """A model's verdict."""
    max_iterations: Count | None = None
    """How often the script may send the agent back with `correct`. By default 0."""

    @property
    def retries(self) -> int:
        return (self.rubric or self).max_iterations or 0

    @property
    def kind(self) -> str:
        return "script" if self.script else "rubric" if self.rubric else next(iter(self.host_kinds))

    @property
    def host_kinds(self) -> dict[str, Any]:
        return self.model_extra or {}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.script) + bool(self.rubric) + len(self.host_kinds) != 1:
            advice = "".join(did_you_mean(key, Hook.model_fields) for key in self.host_kinds)
            raise ValueError(f"a hook has one of `script`, `rubric` or a declared kind.{advice}")
        if self.max_iterations is not None and not self.script:
            raise ValueError(
                "only a script has `max_iterations` beside it. A rubric's goes inside."
            )
        if not all(isinstance(value, str) for value in self.host_kinds.values()):
            raise ValueError("a declared hook kind takes text")
        return self


Hooks = Annotated[list[Hook], one_or_many(Hook)]


class StateBudget(Strict):
    maxTurns: Positive | None = None
    """Model calls in one visit."""
    timeoutMs: Positive | None = None
    """Time for each model call, its retries included."""
    maxParks: Positive | None = None
    """Waits in one turn."""


class State(Strict):
    type: Literal["agent", "human", "grader", "code"] = "agent"
    """Who acts in it: a model, a person, a model that only judges, or a script."""
    title: NonBlank | None = None
    """A label. In a human state, the heading of the decision's page."""
    summary: str | None = None
    """A longer label."""
    instructions: str | None = None
    """The brief for the agent, the grader or the approver."""
    triggers: dict[str, Annotated[Trigger, nullable(Trigger)]] = {}
    """Makes this a start state. An id belongs to one state, and `manual` is fired by default."""
    transitions: list[Transition] = []
    """With none, the state is terminal."""
    requires: list[VariableName] = []
    """Variables that must be set before the state is left."""
    locks: list[VariableName] = []
    """Variables that only this state may write."""
    tools: StateTools = Field(default_factory=StateTools)
    """Its own grants and denials of tools."""
    skills: StateSkills = Field(default_factory=StateSkills)
    """Its own grants and denials of skills."""
    mounts: StateMounts = Field(default_factory=StateMounts)
    """Its own grants and denials of mounts."""
    model: NonBlank | None = None
    """A name under `models` in hookline.yaml. It outranks `settings.model`."""
    budget: StateBudget = Field(default_factory=StateBudget)
    """The state fails when one of these runs out."""
    on_error: str | None = None
    """Where the session goes when this state fails. It needs no transition."""
    approvers: list[Annotated[Template, rule(str.strip, "is blank")]] = []
    """For a human state: who may decide. Each gets an own link."""
    evidence: list[NonBlank] = []
    """For a human state: the workspace's files that approvers are shown."""
    before: Hooks = []
    """Contract 2: hooks that run on entering."""
    after: Hooks = []
    """Contract 2: hooks that run on leaving."""
    script: Annotated[str, _script_under("scripts")] | None = None
    """For a code state: its file, under `scripts/`."""
    metadata: Metadata = {}

    @property
    def terminal(self) -> bool:
        return not self.transitions

    @property
    def targets(self) -> list[str]:
        return [transition.to for transition in self.transitions]


class Runtime(Strict):
    engine: Literal["archmax-harness"] = "archmax-harness"
    """The format's own name."""
    version: (
        Annotated[
            Literal["1", "2", "3"],
            BeforeValidator(
                lambda value: as_text(value) if isinstance(value, int | float) else value,
                json_schema_input_type=Literal["1", "2", "3", 1, 2, 3],
            ),
        ]
        | None
    ) = None
    """The contract. `"1"` is read as 2. By default 2 if a key needs it, and else 3."""


class PromptCache(Strict):
    enabled: bool = True
    """Whether the standing prompt is marked for caching."""
    ttl: Literal["5m", "1h"] = "5m"
    """How long the provider keeps it."""


class Settings(Strict):
    model: NonBlank | None = None
    """A name under `models` in hookline.yaml. By default `default`."""
    timeoutMs: Positive = 15_000
    """For each run of a script, less its waits for other systems, children and people."""
    memoryLimitBytes: Positive = 64 * 1024 * 1024
    """For each run of a script, beyond what its input and its tools' answers take."""
    maxPtcCalls: Count | None = 256
    """Tool calls in one run of a script, or null for no limit."""
    maxResultChars: Positive = 4000
    """How much of a script's console output is kept."""
    prompt_cache: PromptCache = Field(default_factory=PromptCache)
    """For Anthropic. OpenAI caches by itself."""

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.timeoutMs, self.memoryLimitBytes, self.maxPtcCalls, self.maxResultChars)


class JudgeOptions(Strict):
    temperature: Annotated[float, Field(ge=0)] | None = None
    """Sent to the judge's model."""
    maxTokens: Positive | None = None
    """For the judge's answer."""


class Judge(Strict):
    model: NonBlank | None = None
    """A name under `models` in hookline.yaml. By default the workflow's."""
    modelOptions: JudgeOptions | None = None
    """For each request."""


class Cases(Strict):
    maxConcurrency: Annotated[int, rule(lambda number: number == 1, "only 1 is accepted")] = 1
    """Cases run one at a time, so only 1 is accepted."""
    caseTimeoutMs: Positive = 120_000
    """Time for each case."""
    judge: Judge | None = None
    """The model that scores `grade` assertions. Without it, they score 0."""


class WorkflowBudget(Strict):
    maxModelCalls: Positive = 50
    """Model calls for each message, decision or firing, over all states."""


class Extensions(Strict):
    hooks: list[NonBlank] = []
    """The plugins' kinds of hook that it uses."""


Kind = Literal["tools", "skills", "mounts"]


class Placed(NamedTuple):
    """An entry of one of a workflow's lists."""

    at: KeyPath
    state: str | None
    """None if the list is the whole workflow's."""
    entry: Any


def _first_state(
    states: dict[str, State], names: Callable[[State], Iterable[str]]
) -> dict[str, str]:
    """Of two states that claim a name the first keeps it, so the second is the one reported."""
    found: dict[str, str] = {}
    for slug, state in states.items():
        for name in names(state):
            found.setdefault(name, slug)
    return found


class Workflow(Strict):
    """A state machine of agent, code, grader and human states."""

    states: Annotated[
        dict[str, Annotated[State, nullable(State)]], rule(bool, "declare one state or more")
    ]
    """Each state, by its slug."""
    title: str | None = None
    """A label, and the prompt's heading."""
    instructions: NonBlank | None = None
    """Sent on every model call."""
    disabled: bool = False
    """No new turns. Parked sessions can still go on."""
    runtime: Runtime = Field(default_factory=Runtime)
    """Which contract of the format it follows."""
    tools: WorkflowTools = Field(default_factory=WorkflowTools)
    """Grants and denials of tools, for all states."""
    skills: WorkflowSkills = Field(default_factory=WorkflowSkills)
    """Grants and denials of skills, for all states."""
    mounts: WorkflowMounts = Field(default_factory=WorkflowMounts)
    """Grants and denials of mounts, for all states."""
    settings: Settings = Field(default_factory=Settings)
    """Its model, and the limits of its scripts."""
    tests: Cases | None = None
    """Settings for its cases."""
    budget: WorkflowBudget = Field(default_factory=WorkflowBudget)
    """Contract 2: a limit over all states."""
    extensions: Extensions = Field(default_factory=Extensions)
    """Contract 2: what it needs from plugins."""
    metadata: Metadata = {}

    @cached_property
    def contract(self) -> Literal[2, 3]:
        if self.runtime.version:
            return 3 if self.runtime.version == "3" else 2
        hooked = any(state.model_fields_set & {"before", "after"} for state in self.states.values())
        return 2 if hooked or self.model_fields_set & {"budget", "extensions"} else 3

    @cached_property
    def starts(self) -> dict[str, str]:
        """Each trigger's state."""
        return _first_state(self.states, lambda state: state.triggers)

    @cached_property
    def owners(self) -> dict[str, str]:
        """For each variable that a state `locks`, that state."""
        return _first_state(self.states, lambda state: state.locks)

    @cached_property
    def tool_grants(self) -> list[ToolRule]:
        """The whole workflow's, and every state's."""
        return [each.entry for each in self.grants("tools")]

    @cached_property
    def ruled_tools(self) -> frozenset[str]:
        """Those that some grant or denial names."""
        return frozenset(
            each.entry.tool for each in (*self.grants("tools"), *self.denials("tools"))
        )

    @property
    def input_schemas(self) -> dict[str, dict[str, Any]]:
        """By trigger, the JSON Schema of the variables that it requires."""
        return {
            id: self.states[slug].triggers[id].json_schema() for id, slug in self.starts.items()
        }

    def grants(self, kind: Kind) -> Iterator[Placed]:
        return self._entries(kind, "allow")

    def denials(self, kind: Kind) -> Iterator[Placed]:
        return self._entries(kind, "forbid")

    def _entries(self, kind: Kind, key: str) -> Iterator[Placed]:
        for index, entry in enumerate(getattr(getattr(self, kind), f"{key}_always") or ()):
            yield Placed((kind, f"{key}_always", index), None, entry)
        for slug, state in self.states.items():
            for index, entry in enumerate(getattr(getattr(state, kind), key) or ()):
                yield Placed(("states", slug, kind, key, index), slug, entry)

    def hooks(self) -> Iterator[tuple[KeyPath, Hook]]:
        for slug, state in self.states.items():
            for phase, hooks in (("before", state.before), ("after", state.after)):
                yield from ((("states", slug, phase, i), hook) for i, hook in enumerate(hooks))

    def trigger(self, id: str) -> Trigger | None:
        return self.states[self.starts[id]].triggers[id] if id in self.starts else None

    def model_of(self, state: State) -> str:
        return state.model or self.settings.model or DEFAULT_MODEL

    def describe(self, transition: Transition) -> str:
        return transition.description or self.states[transition.to].instructions or ""
