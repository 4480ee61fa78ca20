"""Which of the things in its inbox a session takes next.

Admission, claiming and committing all ask `plan`, under the session's row lock. Since there is one
rule, a session cannot park while something that it wants is in its inbox.
"""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import Literal, NamedTuple

from hookline.core.actions import LateResult
from hookline.core.decisions import Vote
from hookline.core.deliveries import Firing
from hookline.core.events import Failure
from hookline.core.family import Report
from hookline.core.launches import Control
from hookline.core.records import Record
from hookline.core.snapshots import FINISHED, Snapshot


class Answer(Record, tag="answer"):
    decision: str
    choice: str
    votes: list[Vote]
    expired: bool = False
    """Whether the deadline chose. The votes are then those that fell short."""

    @property
    def comments(self) -> str | None:
        """Of those who chose as it came out."""
        said = (vote.comment for vote in self.votes if vote.choice == self.choice)
        return "\n\n".join(filter(None, said)) or None


class Cancel(Record, tag="cancel"):
    by: str
    failure: Failure | None = None
    """With one, the turn fails: a descendant was stopped at a cap that binds this session too."""


Item = Firing | Answer | Cancel | Control | Report | LateResult
Kind = Literal[
    "start", "start_once", "message", "message_once", "hold", "answer", "cancel", "control", "news"
]


class Envelope(NamedTuple):
    """As much of an item as planning needs, so that planning reads no payloads."""

    position: int
    kind: Kind
    subject: str
    """A firing's trigger, or an answer's decision."""
    at: int
    expires_at: int | None = None


class Act(IntEnum):
    OPEN = auto()
    RESUME = auto()
    TIME_OUT = auto()
    REPLY = auto()
    DECIDE = auto()
    CANCEL = auto()
    LEARN = auto()
    """Takes a child's report, a late result or a control, for the work that is under way."""
    NOTE = auto()
    """Takes news when no work is."""
    RETURN = auto()
    """Gives a firing that a finished child did not use back to its parent."""
    EXPIRE = auto()
    IGNORE = auto()
    DISCARD = auto()


class Input(NamedTuple):
    act: Act
    position: int | None
    """None for a timer."""
    item: Item | None = None


DROPS = (Act.NOTE, Act.RETURN, Act.EXPIRE, Act.IGNORE, Act.DISCARD)


def envelope(item: Item, position: int, now: int) -> Envelope:
    if isinstance(item, Cancel):
        return Envelope(position, "cancel", "", now)
    if isinstance(item, Control):
        return Envelope(position, "control", item.command, now)
    if isinstance(item, Answer):
        return Envelope(position, "answer", item.decision, now)
    if isinstance(item, Report | LateResult):
        return Envelope(position, "news", "", now)
    if item.hold is not None:
        return Envelope(position, "hold", item.trigger, now, now + item.hold)
    is_once = item.on_finished == "ignore"
    if item.wants_reply:
        return Envelope(position, "message_once" if is_once else "message", item.trigger, now)
    return Envelope(position, "start_once" if is_once else "start", item.trigger, now)


def plan(snapshot: Snapshot, inbox: Sequence[Envelope], now: int) -> list[Input]:
    """What the session takes now: all that is dropped, and all news or one thing that moves it."""
    drops: list[Input] = []
    news: list[Input] = []
    first: dict[Act, Input] = {}
    for entry in inbox:
        if (act := _act_on(snapshot, entry, now)) in DROPS:
            drops.append(Input(act, entry.position))
        elif act is Act.LEARN:
            news.append(Input(act, entry.position))
        elif act:
            first.setdefault(act, Input(act, entry.position))
    if Act.CANCEL in first:
        # A queued session opens its turn, so that there is a turn to cancel.
        return drops + [first[act] for act in (Act.OPEN, Act.CANCEL) if act in first]
    if news:
        # Ahead of an answer, since a write's own result outranks a person's `retry`.
        return drops + news
    for act in (Act.DECIDE, Act.REPLY, Act.RESUME, Act.OPEN):
        if act in first:
            return [*drops, first[act]]
    timer = _timer(snapshot)
    return [*drops, Input(Act.TIME_OUT, None)] if timer and timer <= now else drops


def moves(inputs: Sequence[Input]) -> bool:
    return any(taken.act not in DROPS for taken in inputs)


def next_due(snapshot: Snapshot, inbox: Sequence[Envelope]) -> int | None:
    """When time alone will next give a resting session something to do."""
    moments = (_timer(snapshot), *(entry.expires_at for entry in inbox))
    return min((moment for moment in moments if moment), default=None)


def _timer(snapshot: Snapshot) -> int | None:
    return snapshot.park.resume_at if snapshot.park else None


def _act_on(snapshot: Snapshot, entry: Envelope, now: int) -> Act | None:
    park = snapshot.park
    if entry.kind == "cancel":
        return Act.CANCEL
    if entry.kind == "news" and not (snapshot.is_working and park):
        return Act.LEARN if snapshot.step or snapshot.crew else Act.NOTE
    if entry.kind == "control":
        return Act.LEARN if snapshot.in_turn else Act.DISCARD if snapshot.turn else None
    if snapshot.is_working:
        return None
    if entry.kind == "answer":
        return Act.DECIDE if park and park.decision == entry.subject else Act.DISCARD
    if snapshot.lineage and snapshot.status in FINISHED:
        return Act.RETURN
    if park and park.wants(entry.subject):
        # Judged by when things happened, not by when a runtime gets to them.
        before_timer = park.resume_at is None or entry.at <= park.resume_at
        before_expiry = entry.expires_at is None or park.since <= entry.expires_at
        if before_timer and before_expiry:
            return Act.RESUME
    if entry.expires_at is not None:
        return Act.EXPIRE if entry.expires_at <= now else None
    if park:
        return Act.REPLY if park.decision and entry.kind in ("message", "message_once") else None
    is_once = entry.kind in ("start_once", "message_once")
    return Act.IGNORE if is_once and snapshot.turn else Act.OPEN
