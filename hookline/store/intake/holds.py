"""Putting firings into `held`, and finding out what is there. `lanes` takes them out."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.deliveries import Firing
from hookline.core.values import to_json
from hookline.store.sessions import inboxes
from hookline.store.sql import codecs, dialects
from hookline.store.sql.bulk import insert_rows
from hookline.store.tables import fates, held

FIRST_HELD = (
    select(held.c.id, held.c.firing)
    .where(held.c.session == bindparam("session"))
    .order_by(held.c.id)
    .limit(1)
)
SURVIVOR = select(fates.c.into_session).where(
    fates.c.session == bindparam("session"), fates.c.into_session.is_not(None)
)


async def hold(connection: AsyncConnection, firings: Sequence[Firing]) -> list[Firing]:
    """Returns those that have no gate to wait at."""
    rows = []
    for firing in firings:
        if firing.gates:
            gate, text = firing.gates[0], to_json(firing)
            rank = 0 if gate.kind in ("debounce", "batch") else -firing.priority
            rows.append(
                {"lane": gate.lane, "kind": gate.kind, "gate": to_json(gate), "rank": rank}
                | {"delivery": firing.delivery, "route": firing.route, "session": firing.session}
                # Not the firing's own time: a stream that lags must not split what came together.
                | {"at": clock.now(), "is_new": 1, "size": len(text), "firing": text}
            )
    await insert_rows(connection, held, rows)
    return [firing for firing in firings if not firing.gates]


async def let_in_to_cancel(connection: AsyncConnection, environment: str, session: str) -> None:
    """Gives a session that only a held firing stands for a turn that can be cancelled."""
    await dialects.lock_flow(connection, wait=True)
    for id, stored in (await connection.execute(FIRST_HELD, {"session": session})).all():
        if (firing := codecs.FIRING.decode(stored)).environment == environment:
            await connection.execute(held.delete().where(held.c.id == id))
            await inboxes.deliver(connection, await inboxes.address(connection, [firing]))
