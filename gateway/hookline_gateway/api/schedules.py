"""Seeing, pausing and backfilling schedules."""

from itertools import islice, takewhile

from hookline.core import clock
from hookline.core.errors import Invalid, NotFound
from hookline.core.texts import excerpt
from hookline.definitions.reading.problems import suggest
from hookline.store.access.audit import Entry
from hookline.store.deliveries.schedules import Standing
from hookline_deployments.sources import schedule as sources
from hookline_deployments.versions.version import Version
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Slicing, TheGateway, Who
from hookline_gateway.sources.intake import take_in

MAX_BACKFILL = 1000

router = api_router("schedules")


class Schedule(views.View):
    name: str
    plan: str
    catch_up: str
    overlap: str
    paused: bool
    last: views.Instant | None
    """The latest instant that it fired."""
    next: views.Instant | None
    """Null while it is paused."""


class BackfillRequest(views.Body):
    since: views.Moment
    until: views.Moment | None = None
    """Default: now. Both ends count."""
    dry_run: bool = False
    """Lists the instants, and fires none."""


class BackfilledInstant(views.View):
    scheduled_at: views.Instant
    delivery: str | None = None
    """Null in a dry run."""
    sessions: list[str] = []


@router.get("/schedules")
@needs("viewer")
async def list_schedules(
    part: Slicing, gateway: TheGateway, version: Current
) -> views.Page[Schedule]:
    """Schedules, each with its last and next instant."""
    standings = await gateway.store.schedules.all()
    items = [_view(version, n, standings.get((version.environment, n))) for n in version.schedules]
    return part.of(items)


@router.post("/schedules/{name}/pause")
@needs("operator")
async def pause_schedule(name: str, gateway: TheGateway, version: Current, who: Who) -> Schedule:
    """Stops a schedule from firing, until it is resumed."""
    return await _set_paused(gateway, version, name, True, who)


@router.post("/schedules/{name}/resume")
@needs("operator")
async def resume_schedule(name: str, gateway: TheGateway, version: Current, who: Who) -> Schedule:
    """Lets a schedule fire again. What fell into the pause is not made up for."""
    return await _set_paused(gateway, version, name, False, who)


@router.post("/schedules/{name}/backfill")
@needs("operator")
async def backfill_schedule(
    name: str, body: BackfillRequest, gateway: TheGateway, version: Current, who: Who
) -> views.Page[BackfilledInstant]:
    """Fires the planned instants of a past span, oldest first. None fires a second time."""
    schedule, now = _find(version, name), clock.now()
    since, until = clock.to_instant(body.since), clock.to_instant(body.until) if body.until else now
    if not 0 < since <= until <= now:
        raise Invalid("a backfill lies between 1970 and now, and `since` comes before `until`")
    planned = takewhile(lambda instant: instant <= until, schedule.instants(since - 1))
    items = [
        BackfilledInstant(scheduled_at=instant) for instant in islice(planned, MAX_BACKFILL + 1)
    ]
    if len(items) > MAX_BACKFILL:
        raise Invalid(f"one backfill fires at most {MAX_BACKFILL:,} instants. Split the span.")
    if body.dry_run:
        return views.Page(items=items, next=None)
    span = {"since": clock.rfc3339(since), "until": clock.rfc3339(until), "instants": len(items)}
    await gateway.store.audit.note_ahead(Entry(version.environment, who, "backfilled", name, span))
    for item in items:
        request = schedule.request(item.scheduled_at, made_up=True)
        receipt, _ = await take_in(gateway, version, name, request)
        item.delivery, item.sessions = receipt.delivery, receipt.sessions
    return views.Page(items=items, next=None)


async def _set_paused(
    gateway: TheGateway, version: Version, name: str, paused: bool, who: Who
) -> Schedule:
    _find(version, name)
    await gateway.store.schedules.set_paused(version.environment, name, paused, who)
    return _view(
        version, name, (await gateway.store.schedules.all()).get((version.environment, name))
    )


def _find(version: Version, name: str) -> sources.Schedule:
    if name not in version.schedules:
        unknown = f"there is no schedule {excerpt(name)!r}. {suggest(name, version.schedules)}"
        raise NotFound(unknown)
    return version.schedules[name]


def _view(version: Version, name: str, standing: Standing | None) -> Schedule:
    schedule, paused = version.schedules[name], bool(standing and standing.paused)
    return Schedule(
        name=name,
        plan=schedule.plan,
        catch_up=schedule.catch_up,
        overlap=schedule.overlap,
        paused=paused,
        last=(standing and standing.cursor) or None,
        next=None if paused else next(schedule.instants(clock.now()), None),
    )
