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
from hookline_gateway.api.access import (
    Current,
    IdempotencyKey,
    TheGateway,
    Who,
    api_router,
    needs,
)
from hookline_gateway.api.deliveries import Moment, selection
from hookline_gateway.gateway import Gateway
from hookline_gateway.sources import intake
from hookline_gateway.web.problems import problem, status_of

router = api_router("deliveries")

# Where the last page ended, when the first one began, and the key of the whole range.
_CURSOR = re.compile(r"([0-9]{1,15})\.([a-z0-9_]+)\.([0-9]{1,15})\.(key_[0-9a-f]{32})")


class Rehearsable(views.Body):
    dry_run: bool = False
    """Shows what the routes would do now, and changes nothing."""
    rejected_only: bool = False
    """Leaves out the workflows that it has fired, and fires the others only once."""


class Range(Rehearsable):
    deployment: str | None = None
    outcome: Outcome | None = None
    event: str | None = None
    sender_id: str | None = None
    since: Moment | None = None
    until: Moment | None = None
    include_replays: bool = False
    """Whether deliveries that are themselves replays count."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 50
    cursor: str | None = None


@router.post("/deliveries/{id}/replay", response_model=views.Receipt | views.Replay)
@needs("operator")
async def replay_delivery(
    id: str,
    body: Rehearsable,
    gateway: TheGateway,
    version: Current,
    who: Who,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> views.Receipt | views.Replay | Response:
    """Routes it again as a new delivery, so that its workflows run again."""
    original, request = await gateway.store.deliveries.get(version.environment, id)
    key = derived_id("key", idempotency_key) if idempotency_key else None
    replay = Replaying.of(original, key, rejected_only=body.rejected_only)
    if body.dry_run:
        return await _rehearse(gateway, version, original, request, replay)
    receipt, fault = await _replay(gateway, version, original, request, replay, who)
    answer = _receipt(receipt)
    causes = "; ".join(f"{each.workflow}: {each.reason}" for each in answer.rejected)
    # The statuses of a hook.
    is_own = not (receipt.sessions or _is_from_provider(version, original))
    if fault and (is_own or status_of(fault) == 400):
        return problem(status_of(fault), str(fault), **answer.model_dump())
    if causes and is_own:
        return problem(422, causes, **answer.model_dump())
    if receipt.is_repeat:
        response.headers["idempotent-replayed"] = "true"
    return answer


@router.post("/deliveries/replay")
@needs("operator")
async def replay_deliveries(
    body: Range,
    gateway: TheGateway,
    version: Current,
    who: Who,
    idempotency_key: IdempotencyKey = None,
) -> views.Page[views.Replay]:
    """One page of a range, oldest first. What arrives after the first page is not part of it."""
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
    gateway: Gateway, version: Version, original: Delivery, key: str, how: Rehearsable, who: Who
) -> views.Replay:
    replay, view = Replaying.of(original, key, rejected_only=how.rejected_only), _view(original)
    try:
        _, request = await gateway.store.deliveries.get(version.environment, original.id)
        if how.dry_run:
            return await _rehearse(gateway, version, original, request, replay)
        receipt, fault = await _replay(gateway, version, original, request, replay, who)
    except (Conflict, NotFound) as refusal:
        view.refused = str(refusal)
    else:
        view.receipt, view.is_repeat = _receipt(receipt), receipt.is_repeat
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


async def _rehearse(
    gateway: Gateway, version: Version, original: Delivery, request: Request, replay: Replaying
) -> views.Replay:
    routed, _ = await intake.route(version, _deployment_of(version, original), request, replay)
    routed.verdicts = [replace(verdict, session=None) for verdict in routed.verdicts]
    view = _view(original)
    view.now = _routing(routed)
    if earlier := await _earlier(gateway, replay):
        view.receipt, view.is_repeat = _receipt(earlier), True
    return view


async def _earlier(gateway: Gateway, replay: Replaying) -> Receipt | None:
    """Only for a truthful answer. It is admission that keeps a replay from firing twice."""
    receipt = await gateway.store.deliveries.receipt(replay.id) if replay.id else None
    return receipt and replace(receipt, is_repeat=True)


def _deployment_of(version: Version, original: Delivery) -> str:
    if (name := original.deployment or "") not in version.deployments:
        raise Conflict(f"the deployment {name} is no longer published")
    # A sender wrote a webhook's body, so it must never be read as, say, a completion.
    if (kind := version.deployments[name].source.type) != original.source:
        raise Conflict(
            f"this came from a {original.source} source, but {name} now has a {kind} one"
        )
    return name


def _is_from_provider(version: Version, original: Delivery) -> bool:
    return version.deployments[_deployment_of(version, original)].source.is_provider


def _view(original: Delivery) -> views.Replay:
    return views.Replay(
        replay_of=original.id, received_at=original.received_at, then=_routing(original)
    )


def _routing(delivery: Delivery) -> views.Routing:
    routes = [views.Verdict.model_validate(verdict) for verdict in delivery.verdicts]
    return views.Routing(
        version=delivery.version, outcome=delivery.outcome, note=delivery.note, routes=routes
    )


def _receipt(receipt: Receipt) -> views.Receipt:
    rejected = [views.Rejection.model_validate(verdict) for verdict in receipt.rejections]
    return views.Receipt(delivery=receipt.delivery, sessions=receipt.sessions, rejected=rejected)
