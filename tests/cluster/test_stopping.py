"""Kafka's client fails in its clean-up only at rare moments, so this is tested without it."""

import asyncio

import pytest

from hookline.process.tasks import audibly


def test_work_that_fails_while_it_is_being_stopped_still_stops():
    async def work(started):
        try:
            started.set()
            await asyncio.Future()
        finally:
            raise RuntimeError("the handler is closed")

    async def stop():
        task = asyncio.create_task(audibly(work(started := asyncio.Event())))
        await started.wait()
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(stop())
