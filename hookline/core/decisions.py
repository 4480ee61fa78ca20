"""A decision is a question to people. Every way of answering one passes through `cast`."""

from typing import Any, Literal

from msgspec import Struct, structs

from hookline.core.clock import rfc3339
from hookline.core.errors import Conflict, Invalid, Unauthorized
from hookline.core.events import DecisionKind

MAX_BRIEF = 20_000
MAX_COMMENT = 10_000

DecisionStatus = Literal["open", "decided", "expired", "cancelled"]


class Choice(Struct):
    id: str
    type: str
    description: str
    title: str | None = None


class Evidence(Struct):
    """A workspace file as it was when the decision opened."""

    path: str
    digest: str | None
    """None when there was no such file."""
    size: int = 0


class Question(Struct):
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


class Vote(Struct):
    by: str
    choice: str
    comment: str | None
    at: int
    via: Literal["link", "api"]
    override: bool = False
    """Cast with an admin's key, in place of the named approvers."""

    def as_json(self) -> dict[str, Any]:
        return structs.asdict(self) | {"at": rfc3339(self.at)}


class Decision(Struct):
    id: str
    session: str
    environment: str
    created_at: int
    question: Question
    status: DecisionStatus = "open"
    votes: list[Vote] = []


class AlreadyClosed(Conflict):
    def __init__(self, decision: Decision) -> None:
        self.decision = decision
        if decision.status == "decided":
            vote = decision.votes[-1]
            super().__init__(f"{vote.by} has already decided this, and chose {vote.choice}")
        else:
            super().__init__(f"this decision is {decision.status}")


def cast(decision: Decision, vote: Vote, *, admin: bool = False) -> Decision:
    """The decision after `vote`. The first answer wins."""
    question = decision.question
    if decision.status != "open":
        raise AlreadyClosed(decision)
    choices = [choice.id for choice in question.choices]
    if vote.choice not in choices:
        raise Invalid(f"that is not a choice here. Choose one of: {', '.join(choices)}")
    if len(vote.comment or "") > MAX_COMMENT:
        raise Invalid(f"the comment is longer than {MAX_COMMENT:,} characters")
    if question.approvers and vote.by not in question.approvers:
        if not admin:
            raise Unauthorized(f"{vote.by} is not an approver of this decision")
        vote = structs.replace(vote, override=True)
    return structs.replace(decision, status="decided", votes=[*decision.votes, vote])
