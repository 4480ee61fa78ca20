"""A decision is a question to people, under rules that are fixed when it opens."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct, field, structs

from hookline.core import clock
from hookline.core.actions import ToolUse
from hookline.core.events import DecisionKind
from hookline.core.records import Record

MAX_BRIEF = 20_000
MAX_COMMENT = 10_000
MAX_APPROVERS = 50

DecisionStatus = Literal["open", "decided", "expired", "cancelled"]
Via = Literal["link", "api", "slack", "telegram"]
Audience = Literal["mail", "direct", "room", "system"]
"""Whom a channel's message reaches: one person, everyone in a room, or a program."""


def identity(person: str) -> bytes:
    """Only ASCII letters lose their case: Unicode's rules would make two addresses one."""
    return person.encode().lower()


def is_among(person: str, people: Iterable[str]) -> bool:
    return identity(person) in map(identity, people)


def distinct(people: Iterable[str]) -> list[str]:
    first: dict[bytes, str] = {}
    for person in people:
        first.setdefault(identity(person), person)
    return list(first.values())


class Choice(Struct):
    id: str
    type: str
    description: str
    title: str | None = None
    label: str | None = None
    """For its button, in place of the word for its type."""

    @property
    def refuses(self) -> bool:
        return self.type in ("reject", "refine")


class Evidence(Struct):
    """A workspace file as it was when the decision opened."""

    path: str
    digest: str | None
    """None when there was no such file."""
    size: int = 0


class Policy(Record):
    """Its times count from the decision's opening."""

    channels: dict[str, Audience] = {}
    quorum: int = 1
    sign_in: bool = False
    self_approval: bool = False
    link_lifetime: int = 7 * clock.DAY
    reminders: list[int] = []
    escalate_after: int | None = None
    escalate_to: list[str] = []
    expire_after: int | None = None
    expire_to: str | None = None


class Consent(Struct):
    """A yes that a call needs. Its text and its people are still templates."""

    title: str
    instructions: str
    approvers: list[str]
    policy: Policy


class Question(Record):
    kind: DecisionKind
    workflow: str
    version: str
    state: str
    title: str
    subject: str | None
    """The session's own title."""
    brief: str
    approvers: list[str]
    choices: list[Choice]
    evidence: list[Evidence] = []
    policy: Policy = field(default_factory=Policy)
    starters: list[str] = []
    """The people who started the session."""
    call: ToolUse | None = None
    """The one that waits for a yes."""
    withheld: list[str] = []
    """The channels that may not carry its text, for the personal values in it."""
    untrusted: list[str] = []
    """The channels that may not have every personal value, and so get no comments or starters."""
    workflow_title: str | None = None


class Vote(Struct):
    by: str
    choice: str
    comment: str | None
    at: int
    via: Via
    override: bool = False
    """An admin's, which decides whatever the rules say."""
    signed_in: bool = False

    def as_json(self) -> dict[str, Any]:
        return structs.asdict(self) | {"at": clock.rfc3339(self.at)}


class Decision(Struct):
    id: str
    session: str
    environment: str
    created_at: int
    question: Question
    status: DecisionStatus = "open"
    votes: list[Vote] = []
    age: int = 0
    """The age up to which its reminders and its escalation have been carried out."""
    closed_at: int | None = None

    @property
    def policy(self) -> Policy:
        return self.question.policy

    @property
    def is_escalated(self) -> bool:
        return self.policy.escalate_after is not None and self.policy.escalate_after <= self.age

    @property
    def approvers(self) -> list[str]:
        """With none, anybody who can reach the decision may answer."""
        named = self.question.approvers
        return distinct([*named, *self.policy.escalate_to]) if self.is_escalated else named

    @property
    def expires_at(self) -> int | None:
        return self.policy.expire_after and self.created_at + self.policy.expire_after

    @property
    def outcome(self) -> Choice | None:
        if self.status == "decided":
            return self.choice(self.votes[-1].choice)
        return self.choice(self.policy.expire_to) if self.status == "expired" else None

    def choice(self, id: str | None) -> Choice | None:
        return next((choice for choice in self.question.choices if choice.id == id), None)

    def asks(self, person: str) -> bool:
        return not self.approvers or is_among(person, self.approvers)

    def bars(self, person: str) -> bool:
        return not self.policy.self_approval and is_among(person, self.question.starters)

    def has_vote_of(self, person: str) -> bool:
        return is_among(person, (vote.by for vote in self.votes))
