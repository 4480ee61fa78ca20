"""What the API's shapes are made of, and those that several routes answer with."""

from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec.structs import asdict
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema

from hookline.core import clock, decisions, letters
from hookline.core.decisions import DecisionStatus, Via
from hookline.core.deliveries import Firing
from hookline.core.events import DecisionKind
from hookline.core.snapshots import Status
from hookline.definitions.reading.descriptions import describe_fields
from hookline.store.outbox.letters import Letter, OutboxStatus
from hookline.store.sessions.sessions import SessionRecord
from hookline_gateway.decisions.wording import label

Item = TypeVar("Item")
Instant = Annotated[
    int, PlainSerializer(clock.rfc3339), WithJsonSchema({"type": "string", "format": "date-time"})
]
Moment = Annotated[AwareDatetime, Field(strict=False)]
"""An instant that a request gives."""


class View(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        json_schema_extra=describe_fields,
        json_schema_serialization_defaults_required=True,
    )


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, json_schema_extra=describe_fields)


class Page(View, Generic[Item]):
    items: Sequence[Item]
    next: str | None = Field(description="The `cursor` for the next page.")


class Failure(View):
    code: str
    reason: str


class Usage(View):
    input_tokens: int
    output_tokens: int
    cost: float
    """In USD. Like the tokens, it includes the session's children."""


class Session(View):
    id: str
    workflow: str
    version: str
    """The one that its latest turn runs on."""
    key: str | None
    """What firings reach it by, if anything."""
    parent: str | None
    started_by: str
    turn: int
    """Counted from 1. It is 0 until the first begins."""
    status: Status
    state: str | None
    variables: dict[str, Any]
    attributes: dict[str, str]
    returns: dict[str, Any] | None
    """Null until a turn completes."""
    reply: str
    """The last that it said, or empty."""
    output: Any = None
    """A pipeline's or a script's result, and otherwise null."""
    error: Failure | None
    usage: Usage
    """Over all its turns."""
    created_at: Instant
    updated_at: Instant

    @classmethod
    def of(cls, record: SessionRecord) -> "Session":
        session, snapshot = record.session, record.session.snapshot
        return cls.model_validate(
            record._asdict()
            | {
                name: getattr(snapshot, name)
                for name in ("version", "turn", "state", "error", "usage")
            }
            | {"id": session.id, "workflow": session.workflow, "key": session.key}
            | {"reply": session.reply(), "attributes": session.attributes()}
            | {"variables": session.variables(), "returns": session.returns()}
            | {"output": session.output()}
        )

    @classmethod
    def expected(cls, firing: Firing) -> "Session":
        """As much as is known of a session whose firing is on the stream, or held."""
        return cls(
            id=firing.session, workflow=firing.workflow, version=firing.version, key=firing.key,
            parent=None, started_by=firing.started_by, turn=0, status=Status.QUEUED, state=None,
            variables={}, attributes={}, returns=None, reply="", error=None,
            usage=Usage(input_tokens=0, output_tokens=0, cost=0),
            created_at=firing.at, updated_at=firing.at,
        )  # fmt: skip


class Choice(View):
    id: str
    type: str
    label: str
    """For its button."""
    description: str


class Vote(View):
    by: str
    choice: str
    comment: str | None
    at: Instant
    via: Via
    override: bool
    """Whether an admin decided alone."""
    signed_in: bool
    """Whether the voter had proved their address through OIDC."""


class Notice(View):
    id: str
    session: str
    decision: str | None = None
    about: Literal["asked", "reminded", "escalated", "closed", "message", "result", "reply"]
    channel: str | None
    """Null for the terminal. For a chat's reply, the deployment."""
    to: str | None
    """The person, or a chat's thread. Null for a room or a program."""
    status: OutboxStatus
    attempts: int
    error: str | None
    """Why the last attempt failed."""
    created_at: Instant
    """When it was ordered, or last ordered again."""

    @classmethod
    def of(cls, letter: Letter) -> "Notice":
        fields: dict[str, Any] = letter._asdict()
        match letter.message:
            case letters.Notice(decision, to, channel, about):
                fields |= {"decision": decision, "about": about, "channel": channel, "to": to}
            case letters.Memo(to=way, result=result):
                fields |= {"about": "result" if result else "message"}
                fields |= {"channel": way.channel, "to": way.person}
            case letters.Reply(deployment=deployment, thread=thread):
                fields |= {"about": "reply", "channel": deployment, "to": thread["id"]}
        return cls.model_validate(fields)


class ToolCall(View):
    tool: str
    connection: str | None
    arguments: dict[str, Any]


class Decision(View):
    id: str
    session: str
    kind: DecisionKind
    workflow: str
    """As its session has it."""
    workflow_title: str | None
    state: str
    status: DecisionStatus
    title: str
    subject: str | None
    brief: str
    evidence: list[str]
    """The paths of the files that it shows."""
    call: ToolCall | None
    """The one that a decision of the kind `tool` is about."""
    approvers: list[str]
    """With those to whom it has been escalated."""
    barred: list[str]
    """Those who started the session, and so may only refuse."""
    quorum: int
    """How many must approve."""
    sign_in: bool
    """Whether a link's holder must sign in."""
    choices: list[Choice]
    votes: list[Vote]
    choice: str | None
    """How it came out, by votes or by expiry."""
    notices: list[Notice]
    """How the sending of each stands."""
    created_at: Instant
    expires_at: Instant | None
    closed_at: Instant | None

    @classmethod
    def of(cls, decision: decisions.Decision, notices: Sequence[Notice] = ()) -> "Decision":
        question, outcome = decision.question, decision.outcome
        return cls.model_validate(
            asdict(decision)
            | asdict(question)
            | asdict(question.policy)
            | {"evidence": [file.path for file in question.evidence], "notices": notices}
            | {"approvers": decision.approvers, "expires_at": decision.expires_at}
            | {"barred": [person for person in question.starters if decision.bars(person)]}
            | {"choices": [asdict(each) | {"label": label(each)} for each in question.choices]}
            | {"choice": outcome and outcome.id}
        )
