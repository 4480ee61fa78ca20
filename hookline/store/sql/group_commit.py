"""Group commit: whatever arrives during one transaction forms the next. There is no timer."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import Context
from itertools import count
from typing import Generic, TypeVar

import structlog
from msgspec import Struct
from sqlalchemy.exc import IntegrityError

from hookline.core import clock
from hookline.core.errors import Unavailable, UnknownFormat

MAX_ITEMS = 500
MAX_BYTES = 16_000_000
_RACES = 3

Item = TypeVar("Item")
Result = TypeVar("Result")
log = structlog.get_logger()


class _Waiter(Struct, Generic[Item, Result]):
    item: Item
    size: int
    future: asyncio.Future[Result]


class GroupCommit(Generic[Item, Result]):
    """Runs `write` on batches, and hands each caller its own result.

    `write` is one transaction. It must be safe to repeat, because a commit whose answer was lost
    may or may not have happened.
    """

    def __init__(self, write: Callable[[list[Item]], Awaitable[list[Result]]]) -> None:
        self._write = write
        self._queue: deque[_Waiter[Item, Result]] = deque()
        self._writer: asyncio.Task[None] | None = None

    async def submit(self, item: Item, size: int = 0) -> Result:
        """Waits through outages for as long as the caller cares to."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.append(_Waiter(item, size, future))
        if self._writer is None or self._writer.done():
            # It works for many callers, so its log lines must not carry the first one's ids.
            self._writer = asyncio.create_task(self._drain(), context=Context())
        return await future

    async def close(self) -> None:
        if self._writer:
            await self._writer

    async def _drain(self) -> None:
        while self._queue:
            batch: list[_Waiter[Item, Result]] = []
            size = 0
            while self._queue and len(batch) < MAX_ITEMS and size < MAX_BYTES:
                batch.append(self._queue.popleft())
                size += batch[-1].size
            await self._settle(batch)

    async def _settle(self, batch: list[_Waiter[Item, Result]]) -> None:
        for attempt in count(1):
            if not (batch := [waiter for waiter in batch if not waiter.future.done()]):
                return
            try:
                results = await self._write([waiter.item for waiter in batch])
            except UnknownFormat as error:
                await self._isolate(batch, error)
                return
            except Unavailable as outage:
                log.warning("commit will be retried", cause=str(outage))
                await asyncio.sleep(clock.backoff(attempt, first=20, longest=1000) / 1000)
            except Exception as error:
                # Another process inserted the same key first; the next attempt will see its row.
                if not isinstance(error, IntegrityError) or attempt >= _RACES:
                    await self._isolate(batch, error)
                    return
            else:
                for waiter, result in zip(batch, results, strict=True):
                    if not waiter.future.done():
                        waiter.future.set_result(result)
                return

    async def _isolate(self, batch: list[_Waiter[Item, Result]], error: Exception) -> None:
        """Halves a failed batch until the item at fault fails alone."""
        if half := len(batch) // 2:
            await self._settle(batch[:half])
            await self._settle(batch[half:])
        elif not batch[0].future.done():
            batch[0].future.set_exception(error)
