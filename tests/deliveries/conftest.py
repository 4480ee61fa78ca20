import pytest

import hookline_migrations
from hookline.store.store import Store, StoreSettings


@pytest.fixture
def migrated(database, tmp_path):
    """Runs a coroutine function on an empty store, for what no outside test can time."""

    async def run(work):
        store = Store(StoreSettings(database_url=database), tmp_path)
        try:
            await store.database.migrate(hookline_migrations.upgrade)
            return await work(store)
        finally:
            await store.close()

    return run
