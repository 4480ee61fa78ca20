"""Deployments: where each listens, where it leads, and how it has fared."""

from itertools import islice
from typing import Any, Literal

from hookline.core import clock
from hookline.core.deliveries import Delivery, Outcome
from hookline.store.deliveries.log import Selection
from hookline.store.deliveries.refusals import Refusal
from hookline.store.sql.pages import Window
from hookline_deployments.routing import deployment as written
from hookline_deployments.senders.base import Sender
from hookline_deployments.versions.version import Version
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Slicing, TheGateway
from hookline_gateway.gateway import Gateway
from hookline_gateway.sources.intake import find_deployment

UPCOMING = 5
RECENT_DELIVERIES = 50

Health = Literal["healthy", "idle", "paused", "rejecting", "refusing"]

router = api_router("environments")


class RouteOutline(views.View):
    workflow: str
    trigger: str
    when: str | None

    @classmethod
    def all_of(cls, deployment: written.Deployment) -> list["RouteOutline"]:
        return [
            cls(
                workflow=route.workflow,
                trigger=route.trigger,
                when=route.when and route.when.source,
            )
            for route in deployment.routes
        ]


class Deployment(views.View):
    name: str
    url: str | None
    """Null for a source that takes no requests."""
    source: dict[str, Any]
    """Its keys as written. Secrets appear by name only."""


class DeploymentStanding(Deployment):
    routes: list[RouteOutline]
    health: Health
    """By its latest request in the last 24 hours: `refusing` if that failed verification,
    `rejecting` if its routes rejected it, and `idle` if there was none. Only a schedule can be
    `paused`.
    """
    refusal: str | None
    """The cause, while it is `refusing`."""
    last_delivery_at: views.Instant | None
    last_day: dict[Outcome, int]
    """Its deliveries in the last 24 hours, by outcome."""
    events: list[str]
    """The types of its latest deliveries."""
    plan: str | None
    upcoming: list[views.Instant]
    """A schedule's next five instants."""


@router.get("/deployments")
@needs("viewer")
async def list_deployments(
    part: Slicing, gateway: TheGateway, version: Current
) -> views.Page[DeploymentStanding]:
    """The current version's deployments, with their routes and how they have fared."""
    store, environment, now = gateway.store, version.environment, clock.now()
    counts = await store.activity.deliveries(environment, now - clock.DAY, 2 * clock.DAY)
    refusals, standings = await store.refusals.of(environment, None), await store.schedules.all()
    items = []
    for name, deployment in version.deployments.items():
        window, schedule = Window(RECENT_DELIVERIES), version.schedules.get(name)
        recent, _ = await store.deliveries.page(environment, Selection(name), window)
        last = recent[0] if recent else None
        refusal = next((each for each in refusals if each.deployment == name), None)
        is_paused = bool((standing := standings.get((environment, name))) and standing.paused)
        health = "paused" if is_paused else _health(last, refusal, now - clock.DAY)
        is_planned = schedule is not None and not is_paused
        items.append(
            DeploymentStanding(
                **dict(_view(gateway, version, name)),
                routes=RouteOutline.all_of(deployment),
                health=health,
                refusal=refusal.cause if refusal and health == "refusing" else None,
                last_delivery_at=last.received_at if last else None,
                last_day={count.outcome: count.number for count in counts if count.of == name},
                events=list(dict.fromkeys(each.event for each in recent if each.event)),
                plan=schedule.plan if schedule else None,
                upcoming=[*islice(schedule.instants(now), UPCOMING)]
                if schedule and is_planned
                else [],
            )
        )
    return part.of(items)


@router.get("/deployments/{name}")
@needs("viewer")
async def get_deployment(name: str, gateway: TheGateway, version: Current) -> Deployment:
    """A deployment's URL and its source's keys."""
    return _view(gateway, version, name)


def _view(gateway: Gateway, version: Version, name: str) -> Deployment:
    source = find_deployment(version, name).source
    url = f"{gateway.public_url}/hooks/{version.environment}/{name}"
    return Deployment(
        name=name,
        url=url if isinstance(source, Sender) else None,
        source=source.model_dump(exclude={"id"}),
    )


def _health(last: Delivery | None, refusal: Refusal | None, since: int) -> Health:
    received = last.received_at if last else 0
    if refusal and refusal.last_at > max(received, since):
        return "refusing"
    if last is None or received < since:
        return "idle"
    return "rejecting" if last.outcome == "rejected" else "healthy"
