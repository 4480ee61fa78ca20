"""Rows that nothing refers to, and that only have to be old enough."""

from collections.abc import AsyncIterator

from sqlalchemy import ColumnElement, Table, bindparam, exists, select, tuple_

from hookline.core import clock
from hookline.store.environments.versions import IS_FOR_TRIAL
from hookline.store.sql.database import Database
from hookline.store.tables import (
    IS_TRIAL,
    budgets,
    deliveries,
    delivery_repeats,
    evaluated_cases,
    evaluations,
    refused_requests,
    sessions,
    shared_files,
    version_files,
    versions,
)

_IS_OLD: dict[Table, ColumnElement[bool]] = {
    deliveries: deliveries.c.forget_at <= bindparam("now"),
    delivery_repeats: (delivery_repeats.c.at <= bindparam("cutoff"))
    & ~exists().where(
        deliveries.c.id == delivery_repeats.c.delivery, deliveries.c.purged_at.is_(None)
    ),
    refused_requests: refused_requests.c.last_at <= bindparam("cutoff"),
    evaluations: evaluations.c.finished_at <= bindparam("cutoff"),
    evaluated_cases: ~exists().where(evaluations.c.id == evaluated_cases.c.evaluation),
    # A day at least, since the firing that starts a trial may still be on the stream.
    versions: IS_FOR_TRIAL
    & (versions.c.published_at <= bindparam("yesterday"))
    & ~exists().where(IS_TRIAL, sessions.c.version == versions.c.id)
    & ~exists().where(evaluations.c.version == versions.c.id),
    version_files: ~exists().where(versions.c.id == version_files.c.version),
    shared_files: shared_files.c.expires_at <= bindparam("now"),
    budgets: budgets.c.day < bindparam("day"),
}


async def purge(database: Database, cutoff: int, now: int, batch: int) -> AsyncIterator[int]:
    # However short the retention, a cap must remember what has been spent on its day.
    yesterday = min(cutoff, now - clock.DAY)
    day = clock.to_datetime(yesterday).date().isoformat()
    times = {"cutoff": cutoff, "now": now, "day": day, "yesterday": yesterday}
    for table, is_old in _IS_OLD.items():
        old = select(*table.primary_key).where(is_old).limit(batch)
        unclaimed = old.with_for_update(skip_locked=True).correlate(None)
        removal = table.delete().where(tuple_(*table.primary_key).in_(unclaimed))
        count = batch
        while count == batch and await database.fetch(old.limit(1), **times):
            async with database.transaction() as connection:
                count = (await connection.execute(removal, times)).rowcount
            yield count
