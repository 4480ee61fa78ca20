"""Trying a draft: sessions and evaluations on a snapshot of it, and what it can be granted."""

import msgspec

from hookline.core.actions import Exchange
from hookline.core.events import Called, Said
from hookline.store.access.audit import Entry
from hookline.store.sql.pages import Window
from hookline_deployments.drafts.guard_hints import Hints, Use, hints_for
from hookline_gateway.api import evaluations, sessions, tools, views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import IdempotencyKey, Slice, Slicing, TheGateway, Who
from hookline_gateway.gateway import Gateway

RECENT_SESSIONS = 20
RECENT_CALLS = 50

router = api_router("draft")


@router.post("/draft/workflows/{slug}/sessions", status_code=201)
@needs("author")
async def start_trial(
    env: str,
    slug: str,
    body: sessions.MessageRequest,
    gateway: TheGateway,
    who: Who,
    idempotency_key: IdempotencyKey = None,
) -> views.Session:
    """Starts a real session on a snapshot of the draft. No deployment reaches or hears of it."""
    version = await gateway.drafts.snapshot(env, [slug])
    slug = version.slug_for(slug)
    delivery = body.call(version, who, idempotency_key).start(version, slug)
    details = {"workflow": slug, "version": version.id}
    await gateway.store.audit.note_ahead(
        Entry(env, who, "tried", delivery.firings[0].session, details)
    )
    return await sessions.fire(gateway, delivery)


@router.post("/draft/evaluations", status_code=201)
@needs("author")
async def evaluate_draft(
    env: str, body: evaluations.EvaluationRequest, gateway: TheGateway, who: Who
) -> evaluations.WholeEvaluation:
    """Queues a run of the draft's cases."""
    needed = body.workflows if body.workflows and not body.deployments else None
    version = await gateway.drafts.snapshot(env, needed)
    return await evaluations.start_evaluation(body, gateway, version, who)


@router.get("/draft/tools")
@needs("author")
async def list_draft_tools(env: str, part: Slicing, gateway: TheGateway) -> tools.ToolPage:
    """As `/tools`, for the draft."""
    return await tools.list_tools(part, gateway, (await gateway.drafts.get(env)).version)


@router.get("/draft/workflows/{slug}/guards")
@needs("author")
async def suggest_guards(
    env: str, slug: str, tool: str, part: Slicing, gateway: TheGateway
) -> views.Page[Hints]:
    """Guards for each argument of a `tool`, from its schema and the workflow's recent sessions."""
    version = (await gateway.drafts.get(env)).version
    known = (await tools.list_tools(Slice(), gateway, version)).items
    schema = next((each.parameters for each in known if each.name == tool), {})
    uses = await _recent_uses(gateway, env, version.slug_for(slug), tool)
    return part.of(hints_for(tool, schema, uses))


async def _recent_uses(gateway: Gateway, environment: str, slug: str, tool: str) -> list[Use]:
    store, uses = gateway.store.sessions, list[Use]()
    records, _ = await store.page(environment, Window(RECENT_SESSIONS), (), workflow=slug)
    for session in (record.session for record in records):
        since = max(session.snapshot.seq - 200, 0)
        for event in reversed((await store.events(session.id, after=since, limit=200)).values()):
            if isinstance(event, Called) and event.tool == tool and event.exchange:
                kept = await store.content(session.id, event.exchange)
                arguments = [msgspec.json.decode(kept, type=Exchange).arguments]
            else:
                calls = event.calls if isinstance(event, Said) else ()
                arguments = [call.args for call in reversed(calls) if call.name == tool]
            uses += (Use(each, session.variables()) for each in arguments)
            if len(uses) >= RECENT_CALLS:
                return uses
    return uses
