"""The store, as a command opens it."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import hookline_migrations
from hookline.process.settings import read_settings
from hookline.store.store import Store, StoreSettings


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
