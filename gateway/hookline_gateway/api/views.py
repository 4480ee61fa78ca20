"""The shapes that the API answers with."""

from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec
from msgspec.structs import asdict
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema

from hookline.core import clock, decisions, letters
from hookline.core.decisions import DecisionStatus, Via
from hookline.core.deliveries import Firing, Outcome
from hookline.core.events import DecisionKind, Event
from hookline.core.flow import GateKind
from hookline.core.snapshots import Status
from hookline.definitions.reading.descriptions import describe_fields
from hookline.store.deliveries.fates import Fate
from hookline.store.outbox.letters import Letter, OutboxStatus
from hookline.store.sessions.sessions import SessionRecord
from hookline_gateway.web.rendering import label

Item = TypeVar("Item")
Instant = Annotated[
    int, PlainSerializer(clock.rfc3339), WithJsonSchema({"type": "string", "format": "date-time"})
]


class View(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        json_schema_extra=describe_fields,
        json_schema_serialization_defaults_required=True,
    )


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, json_schema_extra=describe_fields)


class Problem(View):
    type: str
    title: str
    status: int
    detail: str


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
    key: str | None
    parent: str | None
    started_by: str
    turn: int
    status: Status
    state: str | None
    variables: dict[str, Any]
    attributes: dict[str, str]
    returns: dict[str, Any] | None
    reply: str
    output: Any = None
    error: Failure | None
    usage: Usage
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
            parent=None, started_by=firing.source, turn=0, status=Status.QUEUED, state=None,
            variables={}, attributes={}, returns=None, reply="", error=None,
            usage=Usage(input_tokens=0, output_tokens=0, cost=0),
            created_at=firing.at, updated_at=firing.at,
        )  # fmt: skip


class SessionEvent(View):
    """Its further fields depend on its type."""

    model_config = ConfigDict(extra="allow")

    seq: int
    at: Instant
    type: str

    @classmethod
    def of(cls, seq: int, event: Event) -> "SessionEvent":
        fields = msgspec.to_builtins(asdict(event))
        fields.pop("exchange", None)
        return cls(seq=seq, type=str(event.__struct_config__.tag), **fields)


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


class Call(View):
    tool: str
    connection: str | None
    arguments: dict[str, Any]


class Decision(View):
    id: str
    session: str
    kind: DecisionKind
    workflow: str
    state: str
    status: DecisionStatus
    title: str
    subject: str | None
    brief: str
    evidence: list[str]
    call: Call | None
    """The one that a decision of the kind `tool` is about."""
    approvers: list[str]
    """With those to whom it has been escalated."""
    barred: list[str]
    """Those who started the session, and so may only refuse."""
    quorum: int
    sign_in: bool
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


class Hold(View):
    control: GateKind
    key: str | None
    since: Instant
    ahead: int | None
    """How many firings come before it behind this key. Null in a list."""


class Survivor(View):
    session: str
    delivery: str


class Verdict(View):
    workflow: str
    trigger: str
    outcome: Outcome
    session: str | None
    reason: str | None


class RouteVerdict(Verdict):
    when: str | None = None
    """The route's condition, as it was then. Null in a list."""
    firing: Fate | None = None
    """What has become of the firing, when the route fired."""
    held: Hold | None = None
    merged_into: Survivor | None = None


class Delivery(View):
    id: str
    deployment: str
    source: str
    """The source's type."""
    version: str
    received_at: Instant
    outcome: Outcome
    event: str | None
    sender_id: str | None
    note: str | None
    """Why no route saw it, when none did."""
    replay_of: str | None
    repeats: int
    """How often it came again, and started nothing."""
    last_repeat_at: Instant | None
    sessions: list[str]
    routes: list[RouteVerdict]


class WholeDelivery(Delivery):
    headers: dict[str, str]
    query: dict[str, str]
    body: Any
    """As expressions saw it, or its text when it could not be read."""


class Rejection(View):
    workflow: str
    reason: str


class Receipt(View):
    delivery: str
    sessions: list[str]
    rejected: list[Rejection]


class Routing(View):
    """What the routes of one version make of a delivery."""

    version: str
    outcome: Outcome
    note: str | None
    routes: list[Verdict]


class Replay(View):
    replay_of: str
    received_at: Instant
    """The original's."""
    then: Routing
    now: Routing | None = None
    """In a dry run. Its verdicts name no session."""
    receipt: Receipt | None = None
    """The new delivery's. In a dry run, only that of an earlier replay with this key."""
    is_repeat: bool = False
    """Whether it was replayed with this key before, so that nothing new starts."""
    refused: str | None = None
    """Why it was not replayed, or why no route saw it."""


class RefusedRequest(View):
    at: Instant
    peer: str | None
    user_agent: str | None
    size: int | None
    """Its `Content-Length`."""
    header_names: list[str]


class Refusal(View):
    deployment: str
    cause: str
    count: int
    first_at: Instant
    last_at: Instant
    samples: list[RefusedRequest]
    """The latest few, newest first."""


class Published(View):
    environment: str
    version: str
    warnings: list[str] = []
