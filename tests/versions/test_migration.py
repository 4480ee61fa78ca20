"""A database from before sessions had a version or a cost column, upgraded with its rows."""

import asyncio

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import select

import hookline_migrations
from hookline.core.snapshots import Snapshot, Usage
from hookline.core.values import to_json
from hookline.store.sql.bulk import insert_rows
from hookline.store.sql.pages import Window
from hookline.store.store import Store, StoreSettings
from hookline.store.tables import environments, sessions, versions


def upgrade_to_0008(connection):
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hookline_migrations:.")
    command.upgrade(config, "0008")


def old_session(id, version, **snapshot):
    return (
        {"id": id, "environment": "env", "workflow": "flow", "status": "awaiting_input"}
        | {"incarnation": "inc", "started_by": "test"}
        | {"snapshot": to_json(Snapshot(version, state="wait", **snapshot))}
        | dict.fromkeys(("received", "steps", "epoch", "created_at", "updated_at"), 0)
    )


async def add(store, rows):
    async with store.database.transaction() as connection:
        for table, own in rows.items():
            await insert_rows(connection, table, own)


@pytest.fixture
def upgraded(database, tmp_path):
    """Fills the old schema with `rows`, by table, and gives what `ask` then finds."""

    async def run(rows, ask):
        store = Store(StoreSettings(database_url=database), tmp_path)
        try:
            await store.database.migrate(upgrade_to_0008)
            await add(store, rows)
            await store.database.migrate(hookline_migrations.upgrade)
            return await ask(store)
        finally:
            await store.close()

    return lambda rows, ask: asyncio.run(run(rows, ask))


AWKWARD = {"version": "not this", "nul": "\x00", "escape": r"\u0000"}


def test_each_session_gets_the_version_in_its_snapshot(upgraded):
    rows = [old_session("ses_1", "ver_a"), old_session("ses_2", "ver_b", program=AWKWARD)]
    query = select(sessions.c.id, sessions.c.version)

    found = upgraded({sessions: rows}, lambda store: store.database.fetch(query))

    assert dict(found) == {"ses_1": "ver_a", "ses_2": "ver_b"}


def test_each_session_gets_the_cost_in_its_snapshot_however_absurd(upgraded):
    rows = [
        old_session("ses_1", "ver_a"),
        old_session("ses_2", "ver_a", usage=Usage(cost=0.0000125), program=AWKWARD),
        old_session("ses_3", "ver_a", usage=Usage(cost=1e30)) | {"workflow": "wild"},
        old_session("ses_4", "ver_a", usage=Usage(cost=1e30)) | {"workflow": "wild"},
    ]

    found = upgraded({sessions: rows}, lambda store: store.activity.sessions("env", 0, 1))

    assert {each.of: each.cost for each in found} == {"flow": 0.0000125, "wild": 2_000_000}


def test_a_session_that_the_last_release_creates_after_the_upgrade_is_counted(upgraded):
    async def count(store):
        await add(store, {sessions: [old_session("ses_2", "ver_a", program=AWKWARD)]})
        return await store.versions.unfinished("env", other_than="ver_b")

    found = upgraded({sessions: [old_session("ses_1", "ver_a")]}, count)

    assert found == [("ver_a", "flow", "wait", "awaiting_input", 2)]


def test_versions_are_dated_by_their_creation_and_the_current_one_by_its_publication(upgraded):
    own = {"environment": "env", "vars": "{}"}
    rows = {
        versions: [own | {"id": "ver_a", "created_at": 1}, own | {"id": "ver_b", "created_at": 2}],
        environments: [{"name": "env", "version": "ver_a", "published_at": 3}],
    }

    page = upgraded(rows, lambda store: store.versions.page("env", Window(10)))

    assert page.items == [("ver_a", 1, 3, None, True), ("ver_b", 2, 2, None, False)]
