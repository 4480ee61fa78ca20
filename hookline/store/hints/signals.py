"""Hints within one process. The `lookout` also gives them, so a missed one only costs time."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from hookline.core.errors import Unavailable

RETRY_SECONDS = 0.5


class Bell:
    """Remembers a ring until the next wait."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, seconds: float | None = None) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._rung.wait()
        rung = self._rung.is_set()
        self._rung.clear()
        return rung

    async def answer(self, work: Callable[[], Awaitable[object]]) -> None:
        """Does `work` after each ring, until it is cancelled."""
        while True:
            await self.wait()
            try:
                await work()
            except Unavailable:
                await asyncio.sleep(RETRY_SECONDS)
                self.ring()


class Signals:
    def __init__(self) -> None:
        self.sessions_due = Bell()
        self.outbox_due = Bell()
        self.lanes_due = Bell()
        self.decisions_due = Bell()
        self.evaluations_due = Bell()
        self.announced = Bell()
        self.published = Bell()
        self.admission_set = Bell()
        self.stopping = False
        """Ends long polls and event streams, which would otherwise hold up a shutdown."""
        self._watchers: defaultdict[str, set[Bell]] = defaultdict(set)

    def changed(self, session: str) -> None:
        for bell in self._watchers.get(session, ()):
            bell.ring()

    @contextmanager
    def watching(self, session: str) -> Iterator[Bell]:
        bell = Bell()
        self._watchers[session].add(bell)
        try:
            yield bell
        finally:
            self._watchers[session].discard(bell)
            if not self._watchers[session]:
                del self._watchers[session]
