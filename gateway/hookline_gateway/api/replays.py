"""Routing stored deliveries again, on the current version."""

import re
from typing import Annotated

from fastapi import Response
from msgspec.structs import replace
from pydantic import Field

from hookline.core import clock
from hookline.core.deliveries import Delivery, Outcome, Receipt, Request
from hookline.core.errors import Conflict, Invalid, NotFound
from hookline.core.ids import derived_id, random_id
from hookline.store.access.audit import Entry
from hookline.store.deliveries.log import Selection
from hookline_deployments.routing.routes import Replaying
from hookline_deployments.versions.version import Version
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.deliveries import Verdict, selection
from hookline_gateway.api.parameters import (
    MAX_LIMIT,
    Current,
    IdempotencyKey,
    TheGateway,
    Who,
)
from hookline_gateway.gateway import Gateway
from hookline_gateway.sources import intake, receipts

router = api_router("deliveries")

# Where the last page ended, when the first one began, and the key of the whole range.
_CURSOR = re.compile(r"([0-9]{1,15})\.([a-z0-9_]+)\.([0-9]{1,15})\.(key_[0-9a-f]{32})")


class Rejection(views.View):
    workflow: str
    reason: str


class HookReceipt(views.View):
    delivery: str
    sessions: list[str]
    rejected: list[Rejection]
    """The routes that wanted it, but could not fire."""


class Routing(views.View):
    """What the routes of one version make of a delivery."""

    version: str
    outcome: Outcome
    note: str | None
    routes: list[Verdict]


class Replay(views.View):
    replay_of: str
    received_at: views.Instant
    """The original's."""
    then: Routing
    """When it first came."""
    now: Routing | None = None
    """In a dry run. Its verdicts name no session."""
    receipt: HookReceipt | None = None
    """The new delivery's. In a dry run, only that of an earlier replay with this key."""
    repeat: bool = False
    """Whether it was replayed with this key before, so that nothing new starts."""
    refused: str | None = None
    """Why it was not replayed, or why no route saw it."""


class ReplayRequest(views.Body):
    dry_run: bool = False
    """Shows what the routes would do now, and changes nothing."""
    rejected_only: bool = False
    """Leaves out the workflows that it has fired, and fires the others only once. A range takes
    only the deliveries of which a route was rejected."""


class RangeReplayRequest(ReplayRequest):
    deployment: str | None = None
    outcome: Outcome | None = None
    event: str | None = None
    sender_id: str | None = None
    since: views.Moment | None = None
    until: views.Moment | None = None
    include_replays: bool = False
    """Whether deliveries that are themselves replays count."""
    limit: Annotated[int, Field(ge=1, le=MAX_LIMIT)] = 50
    cursor: str | None = None
    """The `next` of the page before."""


@router.post("/deliveries/{id}/replay", response_model=HookReceipt | Replay)
@needs("operator")
async def replay_delivery(
    id: str,
    body: ReplayRequest,
    gateway: TheGateway,
    version: Current,
    who: Who,
    idempotency_key: IdempotencyKey = None,
) -> Replay | Response:
    """Routes it again on the current version, as a new delivery, and answers as a hook does.

    409 if its deployment is gone. A dry run answers with a `Replay`.
    """
    original, request = await gateway.store.deliveries.get(version.environment, id)
    key = derived_id("key", idempotency_key) if idempotency_key else None
    replay = Replaying.of(original, key, rejected_only=body.rejected_only)
    if body.dry_run:
        return await _dry_run(gateway, version, original, request, replay)
    taken = await _replay(gateway, version, original, request, replay, who)
    is_provider = not taken.receipt.sessions and _is_from_provider(version, original)
    return receipts.answer(taken, is_provider=is_provider)


