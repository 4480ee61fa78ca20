"""A purged delivery leaves a remnant, so that the primary key still refuses its repeats."""

from collections.abc import AsyncIterator
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Row, bindparam, exists, select

from hookline.core import clock
from hookline.core.values import to_json
from hookline.store.sql import codecs
from hookline.store.sql.bulk import update_rows
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.sql.pages import oldest_first
from hookline.store.tables import (
    IS_WHOLE,
    awaited_firings,
    deliveries,
    firing_fates,
    held_firings,
    inbox,
    sessions,
)

REMNANT_LIFE = 30 * clock.DAY
"""It must outlive the stream's own retention, since Kafka may hand any record over again."""

_LOST = (
    *("deployment", "event", "sender_id", "sender_id_start", "caller_key", "note"),
    *("headers", "query", "body"),
)

# One statement, so that a firing which moves on meanwhile is seen in one of its places. None comes
# back to any of them, so this need not be asked again under the lock.
_OLD = select(deliveries.c.received_at, deliveries.c.id).where(
    IS_WHOLE,
    deliveries.c.received_at <= bindparam("cutoff"),
    *(
        ~exists().where(table.c.delivery == deliveries.c.id)
        for table in (awaited_firings, held_firings, inbox)
    ),
    ~exists().where(
        firing_fates.c.delivery == deliveries.c.id,
        held_firings.c.delivery == firing_fates.c.into_delivery,
    ),
)
_LOCK = (
    select(*deliveries.c["id", "outcome", "verdicts", "sender_id", "caller_key"])
    .where(among(deliveries.c.id, "ids"), deliveries.c.purged_at.is_(None))
    .order_by(deliveries.c.id)
    .with_for_update(skip_locked=True)
)
# An alias of a session that exists goes when that session does.
_FORGET_FATES = firing_fates.delete().where(
    among(firing_fates.c.delivery, "ids"),
    ~exists().where(sessions.c.id == firing_fates.c.into_session),
)


async def purge(database: Database, cutoff: int, now: int, batch: int) -> AsyncIterator[int]:
    after = None
    while old := await database.fetch(
        oldest_first(_OLD, deliveries.c.received_at, after, batch), cutoff=cutoff
    ):
        async with database.transaction() as connection:
            rows = (await connection.execute(_LOCK, {"ids": [row.id for row in old]})).all()
            await update_rows(connection, deliveries, [_remnant(row, now) for row in rows])
            await connection.execute(_FORGET_FATES, {"ids": [row.id for row in rows]})
        after = old[-1].received_at, old[-1].id
        yield len(rows)


def _remnant(row: Row[Any], now: int) -> dict[str, Any]:
    # Only what the answer to a repeat is made of.
    verdicts = [
        verdict if verdict.outcome == "rejected" else replace(verdict, reason=None)
        for verdict in codecs.VERDICTS.decode(row.verdicts)
    ]
    # A replay too, since that of a delivery which fired nothing takes the sender's id.
    can_come_again = row.caller_key or row.sender_id
    forget_at = None if can_come_again and row.outcome == "fired" else now + REMNANT_LIFE
    kept = {"id": row.id, "verdicts": to_json(verdicts), "purged_at": now, "forget_at": forget_at}
    return dict.fromkeys(_LOST) | kept
