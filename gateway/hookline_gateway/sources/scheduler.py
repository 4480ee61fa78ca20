"""Fires schedules. Every gateway does, and an instant's id lets only one of them through."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

import structlog

from hookline.core import clock
from hookline.core.errors import Unavailable
from hookline.store.deliveries.schedules import Standing
from hookline_deployments.sources.schedule import Schedule
from hookline_deployments.versions.version import Version
from hookline_gateway.gateway import Gateway
from hookline_gateway.sources.intake import take_in

TICK = 500
ASLEEP = clock.MINUTE
"""A gap of this length between ticks means that the process did not run, as on a closed laptop."""
PATIENCE_SECONDS = 1

log = structlog.get_logger()


@dataclass(slots=True)
class _Place:
    since: int
    next: int | None
    """Whatever this gateway has been awake for, it fires, however long an outage lasts."""
    firing: asyncio.Task[None] | None = None


class Scheduler:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._standings: dict[tuple[str, str], Standing] = {}
        self._places: dict[tuple[str, str], _Place] = {}
        self._awake_since = clock.now()

    async def serve(self) -> None:
        """Runs until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                began = clock.now()
                await self._tick(tasks)
                upcoming = [p.next for p in self._places.values() if p.next and p.next > began]
                await asyncio.sleep((min([*upcoming, began + TICK]) - clock.now() + 1) / 1000)
                if clock.now() - began > ASLEEP:
                    self._awake_since = clock.now()
                    self._keep_places(set())

    async def _tick(self, tasks: asyncio.TaskGroup) -> None:
        found = {
            (version.environment, name): (version, schedule)
            for version in self._gateway.environments.served()
            for name, schedule in version.schedules.items()
        }
        if found:
            # With Kafka, schedules go on through an outage, as they were last known.
            with suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    self._standings = await self._gateway.store.schedules.all()
        running = set()
        for key, (version, schedule) in found.items():
            standing = self._standings.get(key)
            if not standing or standing.paused or standing.plan != schedule.plan:
                continue
            place = self._places.get(key)
            if place is None or place.since != standing.since:
                self._keep_places(self._places.keys() - {key})
                place = _Place(standing.since, self._first(schedule, standing))
                self._places[key] = place
            running.add(key)
            if place.next and place.next <= clock.now() and not place.firing:
                place.firing = tasks.create_task(self._fire(version, key[1], schedule, place))
        self._keep_places(running)

    def _first(self, schedule: Schedule, standing: Standing) -> int | None:
        after = max(standing.since, standing.cursor)
        if schedule.catch_up == "latest" and (missed := schedule.latest(after, self._awake_since)):
            return missed
        skipped = after if schedule.catch_up == "all" else max(after, self._awake_since)
        return next(schedule.instants(skipped), None)

    async def _fire(self, version: Version, name: str, schedule: Schedule, place: _Place) -> None:
        try:
            while (instant := place.next) and instant <= clock.now():
                made_up = schedule.catch_up == "all" and instant <= self._awake_since
                request = schedule.request(instant, made_up=made_up)
                await take_in(self._gateway, version, name, request, planned_at=instant)
                place.next = next(schedule.instants(instant), None)
        except Unavailable as outage:
            log.warning("schedule will be fired late", schedule=name, cause=str(outage))
        finally:
            place.firing = None

    def _keep_places(self, keys: set[tuple[str, str]]) -> None:
        for key in self._places.keys() - keys:
            if firing := self._places.pop(key).firing:
                firing.cancel()