@router.post("/deliveries/replay")
@needs("operator")
async def replay_deliveries(
    body: RangeReplayRequest,
    gateway: TheGateway,
    version: Current,
    who: Who,
    idempotency_key: IdempotencyKey = None,
) -> views.Page[Replay]:
    """Replays one page of a range, oldest first. What arrives after the first page is left out."""
    selected = await selection(*(getattr(body, name) for name in Selection._fields))
    if selected == Selection():
        raise Invalid(f"a range needs at least one of: {', '.join(Selection._fields)}")
    # A range without a key gets one too, by which it knows its own replays whatever the clocks say.
    key = derived_id("key", idempotency_key) if idempotency_key else random_id("key")
    after, began = None, clock.now()
    if body.cursor is not None:
        if not (match := _CURSOR.fullmatch(body.cursor)):
            raise Invalid("the cursor is not one that a replay gave out")
        after, began, key = (int(match[1]), match[2]), int(match[3]), match[4]
    until = began if selected.until is None else min(selected.until, began)
    found = await gateway.store.deliveries.to_replay(
        version.environment,
        selected._replace(until=until),
        after,
        body.limit + 1,
        replays_but_for=key if body.include_replays else None,
    )
    page = found[: body.limit]
    # One after another, so that they keep their order and one body is in memory at a time.
    items = [
        await _one_of_many(gateway, version, each, key, body, who)
        for each in page
        if each.outcome == "rejected" or each.receipt.rejections or not body.rejected_only
    ]
    cursor = f"{page[-1].received_at}.{page[-1].id}.{began}.{key}" if found[body.limit :] else None
    return views.Page(items=items, next=cursor)


async def _one_of_many(
    gateway: Gateway, version: Version, original: Delivery, key: str, how: ReplayRequest, who: Who
) -> Replay:
    replay, view = Replaying.of(original, key, rejected_only=how.rejected_only), _view(original)
    try:
        _, request = await gateway.store.deliveries.get(version.environment, original.id)
        if how.dry_run:
            return await _dry_run(gateway, version, original, request, replay)
        receipt, fault = await _replay(gateway, version, original, request, replay, who)
    except (Conflict, NotFound) as refusal:
        view.refused = str(refusal)
    else:
        view.receipt, view.repeat = _receipt(receipt), receipt.is_repeat
        view.refused = str(fault) if fault else None
    return view


async def _replay(
    gateway: Gateway,
    version: Version,
    original: Delivery,
    request: Request,
    replay: Replaying,
    who: Who,
) -> intake.Taken:
    if earlier := await _earlier(gateway, replay):
        return intake.Taken(earlier, None)
    name = _deployment_of(version, original)
    details = {"deployment": name, "version": version.id}
    entry = Entry(version.environment, who, "replayed", original.id, details)
    await gateway.store.audit.note_ahead(entry)
    return await intake.take_in(gateway, version, name, request, replay=replay)


async def _dry_run(
    gateway: Gateway, version: Version, original: Delivery, request: Request, replay: Replaying
) -> Replay:
    routed, _ = await intake.route(version, _deployment_of(version, original), request, replay)
    routed.verdicts = [replace(verdict, session=None) for verdict in routed.verdicts]
    view = _view(original)
    view.now = _routing(routed)
    if earlier := await _earlier(gateway, replay):
        view.receipt, view.repeat = _receipt(earlier), True
    return view


async def _earlier(gateway: Gateway, replay: Replaying) -> Receipt | None:
    """Only for a truthful answer. It is admission that keeps a replay from firing twice."""
    receipt = await gateway.store.deliveries.receipt(replay.id) if replay.id else None
    return receipt and replace(receipt, is_repeat=True)


def _deployment_of(version: Version, original: Delivery) -> str:
    if (name := original.deployment or "") not in version.deployments:
        raise Conflict(f"the deployment {name} is no longer published")
    # A sender wrote a webhook's body, so it must never be read as, say, a completion.
    if (kind := version.deployments[name].source.type) != original.source_type:
        raise Conflict(
            f"this came from a {original.source_type} source, but {name} now has a {kind} one"
        )
    return name


def _is_from_provider(version: Version, original: Delivery) -> bool:
    return version.deployments[_deployment_of(version, original)].source.is_provider


def _view(original: Delivery) -> Replay:
    return Replay(replay_of=original.id, received_at=original.received_at, then=_routing(original))


def _routing(delivery: Delivery) -> Routing:
    routes = [Verdict.model_validate(verdict) for verdict in delivery.verdicts]
    return Routing(
        version=delivery.version, outcome=delivery.outcome, note=delivery.note, routes=routes
    )


def _receipt(receipt: Receipt) -> HookReceipt:
    return HookReceipt.model_validate(receipts.as_json(receipt))
