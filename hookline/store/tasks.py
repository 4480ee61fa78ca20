"""A library may let out the `CancelledError` of a task of its own, which would pass for ours."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import structlog

from hookline.core.errors import Unavailable

log = structlog.get_logger()


async def audibly(work: Coroutine[Any, Any, object]) -> None:
    """Runs `work`. If it ends as cancelled although nobody here asked for that, this fails."""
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
