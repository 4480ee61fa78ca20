"""Where a session stands. A snapshot is small: it points into the log and holds no values."""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct, field

from hookline.core.events import Failure, Usage


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    AWAITING_INPUT = "awaiting_input"
    AWAITING_DECISION = "awaiting_decision"
    ESCALATED = "escalated"
    COMPLETED = "completed"
    FAILED = "failed"
    REJECTED = "rejected"
    CANCELLED = "cancelled"


AT_REST = frozenset(Status) - {Status.QUEUED, Status.RUNNING}
FINISHED = frozenset({Status.COMPLETED, Status.FAILED, Status.REJECTED, Status.CANCELLED})

Locker = Literal["host", "code", "agent"]


class Variable(Struct, array_like=True):
    seq: int
    """The event that holds its value."""
    locker: Locker | None = None
    state: str | None = None
    """The state that wrote it."""


class File(Struct, array_like=True):
    digest: str
    size: int


class Park(Struct, omit_defaults=True):
    since: int
    decision: str | None = None
    triggers: list[str] | None = None
    """The triggers that end a wait. None means any."""
    resume_at: int | None = None


class Snapshot(Struct, omit_defaults=True):
    version: str
    status: Status = Status.QUEUED
    """`queued` until the first turn opens."""
    turn: int = 0
    state: str | None = None
    trigger: str | None = None
    seq: int = 0
    """The length of the log."""
    variables: dict[str, Variable] = {}
    firings: list[int] = []
    """The events that make up the variable `triggers`."""
    said: list[int] = []
    """The events that make up this turn's reply."""
    returns: list[str] | None = None
    files: dict[str, File] = {}
    park: Park | None = None
    error: Failure | None = None
    usage: Usage = field(default_factory=Usage)
    trace: str | None = None
    """The `traceparent` of the last firing that it took, under which its steps are traced."""
    program: Any = None
    """The program's own bookkeeping, which nothing else reads."""

    @property
    def in_turn(self) -> bool:
        return self.turn > 0 and self.status not in FINISHED

    def pointers(self) -> set[int]:
        """The events without which this snapshot cannot be read."""
        return {*self.firings, *self.said, *(held.seq for held in self.variables.values())}
