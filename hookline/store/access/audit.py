"""Who did what. Entries are only ever added, and retention leaves them alone."""

import secrets
import time
from typing import Any

import msgspec
from msgspec import Struct, field
from sqlalchemy import Row, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.access import Action, Actor
from hookline.core.values import to_json
from hookline.store.sql.database import Database
from hookline.store.sql.pages import Page, Window, newest_first
from hookline.store.tables import audit


def _rising_id() -> str:
    """It keeps the entries of one millisecond in order."""
    return f"aud_{time.time_ns():016x}{secrets.token_hex(8)}"


class Entry(Struct, frozen=True):
    environment: str
    actor: Actor
    action: Action
    subject: str
    """The id or name of what was acted on."""
    details: dict[str, Any] = {}
    at: int = field(default_factory=clock.now)
    id: str = field(default_factory=_rising_id)


async def note(connection: AsyncConnection, entry: Entry) -> None:
    """In the act's own transaction, so that there is never one without the other."""
    actor = entry.actor
    row = {"actor": actor.name.lower(), "via": actor.via, "key_id": actor.key_id}
    await connection.execute(
        audit.insert(), msgspec.structs.asdict(entry) | row | {"details": to_json(entry.details)}
    )


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def note_ahead(self, entry: Entry) -> None:
        """For an act that takes the stream. It may then fail, but cannot go unrecorded."""
        async with self._database.transaction() as connection:
            await note(connection, entry)

    async def page(
        self, window: Window, since: int | None, until: int | None, **filters: str | None
    ) -> Page[Entry]:
        query = select(audit)
        if since is not None:
            query = query.where(audit.c.at >= since)
        if until is not None:
            query = query.where(audit.c.at <= until)
        rows, cursor = await newest_first(self._database, query, audit.c.at, window, **filters)
        return Page([_entry(row) for row in rows], cursor)


def _entry(row: Row[Any]) -> Entry:
    actor, details = Actor(row.actor, row.via, row.key_id), msgspec.json.decode(row.details)
    return Entry(row.environment, actor, row.action, row.subject, details, row.at, row.id)
