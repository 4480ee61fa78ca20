"""Removing what is older than the retention, a small batch at a time.

Every runtime does this. Each finds its batch without a lock, then locks what nobody else has, so
that replicas share the work and an idle pass writes nothing.
"""

import asyncio
import time
from collections.abc import AsyncIterator

import structlog

from hookline.core import clock
from hookline.core.errors import Unavailable
from hookline.store.retention import deliveries, leftovers, sessions
from hookline.store.sql.database import Database
from hookline.telemetry import metrics

BATCH = 1000
"""Under load each statement waits its turn, and smaller batches would fall behind the intake."""
BATCH_ON_SQLITE = 100
"""There a batch holds up every other write."""
SHORTEST_PAUSE_SECONDS = 0.02
PASSES_APART = (200, 5 * clock.MINUTE)
"""The bounds on the time between passes, which is a tenth of the retention."""

log = structlog.get_logger()


def parse_retention(text: object) -> int | None:
    try:
        return None if text == "forever" else clock.parse_duration(text)
    except ValueError as error:
        raise ValueError(f"{error}, or forever") from None


class Retention:
    def __init__(self, database: Database, length: int | None, *, is_sqlite: bool) -> None:
        self._database = database
        self._length = length
        self._batch = BATCH_ON_SQLITE if is_sqlite else BATCH

    async def serve(self) -> None:
        """Runs until it is cancelled, unless all is kept forever."""
        least, most = PASSES_APART
        while self._length:
            try:
                await self.purge(clock.now() - self._length, clock.now())
            except Unavailable as outage:
                log.warning("purge will be retried", cause=str(outage))
            except Exception:
                # Sessions must go on running, whatever is wrong with the old ones.
                log.exception("purge failed")
            await asyncio.sleep(min(max(self._length // 10, least), most) / 1000)

    async def purge(self, cutoff: int, now: int) -> None:
        """One pass over all that has been left alone since `cutoff`."""
        await _pace("delivery", deliveries.purge(self._database, cutoff, now, self._batch))
        await _pace("session", sessions.purge(self._database, cutoff, self._batch))
        await _pace("other", leftovers.purge(self._database, cutoff, now, self._batch))


async def _pace(kind: str, batches: AsyncIterator[int]) -> None:
    """Rests as long as each batch took, so that a slow database gets more rest."""
    began = time.monotonic()
    async for count in batches:
        metrics.PURGED.labels(kind).inc(count)
        await asyncio.sleep(max(time.monotonic() - began, SHORTEST_PAUSE_SECONDS))
        began = time.monotonic()
