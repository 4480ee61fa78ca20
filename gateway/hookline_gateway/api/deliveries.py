"""The delivery log, and replays."""

from collections.abc import Sequence
from typing import Any

from fastapi import Response
from msgspec.structs import asdict

from hookline.core.deliveries import Delivery, Outcome
from hookline.core.errors import Unreadable
from hookline_deployments.bodies import read_body
from hookline_gateway import hooks
from hookline_gateway.api import views
from hookline_gateway.api.access import Current, Paging, TheGateway, api_router
from hookline_gateway.gateway import Gateway

router = api_router("deliveries")


@router.get("/deliveries")
async def list_deliveries(
    gateway: TheGateway,
    version: Current,
    window: Paging,
    deployment: str | None = None,
    outcome: Outcome | None = None,
) -> views.Page[views.Delivery]:
    """Newest first."""
    deliveries, cursor = await gateway.store.deliveries.page(
        version.environment, window, deployment=deployment, outcome=outcome
    )
    items = [views.Delivery.model_validate(each) for each in await _fields(gateway, deliveries)]
    return views.Page(items=items, next=cursor)


@router.get("/deliveries/{id}")
async def get_delivery(id: str, gateway: TheGateway, version: Current) -> views.WholeDelivery:
    delivery, request = await gateway.store.deliveries.get(version.environment, id)
    try:
        body = read_body(request)
    except Unreadable:
        body = request.body.decode(errors="replace")
    [fields] = await _fields(gateway, [delivery])
    return views.WholeDelivery.model_validate(fields | asdict(request) | {"body": body})


@router.post("/deliveries/{id}/replay", response_model=views.Receipt)
async def replay_delivery(id: str, gateway: TheGateway, version: Current) -> Response:
    """Routes it again on the current version, as a new delivery. Its workflows run again."""
    delivery, request = await gateway.store.deliveries.get(version.environment, id)
    return await hooks.deliver(gateway, version, delivery.deployment or "", request, replay_of=id)


async def _fields(gateway: Gateway, deliveries: Sequence[Delivery]) -> list[dict[str, Any]]:
    fates = await gateway.store.deliveries.undelivered(deliveries)
    return [
        asdict(delivery)
        | {
            "sessions": delivery.receipt.sessions,
            "routes": [
                asdict(v)
                | {
                    "firing": v.session
                    and fates.get((delivery.id, v.session, v.trigger), "delivered")
                }
                for v in delivery.verdicts
            ],
        }
        for delivery in deliveries
    ]
