"""A session in memory: its snapshot, the part of its log at hand, and what a step has added."""

import hashlib
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from hookline.core.decisions import Decision, Question
from hookline.core.deliveries import KEPT_FIRINGS, Firing
from hookline.core.errors import UnknownFormat
from hookline.core.events import (
    AttributesSet,
    Batched,
    Decided,
    DecisionOpened,
    Event,
    Failure,
    FileChanged,
    Finished,
    Produced,
    Said,
    ToolAnswered,
    Triggered,
    VariablesSet,
)
from hookline.core.ids import derived_id, is_trial, parent_of
from hookline.core.inbox import Answer, Item
from hookline.core.letters import Message
from hookline.core.records import Record
from hookline.core.snapshots import File, Locker, Park, Snapshot, Status, Variable
from hookline.core.texts import excerpt
from hookline.core.values import as_text, to_json
from hookline.core.voting import opening_notices

HOST_VARIABLES = ("trigger", "triggers", "session")
RESERVED_VARIABLES = (*HOST_VARIABLES, "last_decision")
"""No firing, script or model can set these."""

State = TypeVar("State", bound=Record)
_SNAPSHOT = msgspec.json.Decoder(Snapshot)


class Birth(NamedTuple):
    firing: Firing
    snapshot: Snapshot
    contents: dict[str, bytes]


class Changes(Struct):
    """What the next commit writes beside the snapshot."""

    events: list[int] = []
    contents: dict[str, bytes] = {}
    decisions: list[Decision] = []
    letters: list[Message] = []
    past_turns: dict[int, str] = {}
    withdrawn: list[str] = []
    """Decisions that need no answer any more."""
    births: list[Birth] = []
    posts: list[tuple[str, Item]] = []
    """For other sessions' inboxes."""
    cleared: list[int] = []
    """Places in the journal to empty, before `journal` is written."""
    journal: dict[int, str] = {}

    def add(self, later: "Changes") -> None:
        for name in self.__struct_fields__:
            if part := getattr(later, name):
                own = getattr(self, name)
                setattr(self, name, own + part if isinstance(own, list) else own | part)


_NO_CHANGES = Changes()


