"""The store, as a command opens it with no server between."""

import getpass
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import hookline_migrations
from hookline.core.access import Actor
from hookline.core.errors import Unavailable
from hookline.core.texts import clean_text
from hookline.process.settings import read_settings
from hookline.store.store import Store, StoreSettings


@asynccontextmanager
async def open_store(
    variables: Mapping[str, str], data: Path, *, migrate: bool = False
) -> AsyncIterator[Store]:
    """For a command's own work, which may take long and does not wait through an outage."""
    store = Store(read_settings(StoreSettings, variables), data, statement_seconds=None)
    try:
        await _check_schema(store, data, migrate)
        yield store
    finally:
        await store.close()


async def _check_schema(store: Store, data: Path, migrate: bool) -> None:
    try:
        if migrate:
            await store.database.migrate(hookline_migrations.upgrade)
        else:
            await store.database.inspect(hookline_migrations.check)
    except Unavailable as outage:
        raise Unavailable(
            f"{'HOOKLINE_DATABASE_URL' if store.address else data}: {outage}"
        ) from None


def local_user() -> Actor:
    """For the audit. It is only a claim: whoever reaches the database can write anything."""
    try:
        return Actor(clean_text(getpass.getuser()), "command_line")
    except (KeyError, OSError):
        return Actor(f"uid {os.getuid()}", "command_line")
