"""The delivery log, and the requests that never got into it."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Response
from msgspec.structs import asdict

from hookline.core import clock
from hookline.core import deliveries as stored
from hookline.core.deliveries import Outcome
from hookline.core.errors import NotFound, Unreadable
from hookline.core.flow import GateKind
from hookline.store.deliveries.fates import Fate
from hookline.store.deliveries.log import Selection
from hookline_deployments.bodies.reading import read_body
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.document import DOWNLOAD
from hookline_gateway.api.parameters import Current, Paging, Slicing, TheGateway
from hookline_gateway.gateway import Gateway
from hookline_gateway.web.downloads import as_download

router = api_router("deliveries")


class Hold(views.View):
    control: GateKind
    key: str | None
    since: views.Instant
    ahead: int | None
    """How many firings come before it behind this key. Null in a list."""


class Survivor(views.View):
    session: str
    delivery: str


class Verdict(views.View):
    workflow: str
    trigger: str
    outcome: Outcome
    session: str | None
    reason: str | None
    """Why the route did not fire."""


class RouteVerdict(Verdict):
    when: str | None = None
    """The route's condition, as it was then. Null in a list."""
    firing: Fate | None = None
    """What has become of the firing, when the route fired."""
    held: Hold | None = None
    merged_into: Survivor | None = None


class Delivery(views.View):
    id: str
    deployment: str
    source_type: str
    version: str
    received_at: views.Instant
    outcome: Outcome
    event: str | None
    """The sender's own type."""
    sender_id: str | None
    """The sender's own id for it."""
    note: str | None
    """Why no route saw it, when none did."""
    replay_of: str | None
    """The delivery that this one replays."""
    repeats: int
    """How often it came again, and started nothing."""
    last_repeat_at: views.Instant | None
    sessions: list[str]
    routes: list[RouteVerdict]


class WholeDelivery(Delivery):
    headers: dict[str, str]
    query: dict[str, str]
    body: Any
    """As expressions saw it, or its text when it could not be read."""


class RefusedRequest(views.View):
    at: views.Instant
    peer: str | None
    user_agent: str | None
    size: int | None
    """Its `Content-Length`."""
    header_names: list[str]


class Refusal(views.View):
    deployment: str
    cause: str
    count: int
    first_at: views.Instant
    last_at: views.Instant
    samples: list[RefusedRequest]
    """The latest few, newest first."""


async def selection(
    deployment: str | None = None,
    outcome: Outcome | None = None,
    event: str | None = None,
    sender_id: str | None = None,
    since: views.Moment | None = None,
    until: views.Moment | None = None,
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
) -> views.Page[Delivery]:
    """Deliveries, newest first."""
    deliveries, cursor = await gateway.store.deliveries.page(version.environment, selected, window)
    explained = await _explain(gateway, list(deliveries), counting=False)
    return views.Page(items=[Delivery.model_validate(e) for e in explained], next=cursor)


@router.get("/deliveries/{id}")
@needs("viewer")
async def get_delivery(id: str, gateway: TheGateway, version: Current) -> WholeDelivery:
    """A delivery, with its request and what has become of each firing."""
    delivery, request = await gateway.store.deliveries.get(version.environment, id)
    try:
        body = read_body(request)
    except Unreadable:
        body = request.body.decode(errors="replace")
    [fields] = await _explain(gateway, [delivery], counting=True)
    # A version that this release can no longer read leaves the conditions out.
    with suppress(NotFound, KeyError):
        then = (await gateway.environments.pinned(delivery.version)).deployments[
            fields["deployment"]
        ]
        for shown, route in zip(fields["routes"], then.routes, strict=False):
            shown["when"] = route.when and route.when.source
    return WholeDelivery.model_validate(fields | asdict(request) | {"body": body})


@router.get("/deliveries/{id}/body", **DOWNLOAD)
@needs("viewer")
async def download_delivery(id: str, gateway: TheGateway, version: Current) -> Response:
    """The exact bytes of a delivery's body."""
    delivery, request = await gateway.store.deliveries.get(version.environment, id)
    return as_download(delivery.id, request.body)


@router.get("/refusals")
@needs("viewer")
async def list_refusals(
    part: Slicing, gateway: TheGateway, version: Current, deployment: str | None = None
) -> views.Page[Refusal]:
    """Failed verifications by deployment and cause, the latest first. It lags by a second."""
    found = await gateway.store.refusals.of(version.environment, deployment)
    return part.of([Refusal.model_validate(each) for each in found])


async def _explain(
    gateway: Gateway, deliveries: list[stored.Delivery], *, counting: bool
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
