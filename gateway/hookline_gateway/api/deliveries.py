"""The delivery log, and the requests that never got into it."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Response
from msgspec.structs import asdict
from pydantic import AwareDatetime, Field

from hookline.core import clock
from hookline.core.deliveries import Delivery, Outcome
from hookline.core.errors import NotFound, Unreadable
from hookline.store.deliveries.log import Selection
from hookline_deployments.bodies.reading import read_body
from hookline_gateway.api import views
from hookline_gateway.api.access import (
    Current,
    Paging,
    TheGateway,
    api_router,
    needs,
)
from hookline_gateway.gateway import Gateway
from hookline_gateway.shares import as_download

router = api_router("deliveries")

Moment = Annotated[AwareDatetime, Field(strict=False)]


async def selection(
    deployment: str | None = None,
    outcome: Outcome | None = None,
    event: str | None = None,
    sender_id: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> Selection:
    span = (clock.to_instant(moment) if moment else None for moment in (since, until))
    return Selection(deployment, outcome, event, sender_id, *span)


@router.get("/deliveries")
@needs("viewer")
async def list_deliveries(
    gateway: TheGateway,
    version: Current,
    window: Paging,
    selected: Annotated[Selection, Depends(selection)],
) -> views.Page[views.Delivery]:
    """Newest first. `since` and `until` both count."""
    deliveries, cursor = await gateway.store.deliveries.page(version.environment, selected, window)
    explained = await _explain(gateway, list(deliveries), counting=False)
    return views.Page(items=[views.Delivery.model_validate(e) for e in explained], next=cursor)


@router.get("/deliveries/{id}")
@needs("viewer")
async def get_delivery(id: str, gateway: TheGateway, version: Current) -> views.WholeDelivery:
    delivery, request = await gateway.store.deliveries.get(version.environment, id)
    try:
        body = read_body(request)
    except Unreadable:
        body = request.body.decode(errors="replace")
    [fields] = await _explain(gateway, [delivery], counting=True)
    # A version that this release can no longer read leaves the conditions out.
    with suppress(NotFound, KeyError):
        then = (await gateway.catalog.pinned(delivery.version)).deployments[fields["deployment"]]
        for shown, route in zip(fields["routes"], then.routes, strict=False):
            shown["when"] = route.when and route.when.source
    return views.WholeDelivery.model_validate(fields | asdict(request) | {"body": body})


@router.get(
    "/deliveries/{id}/body",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
@needs("viewer")
async def download_delivery(id: str, gateway: TheGateway, version: Current) -> Response:
    """The exact bytes."""
    delivery, request = await gateway.store.deliveries.get(version.environment, id)
    return as_download(delivery.id, request.body)


@router.get("/refusals")
@needs("viewer")
async def list_refusals(
    gateway: TheGateway, version: Current, deployment: str | None = None
) -> views.Page[views.Refusal]:
    """Failed verifications by deployment and cause, the latest first. It lags by a second."""
    found = await gateway.store.refusals.of(version.environment, deployment)
    return views.Page(items=[views.Refusal.model_validate(each) for each in found], next=None)


async def _explain(
    gateway: Gateway, deliveries: list[Delivery], *, counting: bool
) -> list[dict[str, Any]]:
    standings = await gateway.store.deliveries.standings(deliveries, counting=counting)
    repeats = await gateway.store.deliveries.repeats([delivery.id for delivery in deliveries])
    explained = []
    for delivery in deliveries:
        count, last = repeats.get(delivery.id, (0, None))
        routes = [asdict(verdict) for verdict in delivery.verdicts]
        for index, route in enumerate(routes):
            if standing := standings.get((delivery.id, index)):
                route |= standing._asdict()
        explained.append(
            asdict(delivery)
            | {"sessions": delivery.receipt.sessions, "routes": routes}
            | {"repeats": count, "last_repeat_at": last}
        )
    return explained