class Session(Struct):
    id: str
    environment: str
    workflow: str
    key: str | None
    incarnation: str
    """Random, because a keyed id comes back once its session has been purged."""
    snapshot: Snapshot
    log: dict[int, Event] = {}
    changes: Changes = field(default_factory=Changes)
    now: int = 0
    """The time as the driver last told it. Programs read no other clock."""

    @property
    def parent(self) -> str | None:
        return parent_of(self.id)

    def working_copy(self) -> "Session":
        """A copy for a step to work on, which leaves no trace unless it is adopted."""
        snapshot = _SNAPSHOT.decode(msgspec.json.encode(self.snapshot))
        return replace(self, snapshot=snapshot, log=self.log.copy(), changes=Changes())

    def adopt(self, working: "Session") -> None:
        self.snapshot, self.log, self.now = working.snapshot, working.log, working.now
        if self.changes == _NO_CHANGES:
            self.changes = working.changes
        else:
            self.changes.add(working.changes)

    def program_state(self, kind: type[State]) -> State:
        """The program's part of the snapshot. It is new if the workflow was of another kind."""
        kept = self.snapshot.program
        if isinstance(kept, dict) and kept["type"] == kind.__struct_config__.tag:
            try:
                kept = msgspec.convert(kept, kind, str_keys=True)
            except msgspec.ValidationError as error:
                raise UnknownFormat(error) from None
        state = self.snapshot.program = kept if isinstance(kept, kind) else kind()
        return state

    def variables(self) -> dict[str, Any]:
        snapshot = self.snapshot
        if snapshot.turn == 0:
            return {}
        # The snapshot points only at events of the right kinds.
        log: dict[int, Any] = self.log
        values = {name: log[held.seq].variables[name] for name, held in snapshot.variables.items()}
        payloads = [log[seq].payload for seq in snapshot.firings]
        values.update(trigger=snapshot.trigger, triggers=payloads, session=self.id)
        return values

    def value_of(self, name: str) -> Any:
        event: Any = self.log[self.snapshot.variables[name].seq]
        return event.variables[name]

    @property
    def delivery(self) -> str | None:
        """The delivery of the last firing that it took."""
        arrival = self.log[self.snapshot.firings[-1]] if self.snapshot.firings else None
        return arrival.delivery if isinstance(arrival, Triggered) else None

    def is_vouched(self, name: str) -> bool:
        """Whether no model can have chosen this variable's value."""
        held = self.snapshot.variables.get(name)
        return name in HOST_VARIABLES or (held is not None and held.locker in ("host", "code"))

    @property
    def title(self) -> str | None:
        title = self.variables().get("title")
        return excerpt(as_text(title), 200) if title else None

    def returns(self) -> dict[str, Any] | None:
        if self.snapshot.returns is None:
            return None
        values = self.variables()
        return {name: values[name] for name in self.snapshot.returns}

    def output(self) -> Any:
        event = self.log.get(self.snapshot.output or 0)
        return event.output if isinstance(event, Produced) else None

    def attributes(self) -> dict[str, str]:
        event = self.log.get(self.snapshot.attributes or 0)
        return event.attributes if isinstance(event, AttributesSet) else {}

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
        snapshot.output = snapshot.unchecked_answer = None
        self.resume()

    def arrive(self, event: Triggered, lockers: dict[str, Locker | None]) -> None:
        """Records an arrival and seeds those of its variables that `lockers` names."""
        seq = self.record(event)
        self.snapshot.trigger = event.trigger
        self.snapshot.variables |= {name: Variable(seq, by) for name, by in lockers.items()}
        if event.payload is not None:
            self.snapshot.firings = [*self.snapshot.firings, seq][-KEPT_FIRINGS:]

    def add_payloads(self, payloads: list[dict[str, Any]]) -> None:
        """Those of a batch's earlier firings, ahead of its arrival."""
        self.snapshot.firings += [self.record(Batched(payload)) for payload in payloads]

    def set_variables(self, values: dict[str, Any], lockers: dict[str, Locker]) -> None:
        seq = self.record(VariablesSet(values))
        for name in values:
            self.snapshot.variables[name] = Variable(seq, lockers.get(name), self.snapshot.state)

    def keep(self, content: bytes) -> File:
        digest = hashlib.sha256(content).hexdigest()
        self.changes.contents[digest] = content
        return File(digest, len(content))

    def write_file(self, path: str, content: bytes) -> None:
        self.snapshot.files[path] = self.keep(content)
        self.record(FileChanged(path, len(content)))

    def remove_file(self, path: str) -> None:
        del self.snapshot.files[path]
        self.record(FileChanged(path, None))

    def park(self, park: Park) -> None:
        self.snapshot.status, self.snapshot.park = park.status, park

    def ask(self, question: Question) -> None:
        """Opens a decision, orders its links to be sent, and parks on it."""
        id = derived_id("dec", self.id, self.incarnation, str(self.snapshot.seq))
        question.starters = self.snapshot.starters
        if is_trial(self.snapshot.version):
            # In the title, which every channel shows: what follows an approval is real.
            question.title = f"Trial of a draft: {question.title}"
        decision = Decision(id, self.id, self.environment, self.now, question)
        self.changes.decisions.append(decision)
        self.changes.letters += opening_notices(decision)
        self.record(DecisionOpened(id, question.state, question.approvers, question.kind))
        status = Status.ESCALATED if question.kind == "escalation" else Status.AWAITING_DECISION
        self.park(Park(self.now, decision=id, status=status))

    def take_answer(self, answer: Answer) -> list[dict[str, Any]]:
        """Returns the votes as a workflow sees them."""
        votes = [vote.as_json() for vote in answer.votes]
        self.resume()
        self.record(Decided(answer.decision, answer.choice, votes, answer.expired))
        return votes

    def resume(self) -> None:
        self.snapshot.status, self.snapshot.park = Status.RUNNING, None

    def finish(self, status: Status, error: Failure | None = None) -> None:
        snapshot = self.snapshot
        snapshot.status, snapshot.error, snapshot.park = status, error, None
        snapshot.crew = {}
        self.record(Finished(snapshot.turn, status, error))


def spoken(event: Event) -> str:
    """What an event adds to the reply."""
    if isinstance(event, Said):
        return event.text
    if isinstance(event, Produced):
        return event.output if isinstance(event.output, str) else ""
    return (event.message or "") if isinstance(event, ToolAnswered) else ""
