"""Firings of a stored delivery that wait for their own record, to keep their session's order.

Through Kafka, a delivery that reaches several sessions comes once on each one's partition. The
first copy settles which firings it has, and those for the other sessions wait here.
"""

from collections import defaultdict

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core.deliveries import Delivery, Firing
from hookline.core.values import to_json
from hookline.store.sql import codecs
from hookline.store.sql.bulk import insert_rows
from hookline.store.sql.dialects import among, among_pairs
from hookline.store.tables import awaited_firings

# Locked, so that two copies of one record cannot both let a firing in.
_OF_DELIVERIES = (
    select(awaited_firings.c.delivery, awaited_firings.c.position, awaited_firings.c.firing)
    .where(among(awaited_firings.c.delivery, "ids"))
    .order_by(awaited_firings.c.delivery, awaited_firings.c.position)
    .with_for_update()
)
_REMOVE = awaited_firings.delete().where(
    among_pairs(awaited_firings.c.delivery, awaited_firings.c.position, "released")
)


async def release(
    connection: AsyncConnection,
    batch: list[tuple[Delivery, str | None]],
    fresh: dict[str, Delivery],
) -> list[Firing]:
    """The firings that `batch` lets in, in order. The rest of those in `fresh` are stored."""
    held: defaultdict[str, dict[int, Firing]] = defaultdict(dict)
    if known := [delivery.id for delivery, _ in batch if delivery.id not in fresh]:
        for id, position, firing in await connection.execute(_OF_DELIVERIES, {"ids": known}):
            held[id][position] = codecs.FIRING.decode(firing)
    held |= {id: dict(enumerate(delivery.firings)) for id, delivery in fresh.items()}

    firings, released = [], []
    for delivery, only in batch:
        # A redelivery that was routed otherwise brings no record for some of the first one's
        # sessions. The first one's may never have been written, so those firings go in now.
        others = {firing.session for firing in delivery.firings} - {only} if only else ()
        for position, firing in list(held[delivery.id].items()):
            if firing.session not in others:
                firings.append(held[delivery.id].pop(position))
                if delivery.id not in fresh:
                    released.append((delivery.id, position))

    if released:
        await connection.execute(_REMOVE, {"released": released})
    rows = [
        {"delivery": id, "position": position, "firing": to_json(firing)}
        for id in fresh
        for position, firing in held[id].items()
    ]
    await insert_rows(connection, awaited_firings, rows)
    return firings
