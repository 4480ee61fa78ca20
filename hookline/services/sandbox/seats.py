"""Which worker a run is in.

Scripts take turns in shared workers, in short slices. One that overstays its slice, or whose worker
dies, is replayed in a process of its own. So an endless script costs the others one slice, and no
tool call is made twice. One that waits long for its tools gives up its place, and is replayed too.

A worker may run ahead on a guess at a call's reply. What came of that counts only once the call has
been made and has had that very reply. Otherwise the script is replayed.
"""

import asyncio
import os
import time
from itertools import count
from operator import attrgetter
from typing import Any

from hookline.core.scripts import ToolHost, ToolReply
from hookline.core.values import to_json
from hookline.services.sandbox.processes import Worker

SLICE_SECONDS = 0.05
SHARED_WORKERS = min(max((os.cpu_count() or 1) // 2, 1), 4)
OWN_WORKERS = 16
STARTS_AT_ONCE = 200
PATIENCE_SECONDS = 1.0
SWEEP_SECONDS = 0.25

_LOAD = attrgetter("load")


class Pool:
    def __init__(self) -> None:
        self.ids = count()
        self.starts = asyncio.Semaphore(STARTS_AT_ONCE)
        self._shared: list[Worker] = []
        self._spawning = asyncio.Lock()
        self._own = asyncio.Semaphore(OWN_WORKERS)
        self.waiting: dict[Seat, float] = {}
        """The seats whose scripts wait for their tools, and when each is to be given up."""
        self._sweeper: asyncio.TimerHandle | None = None

    def watch(self) -> None:
        # One timer for all: one for each call would show in the speed of short scripts.
        if self.waiting and not self._sweeper:
            self._sweeper = asyncio.get_running_loop().call_later(SWEEP_SECONDS, self._sweep)

    async def least_loaded(self) -> Worker:
        if len(self._shared) == SHARED_WORKERS:
            worker = min(self._shared, key=_LOAD)
            if not worker.exited.done():
                return worker
        async with self._spawning:
            self._shared = [worker for worker in self._shared if not worker.exited.done()]
            if len(self._shared) < SHARED_WORKERS and all(worker.load for worker in self._shared):
                self._shared.append(await Worker.start(SLICE_SECONDS))
            return min(self._shared, key=_LOAD)

    async def own(self) -> Worker:
        await self._own.acquire()
        try:
            worker = await Worker.start(slice_seconds=float("inf"))
        except BaseException:
            self._own.release()
            raise
        worker.exited.add_done_callback(lambda _: self._own.release())
        return worker

    async def close(self) -> None:
        for worker in self._shared:
            await worker.stop()

    def _sweep(self) -> None:
        now = time.perf_counter()
        for seat in [seat for seat, due in self.waiting.items() if due <= now]:
            del self.waiting[seat]
            seat.leave()
        self._sweeper = None
        self.watch()


class Seat:
    """A run's place in a worker. Whenever that is lost, a replay brings it back."""

    def __init__(self, pool: Pool, seconds: float) -> None:
        self._pool = pool
        self._id = next(pool.ids)
        self._limit = seconds
        self._worker: Worker | None = None
        self._alone = False
        self._history: list[tuple[dict[str, Any], str, str]] = []
        """Each header and data that were answered, and their report."""
        self._played = 0
        """How much of the history the worker has been through."""
        self._ahead: list[str] = []
        """The worker's guesses, each followed by its report."""
        self._uncharged = 0.0
        """The time of the calls that it guessed, which it is yet to be told."""
        self._worked = self._waited = 0.0

    async def ask(self, header: dict[str, Any], data: str) -> tuple[str, str]:
        """Answers as a worker does, or with `strayed` and the report in which a replay differed."""
        while True:
            replaying = self._played < len(self._history)
            head, given, expected = self._history[self._played] if replaying else (header, data, "")
            if self._ahead:
                kind, text = self._take_guess(head, given)
            else:
                if self._played and self._uncharged:
                    head = head | {"waited": head.get("waited", 0) + self._uncharged}
                self._uncharged = 0
                started, request = time.perf_counter(), f"{to_json(head)}\t{given}"
                if self._worker:
                    kind, text = await self._worker.ask(self._id, request)
                else:
                    kind, text = await self._enter(request)
                text, *self._ahead = text.split("\t")
                self._worked += time.perf_counter() - started
            if kind == "report":
                self._played += 1
                if not replaying:
                    self._history.append((header, data, text))
                    return kind, text
                if text != expected:
                    return "strayed", text
            elif kind == "again":
                self._played = 0
            elif kind in ("failed", "timeout") or self._alone:
                return kind, text
            else:
                self.leave()
                self._alone = True

    async def wait(self, host: ToolHost, calls: list[tuple[str, object]]) -> list[ToolReply]:
        # Leaving costs a replay, so the seat is kept until the waits have cost as much.
        patience = PATIENCE_SECONDS + min(self._worked, self._limit) - self._waited
        started = time.perf_counter()
        self._pool.waiting[self] = started + patience
        self._pool.watch()
        try:
            return await host(calls)
        finally:
            if self._pool.waiting.pop(self, None) is not None:
                self._waited += time.perf_counter() - started

    def leave(self) -> None:
        if self._worker and self._alone:
            self._worker.kill()
        elif self._worker:
            self._worker.forget(self._id)
        self._worker, self._played, self._ahead = None, 0, []
        self._worked = self._waited = 0.0

    async def close(self) -> None:
        worker = self._worker
        self.leave()
        if worker and self._alone:
            await asyncio.shield(worker.exited)

    def _take_guess(self, header: dict[str, Any], replies: str) -> tuple[str, str]:
        guess, report, *later = self._ahead
        self._uncharged += header.get("waited", 0)
        is_right = replies == guess and header["now"] == self._history[self._played - 1][0]["now"]
        # Only a worker can tell whether the time is up, so it is asked once that may be so.
        stands = is_right and self._worked + max(self._waited, self._uncharged) < self._limit
        self._ahead = later if stands else []
        return ("report", report) if stands else ("again", "")

    async def _enter(self, request: str) -> tuple[str, str]:
        if self._alone:
            queued = time.perf_counter()
            self._worker = await self._pool.own()
            self._worked -= time.perf_counter() - queued
            return await self._worker.ask(self._id, request)
        # Scripts that have begun go first, which keeps the number of live interpreters low.
        async with self._pool.starts:
            self._worker = await self._pool.least_loaded()
            return await self._worker.ask(self._id, request)
