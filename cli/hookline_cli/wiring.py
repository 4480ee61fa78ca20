"""The parts of a process, put together and taken down in order."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import hookline_migrations
from hookline.store.settings import read_settings
from hookline.store.store import Store, StoreSettings
from hookline.store.tasks import audibly


@asynccontextmanager
async def open_store(
    variables: Mapping[str, str], data: Path, *, migrate: bool = False
) -> AsyncIterator[Store]:
    """For a command's own work, which may take long and does not wait through an outage."""
    store = Store(read_settings(StoreSettings, variables), data, statement_seconds=None)
    try:
        if migrate:
            await store.database.migrate(hookline_migrations.upgrade)
        else:
            await store.database.inspect(hookline_migrations.check)
        yield store
    finally:
        await store.close()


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
