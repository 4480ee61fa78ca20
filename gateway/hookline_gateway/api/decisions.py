"""Listing and answering decisions."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import asdict

from hookline.core import clock
from hookline.core.access import covers
from hookline.core.decisions import Decision, DecisionStatus, Vote
from hookline.core.errors import Forbidden, NotFound
from hookline.core.letters import Notice
from hookline_gateway.api import views
from hookline_gateway.api.access import (
    Current,
    Paging,
    TheGateway,
    Who,
    api_router,
    may_see,
    needs,
)
from hookline_gateway.gateway import Gateway

router = api_router("decisions")


class Answer(views.Body):
    choice: str
    comment: str | None = None


@router.get("/decisions")
@needs("viewer", "caller")
async def list_decisions(
    gateway: TheGateway,
    version: Current,
    who: Who,
    window: Paging,
    session: str | None = None,
    status: DecisionStatus | None = None,
) -> views.Page[views.Decision]:
    """Newest first. A caller must name one of its sessions."""
    if who.confined_to and not (session and await may_see(gateway, who, session)):
        return views.Page(items=[], next=None)
    if session is not None:
        with suppress(NotFound):
            session = (await gateway.store.sessions.get(version.environment, session)).session.id
    decisions, cursor = await gateway.store.decisions.page(
        version.environment, window, session=session, status=status
    )
    return views.Page(items=await _views(gateway, decisions), next=cursor)


@router.get("/decisions/{id}")
@needs("viewer", "caller")
async def get_decision(id: str, gateway: TheGateway, version: Current, who: Who) -> views.Decision:
    decision = await gateway.store.decisions.get(id, version.environment)
    if not await may_see(gateway, who, decision.session):
        raise NotFound(f"there is no decision {id}")
    return (await _views(gateway, [decision]))[0]


@router.post("/decisions/{id}")
@needs("viewer", "caller")
async def decide(
    id: str, body: Answer, gateway: TheGateway, version: Current, who: Who
) -> views.Decision:
    """The first answer wins. An admin's key may answer for the approvers, which is recorded."""
    decisions = gateway.store.decisions
    asked = await decisions.get(id, version.environment)
    if not covers(who.role, "operator") and who.name not in asked.question.approvers:
        raise Forbidden("below the role operator, only a named approver may answer")
    vote = Vote(who.name, body.choice, (body.comment or "").strip() or None, clock.now(), "api")
    decision = await decisions.vote(asked, vote, admin=who.role == "admin")
    return (await _views(gateway, [decision]))[0]


async def _views(gateway: Gateway, decisions: Sequence[Decision]) -> list[views.Decision]:
    notices: dict[str, list[views.Notice]] = {}
    for letter in await gateway.store.outbox.of_sessions([each.session for each in decisions]):
        if isinstance(order := letter.message, Notice):
            notice = views.Notice.model_validate(letter._asdict() | asdict(order))
            notices.setdefault(order.decision, []).append(notice)
    return [
        views.Decision.model_validate(
            asdict(decision)
            | asdict(decision.question)
            | {"evidence": [file.path for file in decision.question.evidence]}
            | {"notices": notices.get(decision.id, [])}
        )
        for decision in decisions
    ]
