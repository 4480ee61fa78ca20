"""The way in for an event of any source: through the routes, and onto the stream."""

import asyncio
from functools import partial
from typing import NamedTuple

import structlog

from hookline.core import clock
from hookline.core.deliveries import Delivery, Receipt, Request
from hookline.core.errors import Invalid, NotFound, Unreadable
from hookline.core.texts import excerpt
from hookline.telemetry import metrics
from hookline_deployments.routing.deployment import Deployment
from hookline_deployments.routing.routes import Replaying, route_request
from hookline_deployments.versions.version import Version
from hookline_gateway.gateway import Gateway
from hookline_gateway.web.bodies import OFF_THE_LOOP

log = structlog.get_logger()


class Taken(NamedTuple):
    receipt: Receipt
    fault: Unreadable | Invalid | None
    """What kept it from the routes. It is stored all the same."""


def find_deployment(version: Version, name: str) -> Deployment:
    if name not in version.check_whole().deployments:
        raise NotFound(f"there is no deployment {excerpt(name)!r} in {version.environment}")
    return version.deployments[name]


async def route(
    version: Version, name: str, request: Request, replay: Replaying | None = None
) -> tuple[Delivery, Unreadable | Invalid | None]:
    work = partial(route_request, version.check_whole(), name, request, clock.now(), replay=replay)
    is_heavy = len(request.body) > OFF_THE_LOOP or "content-encoding" in request.headers
    return await asyncio.to_thread(work) if is_heavy else work()


async def take_in(
    gateway: Gateway,
    version: Version,
    name: str,
    request: Request,
    *,
    replay: Replaying | None = None,
    planned_at: int | None = None,
) -> Taken:
    """Returns once no crash can lose it. Raises `Unavailable` otherwise."""
    delivery, fault = await route(version, name, request, replay)
    delivery.planned_at = planned_at
    receipt = await gateway.stream.publish(delivery)
    outcome = "repeat" if receipt.is_repeat else delivery.outcome
    metrics.INTAKE.labels(version.environment, name, outcome).inc()
    tell = log.warning if outcome == "rejected" else log.info
    tell(
        "delivery accepted",
        environment=version.environment,
        deployment=name,
        delivery=receipt.delivery,
        sessions=receipt.sessions,
        outcome=outcome,
    )
    return Taken(receipt, fault)
