"""Where a session stands. A snapshot is small: it points into the log and holds no values."""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct, field

from hookline.core.events import Failure, Usage
from hookline.core.letters import Addressee
from hookline.core.records import Record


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

Locker = Literal["host", "caller", "code", "agent"]
"""`caller` is `host` for a sub-workflow's argument that a model chose."""


class Variable(Struct, array_like=True):
    seq: int
    """The event that holds its value."""
    locker: Locker | None = None
    state: str | None = None
    """The state that wrote it."""


class File(Struct, array_like=True):
    digest: str
    size: int


class Park(Record):
    since: int
    decision: str | None = None
    triggers: list[str] | None = None
    """The triggers that end a wait. None means any."""
    resume_at: int | None = None
    status: Status = Status.AWAITING_INPUT
    """`running` while the session waits for children that are at work."""
    relays: bool = False
    """Whether a child waits for `triggers`, so that those firings are passed on to it."""

    def wants(self, trigger: str) -> bool:
        is_open = self.relays or self.status is Status.AWAITING_INPUT
        return is_open and (self.triggers is None or trigger in self.triggers)


class Holdup(Record):
    """What people were asked about in the middle of a step."""

    kind: Literal["write", "replay", "forgotten", "spend", "tool"]
    position: int = 0
    """The place in the step's journal."""
    budget: str = ""
    ceiling: int = 0
    """What the budget is raised to if they agree."""


class OpenStep(Record):
    """A step that has begun to act outside. It runs again from this snapshot, on its journal."""

    number: int
    began: int
    seq: int
    """The length of the log when it began. It sees nothing that is added while it waits."""
    holdup: Holdup | None = None


class Ancestor(Record):
    workflow: str
    values: dict[str, Any]
    """As much of its variables as its denials refer to."""


class Lineage(Record):
    """What a child has from the sessions above it, and what it has told its parent."""

    ancestors: list[Ancestor]
    may_park: bool
    unvouched: list[str]
    """The arguments whose values a model chose."""
    told_status: Status = Status.RUNNING
    told_usage: Usage = field(default_factory=Usage)
    time_limit: int | None = None
    """For a pipeline's agent: how long it may work at a stretch."""
    earlier_attempts: list[str] = []
    """The sessions that tried the same step or call before, and gave no result."""
    has_recalled: bool = False
    """Whether what they wrote has been put before a person."""


class Thread(Record):
    """The chat thread whose message a session took last."""

    deployment: str
    version: str
    address: dict[str, Any]
    delivery: str
    turn: int
    """The turn that took the message."""


class Snapshot(Record):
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
    unchecked_answer: int | None = None
    """The event of the model's last answer, while `after` hooks have yet to accept it."""
    thread: Thread | None = None
    told: list[int] = []
    """Those of `said` that have gone to the thread."""
    starters: list[str] = []
    """The people who have opened a turn or given variables since it last began afresh."""
    notify: list[Addressee] = []
    """Those who are to be told how this turn ends."""
    returns: list[str] | None = None
    output: int | None = None
    """The event that holds it."""
    files: dict[str, File] = {}
    handed_back: dict[str, File] = {}
    """The files that a child's returns name, by the return's name."""
    attributes: int | None = None
    """The event that holds them."""
    subject: tuple[str, str] | None = None
    """The id and incarnation of the session whose completion started this turn."""
    depth: int = 0
    """How many completions in a row have led to this turn."""
    is_gated: bool = False
    """Whether it may hold a slot under some route's concurrency."""
    lineage: Lineage | None = None
    children: int = 0
    crew: dict[str, Park | None] = {}
    """The children that work on while it takes further steps, each with its park."""
    step: OpenStep | None = None
    has_written: bool = False
    """Whether it has ever sent a write outside."""
    forgotten: list[str] = []
    """Writes by steps that were cut off, which the workflow may repeat unawares."""
    has_used_approval: bool = False
    """Whether this turn goes on from an approval whose turn has acted, or was cancelled."""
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

    @property
    def is_working(self) -> bool:
        """Whether it has a step to take, and so needs a runtime."""
        return self.status is Status.RUNNING and not (self.park and self.park.status is self.status)

    def pointers(self) -> set[int]:
        """The events without which this snapshot cannot be read."""
        values = (held.seq for held in self.variables.values())
        return {*self.firings, *self.said, *values, *filter(None, [self.attributes, self.output])}
