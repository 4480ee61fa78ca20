"""The record of one step's effects, from which the step can be run again without repeating them.

A step works on a copy of its session. Before it writes outside, or waits for a child or a person,
its journal is committed beside the snapshot that it started from. The rest stays in memory.
"""

from typing import Literal, TypeVar

from msgspec import field

from hookline.core.actions import Result
from hookline.core.events import Called
from hookline.core.family import Report
from hookline.core.records import Reader, Record
from hookline.core.sessions import Session
from hookline.core.snapshots import FINISHED, OpenStep
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline_runtime.effects import Delegation, ModelAnswer

LOGGED_CHARACTERS = 4000


class _Entry(Record, tag_field="type", kw_only=True):
    fingerprint: str = ""
    position: int = 0
    at: int = 0
    """When it ended, which is the time that the step sees from there on."""

    @property
    def has_acted(self) -> bool:
        return False


class Asked(_Entry, tag="model"):
    answer: ModelAnswer | None = None
    failure: tuple[str, str] | None = None
    """Its `kind`, and its message."""


class Acted(_Entry, tag="action"):
    tool: str
    shown: str = ""
    status: Literal["unsent", "unknown", "completed", "failed"] = "unsent"
    result: Result = field(default_factory=Result)
    key: str | None = None
    """Set for a write."""
    first_sent: int = 0

    @property
    def has_acted(self) -> bool:
        return self.key is not None

    def as_event(self) -> Called:
        shown, text = (excerpt(each, LOGGED_CHARACTERS) for each in (self.shown, self.result.text))
        status = "failed" if self.status == "unsent" else self.status
        return Called(self.tool, shown, status, text, self.key)


class Consulted(_Entry, tag="consent"):
    """A question to people about one call."""

    is_answered: bool = False
    refusal: str | None = None


class Delegated(_Entry, tag="child"):
    child: str
    delegation: Delegation
    report: Report | None = None
    """None while it waits for its turn to start."""

    @property
    def has_acted(self) -> bool:
        return self.report is not None

    @property
    def has_finished(self) -> bool:
        return self.report is not None and self.report.status in FINISHED


Entry = Asked | Acted | Consulted | Delegated
Kind = TypeVar("Kind", Asked, Acted, Consulted, Delegated)
_ENTRY = Reader[Entry](Entry)


class Suspended(BaseException):
    """The session has parked in the middle of a step, whose working copy is to be dropped."""


class Interrupted(BaseException):
    """This runtime is to leave the session as it was last committed."""


class Diverged(BaseException):
    """The step went another way this time, and so would forget something that it had done."""


class Journal:
    def __init__(self, session: Session, step: OpenStep, stored: list[str]) -> None:
        self._session = session
        self.step = step
        self.entries = [_ENTRY.decode(entry) for entry in stored]
        self.cursor = 0
        self._stored = len(stored)
        self._changed: set[int] = set()

    def recall(self, kind: type[Kind], fingerprint: str) -> Kind | None:
        """The next effect, if an earlier run of the step got this far."""
        for entry in self.entries[self.cursor : self.cursor + 1]:
            if isinstance(entry, kind) and entry.fingerprint == fingerprint:
                self.cursor += 1
                return entry
        self.expect_no_more()
        return None

    def expect_no_more(self) -> None:
        if any(entry.has_acted for entry in self.entries[self.cursor :]):
            raise Diverged
        self.forget(self.cursor)

    def append(self, entry: Kind, fingerprint: str) -> Kind:
        entry.fingerprint, entry.position = fingerprint, self.cursor
        self.entries.append(entry)
        self.cursor += 1
        self.touch(entry)
        return entry

    def touch(self, entry: Entry) -> None:
        self._changed.add(entry.position)

    def stage(self) -> None:
        """Makes the journal part of the session's next commit."""
        self._session.snapshot.step = self.step
        self._session.changes.journal |= {at: to_json(self.entries[at]) for at in self._changed}
        self._stored, self._changed = len(self.entries), set()

    def forget(self, start: int) -> None:
        if dropped := range(start, len(self.entries)):
            changes = self._session.changes
            changes.cleared += range(start, self._stored)
            changes.journal = {at: text for at, text in changes.journal.items() if at < start}
            self._changed.difference_update(dropped)
            self._stored = min(self._stored, start)
            del self.entries[start:]

    def abandon(self, start: int) -> None:
        """Forgets effects that no run of the step will take up. The log still shows them."""
        for entry in self.entries[start:]:
            if isinstance(entry, Acted) and entry.key:
                self._session.record(entry.as_event())
            elif isinstance(entry, Asked) and entry.answer:
                self._session.snapshot.usage += entry.answer.usage
        self.forget(start)

    def close(self) -> None:
        self.forget(0)
        self._session.snapshot.step = None
