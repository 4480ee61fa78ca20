"""A library may let out the `CancelledError` of a task of its own, which would pass for ours."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from hookline.core.errors import Unavailable


async def audibly(work: Coroutine[Any, Any, object]) -> None:
    """Runs `work`. If it ends as cancelled although nobody here asked for that, this fails."""
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task])
    finally:
        if task.cancel():
            await asyncio.wait([task])
        if not task.cancelled():
            task.result()
    if task.cancelled():
        raise Unavailable(f"{getattr(work, '__qualname__', 'a task')} was cut short")
