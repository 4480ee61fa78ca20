"""What is asked of a run of cases, and what comes of each."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.reading.descriptions import describe_fields
from hookline.definitions.reading.problems import KeyPath

MAX_REPEATS = 100
SHOWN_CHARACTERS = 2000


class _Result(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra=describe_fields)


class Order(_Result):
    workflows: list[str] = []
    deployments: list[str] = []
    """With neither, the cases of all are run."""
    match: list[str] = []
    """Only cases whose name holds one of these texts."""
    repeat: Annotated[int, Field(ge=1, le=MAX_REPEATS)] = 1
    min_pass_rate: Annotated[float, Field(gt=0, le=1)] = 1
    """The share of a case's repeats that must pass."""
    replay: bool = False
    """Whether models and outside calls are answered from the recordings."""
    writes: bool = False
    """Whether a call that no mock answers may write outside."""


class Check(_Result):
    """Of one assertion."""

    at: list[str | int]
    """Its keys in the case's file."""
    line: int = 1
    name: str
    verdict: Literal["passed", "failed", "not-executed"]
    expected: str
    actual: str | None = None

    @classmethod
    def of(cls, at: KeyPath, name: str, holds: bool, expected: str, actual: str) -> "Check":
        verdict: Any = "passed" if holds else "failed"
        return cls(at=list(at), name=name, verdict=verdict, expected=expected, actual=actual)


class Attempt(_Result):
    error: str | None = None
    """Why it could not be played to its end."""
    checks: list[Check] = []
    trail: list[dict[str, Any]] = []
    notes: list[str] = []
    """What may explain a failure."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    """In USD, with the judge's. In a replay, what the recorded run cost."""
    seconds: float = 0

    @property
    def has_passed(self) -> bool:
        return self.error is None and all(check.verdict == "passed" for check in self.checks)


class CaseResult(_Result):
    name: str
    """`<workflow>/<id>`, or `deployments/<name>/<id>`."""
    suite: str
    file: str
    title: str | None = None
    verdict: Literal["passed", "failed", "skipped"]
    reason: str | None = None
    """Why it was skipped, or why its file cannot be read."""
    attempts: list[Attempt] = []
    warnings: list[str] = []
    """Signs that it may check less than was meant."""
    pass_rate: float | None = None
    cost: float = 0
    """Of all its attempts."""
    recording: str | None = None
    """The label of the recording that was replayed or made."""


def shown(value: Any) -> str:
    return excerpt(to_json(value), SHOWN_CHARACTERS)
