"""A session with its descendants: finding, locking and cancelling them as one."""

from typing import Any

from sqlalchemy import Row, bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.errors import Conflict, NotFound
from hookline.core.inbox import Cancel
from hookline.core.snapshots import FINISHED
from hookline.store.access import audit
from hookline.store.sessions import inboxes
from hookline.store.sessions.inboxes import Recipient
from hookline.store.sql import codecs
from hookline.store.sql.dialects import among
from hookline.store.tables import (
    decisions,
    sessions,
)

_HEAD = select(sessions.c.id).where(sessions.c.id == bindparam("head")).cte(recursive=True)
FAMILY = select(_HEAD.union_all(select(sessions.c.id).where(sessions.c.parent == _HEAD.c.id)))
"""A session and all its descendants."""
CANCEL_DECISIONS = (
    decisions.update()
    .where(decisions.c.status == "open")
    .values(status="cancelled", closed_at=bindparam("now"), due_at=bindparam("now"))
)
_CANCEL_DECISIONS = CANCEL_DECISIONS.where(among(decisions.c.session, "cancelled"))


async def cancel(connection: AsyncConnection, environment: str, id: str, by: Actor) -> int | None:
    """None when it has to be tried again."""
    if (rows := await lock(connection, [id])) is None:
        return None
    head = check_unfinished(rows.get(id), environment, id)
    await revoke(connection, rows, by.name)
    snapshot = codecs.SNAPSHOT.decode(head.snapshot)
    turn = snapshot.turn + (not snapshot.in_turn)
    details = {"workflow": head.workflow, "turn": turn}
    await audit.note(connection, audit.Entry(environment, by, "cancelled", id, details))
    return turn


def check_unfinished(row: Row[Any] | None, environment: str, id: str) -> Row[Any]:
    if row is None or row.environment != environment or row.status is None:
        raise unknown_session(id)
    if row.status in FINISHED:
        raise Conflict(f"session {id} has already finished as {row.status}")
    return row


async def lock(connection: AsyncConnection, heads: list[str]) -> dict[str, Row[Any]] | None:
    """None when a descendant was born while the others were being locked."""

    async def members() -> set[str]:
        return {id for head in heads for id in await connection.scalars(FAMILY, {"head": head})}

    rows = await inboxes.lock(connection, list(await members()))
    return rows if await members() == rows.keys() else None


async def revoke(connection: AsyncConnection, rows: dict[str, Row[Any]], by: str) -> None:
    waiting = await inboxes.envelopes(connection, list(rows))
    recipients = [
        Recipient.locked(row)
        for row in rows.values()
        if row.status not in FINISHED and all(entry.kind != "cancel" for entry in waiting[row.id])
    ]
    for recipient in recipients:
        recipient.row.update(lessee=None, epoch=recipient.row["epoch"] + 1)
        recipient.append(Cancel(by), clock.now())
    await inboxes.deliver(connection, recipients)
    await connection.execute(_CANCEL_DECISIONS, {"cancelled": list(rows), "now": clock.now()})


def unknown_session(id: str) -> NotFound:
    return NotFound(f"there is no session {id}")
