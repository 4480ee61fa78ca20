"""Services that run in the background, and cannot end unnoticed."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import structlog

from hookline.core.errors import Unavailable

log = structlog.get_logger()


async def audibly(work: Coroutine[Any, Any, object]) -> None:
    """Runs `work`. If it ends as cancelled although nobody here asked for that, this fails."""
    # A library may let out the `CancelledError` of a task of its own, which would pass for ours.
    task, name = asyncio.create_task(work), getattr(work, "__qualname__", "a task")
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        task.cancel()
        await asyncio.wait([task])
        # Raised from here, it would pass for a failure to try again after, and nothing would stop.
        if not task.cancelled() and (error := task.exception()):
            log.warning("a task did not stop cleanly", task=name, cause=repr(error))
        raise
    if task.cancelled():
        raise Unavailable(f"{name} was cut short")
    task.result()


@asynccontextmanager
async def in_background(*services: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Runs `services` beside the block, and ends them after it. One that fails ends the block."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(audibly(service)) for service in services]
            yield
            for task in tasks:
                task.cancel()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
