"""Listing and answering decisions."""

from collections.abc import Sequence
from contextlib import suppress

from hookline.core import clock
from hookline.core.access import Principal, covers
from hookline.core.decisions import Decision, DecisionStatus, Vote, is_among
from hookline.core.errors import Forbidden, NotFound
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, may_see, needs
from hookline_gateway.api.parameters import Current, Paging, TheGateway, Who
from hookline_gateway.gateway import Gateway

router = api_router("decisions")


class VoteRequest(views.Body):
    choice: str
    comment: str | None = None
    override: bool | None = None
    """An admin decides alone, on the record. By default so does one who is no approver."""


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
    """Decisions, newest first. Those of a `session` include its descendants'."""
    if session is not None:
        with suppress(NotFound):
            session = (await gateway.store.sessions.get(version.environment, session)).session.id
    decisions, cursor = await gateway.store.decisions.page(
        version.environment, window, session=session, owner=who.confined_to, status=status
    )
    return views.Page(items=await _views(gateway, decisions), next=cursor)


@router.get("/decisions/{id}")
@needs("viewer", "caller")
async def get_decision(id: str, gateway: TheGateway, _: Current, who: Who) -> views.Decision:
    """A decision, with its votes and notices."""
    return (await _views(gateway, [await find_decision(gateway, who, id)]))[0]


@router.post("/decisions/{id}")
@needs("viewer", "caller")
async def decide(
    id: str, body: VoteRequest, gateway: TheGateway, _: Current, who: Who
) -> views.Decision:
    """Votes as the key's owner, who must be an approver, or an operator if none is named.

    403 if the rules refuse the vote, and 409 once the decision is closed.
    """
    asked, is_admin = await find_decision(gateway, who, id), who.role == "admin"
    if not (asked.approvers or covers(who.role, "operator")):
        raise Forbidden("where no approver is named, this needs the role operator")
    if body.override and not is_admin:
        raise Forbidden("only an admin may override")
    is_named = asked.asks(who.name) or is_among(who.name, asked.policy.escalate_to)
    is_outsider = is_admin and not (is_named or asked.bars(who.name))
    vote = Vote(who.name, body.choice, (body.comment or "").strip() or None, clock.now(), "api")
    vote.override = is_outsider if body.override is None else body.override
    vote.signed_in = who.via == "sign_in"
    return (await _views(gateway, [await gateway.store.decisions.vote(asked, vote, who)]))[0]


async def find_decision(gateway: Gateway, who: Principal, id: str) -> Decision:
    decision = await gateway.store.decisions.get(id, who.environment)
    if is_among(who.name, decision.approvers) or await may_see(gateway, who, decision.session):
        return decision
    raise NotFound(f"there is no decision {id}")


async def _views(gateway: Gateway, decisions: Sequence[Decision]) -> list[views.Decision]:
    notices: dict[str | None, list[views.Notice]] = {}
    for letter in await gateway.store.outbox.of_sessions([each.session for each in decisions]):
        if letter.kind == "notice":
            notice = views.Notice.of(letter)
            notices.setdefault(notice.decision, []).append(notice)
    return [views.Decision.of(each, notices.get(each.id, ())) for each in decisions]
