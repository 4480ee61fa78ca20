"""Putting firings into `held`, and finding out what is there. `lanes` takes them out."""

from collections.abc import Sequence

from sqlalchemy import bindparam, exists, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.deliveries import Firing
from hookline.core.values import to_json
from hookline.store.sessions import inboxes
from hookline.store.sql import codecs, dialects
from hookline.store.sql.bulk import insert_rows
from hookline.store.tables import firing_fates, held_firings

FIRST_HELD = (
    select(held_firings.c.id, held_firings.c.firing)
    .where(held_firings.c.session == bindparam("session"))
    .order_by(held_firings.c.id)
    .limit(1)
)
SURVIVOR = select(firing_fates.c.into_session).where(
    firing_fates.c.session == bindparam("session"),
    firing_fates.c.into_session.is_not(None),
    # A key that has come again stands for its new firing.
    ~exists().where(held_firings.c.session == firing_fates.c.session),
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
    await insert_rows(connection, held_firings, rows)
    return [firing for firing in firings if not firing.gates]


async def let_in_to_cancel(connection: AsyncConnection, environment: str, session: str) -> None:
    """Gives a session that only a held firing stands for a turn that can be cancelled."""
    await dialects.lock_flow(connection, wait=True)
    for id, stored in (await connection.execute(FIRST_HELD, {"session": session})).all():
        if (firing := codecs.FIRING.decode(stored)).environment == environment:
            await connection.execute(held_firings.delete().where(held_firings.c.id == id))
            await inboxes.deliver(connection, await inboxes.address(connection, [firing]))
