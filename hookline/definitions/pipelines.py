"""The shape of `workflow.json`, in all its spellings."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, PlainValidator

from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.reading.problems import suggest
from hookline.definitions.reading.strict import NonBlank, Strict, rule

INPUT = "input"
PLACEHOLDER = re.compile(r"\{\{([^{}]+)\}\}")
MAX_STEPS = 500
MAX_GROUP = 50
MAX_ITERATIONS = 1000
MAX_RETRIES = 100

MODES = {
    "Sequential": (),
    "FanOut": (),
    "Collect": (),
    "Conditional": ("condition",),
    "Loop": ("max_iterations", "until"),
}
ERROR_MODES = {"Fail": (), "Skip": (), "Retry": ("max_retries",)}
"""Each with its parameters."""


class AgentRef(NamedTuple):
    by: Literal["name", "id"]
    value: str


def _folded(word: str) -> str:
    return re.sub(r"[_-]", "", word).lower()


def _agent(value: Any) -> AgentRef:
    [(tag, given)] = (
        value.items() if isinstance(value, dict) and len(value) == 1 else [("name", value)]
    )
    by = _folded(tag).removeprefix("by")
    if by not in ("name", "id") or not (isinstance(given, str) and given.strip()):
        raise ValueError('expected a name, {"ByName": "…"} or {"ById": "…"}')
    return AgentRef("id" if by == "id" else "name", given)


def _one_of(known: Mapping[str, object]) -> PlainValidator:
    def read(value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError(f"expected text, or an object with one key. {suggest('', known)}")
        for name in known:
            if _folded(name) == _folded(value):
                return name
        raise ValueError(f"{excerpt(to_json(value), 60)} is not known. {suggest(value, known)}")

    return PlainValidator(read)


class Step(Strict):
    """The parameters in a mode's object have been moved up to here."""

    name: str = "step"
    agent: Annotated[AgentRef, PlainValidator(_agent)] | None = None
    agent_name: NonBlank | None = None
    agent_id: NonBlank | None = None
    prompt_template: str | None = None
    prompt: str | None = None
    timeout_secs: Annotated[int, Field(ge=1, le=3600)] | None = None
    timeout_seconds: Annotated[int, Field(ge=1, le=3600)] | None = None
    mode: Annotated[str, _one_of(MODES)] = "Sequential"
    error_mode: Annotated[str, _one_of(ERROR_MODES)] = "Fail"
    output_var: (
        Annotated[
            str,
            rule(lambda name: name != INPUT, "is the current input's name. Use another."),
            rule(re.compile(r"[^{}]{1,100}").fullmatch, "cannot stand between {{ and }}"),
        ]
        | None
    ) = None
    condition: str = ""
    until: str = ""
    max_iterations: Annotated[int, Field(ge=1, le=MAX_ITERATIONS)] = 5
    max_retries: Annotated[int, Field(ge=0, le=MAX_RETRIES)] = 3

    @property
    def agents(self) -> dict[str, AgentRef]:
        """By the key that names each. A sound step has one, and a `Collect` needs none."""
        named = {
            "agent": self.agent,
            "agent_name": self.agent_name and AgentRef("name", self.agent_name),
            "agent_id": self.agent_id and AgentRef("id", self.agent_id),
        }
        return {key: agent for key, agent in named.items() if agent}

    @property
    def template(self) -> str:
        given = (self.prompt_template, self.prompt)
        return next((each for each in given if each is not None), f"{{{{{INPUT}}}}}")

    @property
    def timeout(self) -> int:
        """In milliseconds, for each attempt."""
        return (self.timeout_secs or self.timeout_seconds or 120) * 1000

    @property
    def attempts(self) -> int:
        return 1 + (self.max_retries if self.error_mode == "Retry" else 0)


class Pipeline(Strict):
    steps: Annotated[
        list[Step], rule(lambda steps: 0 < len(steps) <= MAX_STEPS, f"list 1 to {MAX_STEPS} steps")
    ]
    description: str | None = None
    agents_required: list[NonBlank] = []
    """The packages that are installed with it."""

    def group_at(self, first: int) -> range:
        """The steps that run together with this one."""
        end = first
        while end < len(self.steps) and self.steps[end].mode == "FanOut":
            end += 1
        return range(first, max(end, first + 1))

    @cached_property
    def calls(self) -> dict[int, AgentRef]:
        """By step, the agent that it calls."""
        calling = ((index, step) for index, step in enumerate(self.steps) if step.mode != "Collect")
        return {index: agent for index, step in calling for agent in step.agents.values()}


def parameters_of(key: str, mode: Any) -> tuple[str, ...] | None:
    """Those of a `mode` or an `error_mode`, however it is spelt. None if there is no such mode."""
    known = MODES if key == "mode" else ERROR_MODES
    return next((each for name, each in known.items() if _folded(name) == _folded(str(mode))), None)


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value which looks like a placeholder stays as it is."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def contains(text: str, part: str) -> bool:
    return part.casefold() in text.casefold()
