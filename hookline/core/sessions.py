"""A session in memory: its snapshot, the part of its log at hand, and what a step has added."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from hookline.core.decisions import Decision, Notice
from hookline.core.events import (
    Event,
    Failure,
    FileChanged,
    Finished,
    Said,
    ToolAnswered,
    Triggered,
    VariablesSet,
)
from hookline.core.snapshots import File, Locker, Park, Snapshot, Status, Variable
from hookline.core.values import to_json

KEPT_FIRINGS = 20
HOST_VARIABLES = ("trigger", "triggers", "session")
RESERVED_VARIABLES = (*HOST_VARIABLES, "last_decision")
"""No firing, script or model can set these."""


@dataclass(slots=True)
class Changes:
    """What the next commit writes beside the snapshot."""

    events: list[int] = field(default_factory=list)
    contents: dict[str, bytes] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    past_turns: dict[int, str] = field(default_factory=dict)


@dataclass(slots=True)
class Session:
    id: str
    environment: str
    workflow: str
    key: str | None
    incarnation: str
    """Random, because a keyed id comes back once its session has been purged."""
    snapshot: Snapshot
    log: dict[int, Event] = field(default_factory=dict)
    changes: Changes = field(default_factory=Changes)
    now: int = 0
    """The time as the driver last told it. Programs read no other clock."""

    def variables(self) -> dict[str, Any]:
        snapshot = self.snapshot
        if snapshot.turn == 0:
            return {}
        # The snapshot points only at events of the right kinds.
        log: dict[int, Any] = self.log
        values = {name: log[held.seq].variables[name] for name, held in snapshot.variables.items()}
        payloads = [log[seq].payload for seq in snapshot.firings]
        return values | {"trigger": snapshot.trigger, "triggers": payloads, "session": self.id}

    @property
    def delivery(self) -> str | None:
        """The delivery of the last firing that it took."""
        arrival = self.log[self.snapshot.firings[-1]] if self.snapshot.firings else None
        return arrival.delivery if isinstance(arrival, Triggered) else None

    def returns(self) -> dict[str, Any] | None:
        if self.snapshot.returns is None:
            return None
        values = self.variables()
        return {name: values[name] for name in self.snapshot.returns}

    def reply(self) -> str:
        return "\n\n".join(spoken(self.log[seq]) for seq in self.snapshot.said)

    def record(self, event: Event) -> int:
        event.at = self.now
        self.snapshot.seq = seq = self.snapshot.seq + 1
        self.log[seq] = event
        self.changes.events.append(seq)
        if spoken(event):
            self.snapshot.said.append(seq)
        return seq

    def open_turn(self, version: str, state: str | None) -> None:
        snapshot = self.snapshot
        if snapshot.turn:
            self.changes.past_turns[snapshot.turn] = to_json(snapshot)
        snapshot.turn += 1
        snapshot.version, snapshot.state = version, state
        snapshot.said, snapshot.returns, snapshot.error = [], None, None
        self.resume()

    def arrive(self, event: Triggered, lockers: dict[str, Locker | None]) -> None:
        """Records an arrival and seeds those of its variables that `lockers` names."""
        seq = self.record(event)
        self.snapshot.trigger = event.trigger
        self.snapshot.variables |= {name: Variable(seq, by) for name, by in lockers.items()}
        if event.payload is not None:
            self.snapshot.firings = [*self.snapshot.firings, seq][-KEPT_FIRINGS:]

    def set_variables(self, values: dict[str, Any], lockers: dict[str, Locker]) -> None:
        seq = self.record(VariablesSet(values))
        for name in values:
            self.snapshot.variables[name] = Variable(seq, lockers.get(name), self.snapshot.state)

    def write_file(self, path: str, content: bytes) -> None:
        digest = hashlib.sha256(content).hexdigest()
        self.changes.contents[digest] = content
        self.snapshot.files[path] = File(digest, len(content))
        self.record(FileChanged(path, len(content)))

    def remove_file(self, path: str) -> None:
        del self.snapshot.files[path]
        self.record(FileChanged(path, None))

    def park(self, park: Park) -> None:
        self.snapshot.park = park
        self.snapshot.status = Status.AWAITING_DECISION if park.decision else Status.AWAITING_INPUT

    def resume(self) -> None:
        self.snapshot.status, self.snapshot.park = Status.RUNNING, None

    def finish(self, status: Status, error: Failure | None = None) -> None:
        snapshot = self.snapshot
        snapshot.status, snapshot.error, snapshot.park = status, error, None
        self.record(Finished(snapshot.turn, status, error))


def spoken(event: Event) -> str:
    """What an event adds to the reply."""
    if isinstance(event, Said):
        return event.text
    return (event.message or "") if isinstance(event, ToolAnswered) else ""
