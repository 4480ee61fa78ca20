"""A family of sessions is purged whole, under the locks on all its rows, or not at all.

A firing that comes meanwhile waits for its session's lock, finds no row, and starts a fresh one.
"""

from collections.abc import AsyncIterator

from sqlalchemy import bindparam, exists, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core.ids import root_of
from hookline.core.launches import RESUMES
from hookline.store import tables
from hookline.store.sessions import budgets
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.sql.pages import oldest_first
from hookline.store.tables import (
    IS_ENDED_ROOT,
    IS_FINISHED,
    decision_links,
    decisions,
    firing_fates,
    outbox,
    sessions,
)

KEEPING = (
    tables.inbox,
    tables.held_firings,
    tables.slots,
    tables.vacated_sessions,
    tables.announcements,
)
"""A row in one of these keeps its session."""
OWNED = (
    tables.events,
    tables.past_turns,
    tables.file_contents,
    tables.journal,
    tables.session_attributes,
    tables.shared_files,
    tables.pii_tokens,
    decisions,
    outbox,
)
"""Their rows go with their session."""
OTHERWISE = (firing_fates, tables.reservations)
"""An alias goes with the session that it stands for, and a reservation is settled."""

_IS_DONE = (
    # No status: the row only kept firings for a session that never started.
    sessions.c.status.is_(None) | IS_FINISHED,
    sessions.c.updated_at <= bindparam("cutoff"),
    sessions.c.lessee.is_(None),
    sessions.c.due_at.is_(None),
    *(~exists().where(table.c.session == sessions.c.id) for table in KEEPING),
    ~exists().where(outbox.c.session == sessions.c.id, outbox.c.status == "pending"),
    # A resumed script reads that log at each replay, and without it would do its work again.
    ~exists().where(
        tables.session_attributes.c.name == RESUMES,
        tables.session_attributes.c.value == sessions.c.id,
    ),
)
_OLD_ROOTS = select(sessions.c.created_at, sessions.c.id).where(
    IS_ENDED_ROOT, sessions.c.created_at <= bindparam("cutoff"), *_IS_DONE
)
_CHILDREN = select(sessions.c.id).where(among(sessions.c.parent, "ids"))
_LOCK = (
    select(sessions.c.id)
    .where(among(sessions.c.id, "ids"))
    .order_by(sessions.c.id)
    .with_for_update(skip_locked=True)
)
# A statement of its own after the lock, so that it sees all that the last holder wrote. A child
# born since the family was read shows here too, as a step of its parent.
_DONE = select(*sessions.c["id", "environment", "workflow"]).where(
    among(sessions.c.id, "ids"), *_IS_DONE
)
_REMOVALS = (
    decision_links.delete().where(
        decision_links.c.decision.in_(
            select(decisions.c.id).where(among(decisions.c.session, "ids"))
        )
    ),
    firing_fates.delete().where(among(firing_fates.c.into_session, "ids")),
    *(table.delete().where(among(table.c.session, "ids")) for table in OWNED),
    sessions.delete().where(among(sessions.c.id, "ids")),
)


async def purge(database: Database, cutoff: int, batch: int) -> AsyncIterator[int]:
    after = None
    while roots := await database.fetch(
        oldest_first(_OLD_ROOTS, sessions.c.created_at, after, batch), cutoff=cutoff
    ):
        for members in _in_batches(await _families(database, [row.id for row in roots]), batch):
            async with database.transaction() as connection:
                count = await remove(connection, members, cutoff)
            yield count
        after = roots[-1].created_at, roots[-1].id


async def remove(connection: AsyncConnection, members: list[str], cutoff: int) -> int:
    """`members` are whole families. Returns how many sessions went."""
    locked = list(await connection.scalars(_LOCK, {"ids": members}))
    done = (await connection.execute(_DONE, {"ids": locked, "cutoff": cutoff})).all()
    kept = {root_of(id) for id in set(members) - {row.id for row in done}}
    if going := [row for row in done if root_of(row.id) not in kept]:
        await budgets.close_accounts(connection, going)
        for removal in _REMOVALS:
            await connection.execute(removal, {"ids": [row.id for row in going]})
    return len(going)


async def _families(database: Database, roots: list[str]) -> list[list[str]]:
    families, generation = {root: [root] for root in roots}, roots
    while generation := [id for (id,) in await database.fetch(_CHILDREN, ids=generation)]:
        for id in generation:
            families[root_of(id)].append(id)
    return list(families.values())


def _in_batches(families: list[list[str]], size: int) -> list[list[str]]:
    batches: list[list[str]] = [[]]
    for family in families:
        if len(batches[-1]) >= size:
            batches.append([])
        batches[-1] += family
    return batches
