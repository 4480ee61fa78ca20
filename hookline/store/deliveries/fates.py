"""What has become of a delivery's firings."""

from typing import Literal, NamedTuple

import msgspec
from sqlalchemy import func, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core.deliveries import Delivery
from hookline.core.events import Dropped
from hookline.core.flow import Gate, GateKind
from hookline.store.sql import codecs
from hookline.store.sql.dialects import among
from hookline.store.tables import awaited_firings, events, firing_fates, held_firings, inbox

Fate = Literal["held", "merged", "skipped", "waiting", "delivered", "expired", "ignored"]

_AWAITED = select(awaited_firings.c.firing).where(among(awaited_firings.c.delivery, "ids"))
_OTHER = held_firings.alias()
_AHEAD = select(func.count()).where(
    _OTHER.c.lane == held_firings.c.lane,
    tuple_(_OTHER.c.rank, _OTHER.c.id) < tuple_(held_firings.c.rank, held_firings.c.id),
)
_HELD = select(
    held_firings.c.delivery, held_firings.c.route, held_firings.c.gate, held_firings.c.at
).where(among(held_firings.c.delivery, "ids"))
_HELD_AND_AHEAD = _HELD.add_columns(_AHEAD.scalar_subquery())
_MERGED_OR_SKIPPED = select(firing_fates).where(among(firing_fates.c.delivery, "ids"))
_WAITING = select(inbox.c.delivery, inbox.c.session, inbox.c.subject).where(
    among(inbox.c.delivery, "ids")
)
_DROPPED = select(events.c.session, events.c.data).where(
    among(events.c.session, "ids"), events.c.type == Dropped.__struct_config__.tag
)


class Hold(NamedTuple):
    control: GateKind
    key: str | None
    since: int
    ahead: int | None = None


class Survivor(NamedTuple):
    session: str
    delivery: str


class Standing(NamedTuple):
    firing: Fate
    held: Hold | None = None
    merged_into: Survivor | None = None


Standings = dict[tuple[str, int], Standing]
"""By delivery and route, for each route that fired."""


async def trace(connection: AsyncConnection, batch: list[Delivery], *, counting: bool) -> Standings:
    """`counting` those ahead of a held firing takes as long as its queue is."""
    ids = {"ids": [delivery.id for delivery in batch]}
    found: Standings = {}
    # In the order in which a firing moves, so that one on its way is not missed everywhere.
    for stored in await connection.scalars(_AWAITED, ids):
        firing = codecs.FIRING.decode(stored)
        found[firing.delivery, firing.route] = Standing("waiting")
    for id, route, stored, *rest in await connection.execute(
        _HELD_AND_AHEAD if counting else _HELD, ids
    ):
        gate = msgspec.json.decode(stored, type=Gate)
        found[id, route] = Standing("held", Hold(gate.kind, gate.key, *rest))
    for row in await connection.execute(_MERGED_OR_SKIPPED, ids):
        survivor = Survivor(row.into_session, row.into_delivery) if row.into_session else None
        found[row.delivery, row.route] = Standing(row.fate, merged_into=survivor)
    later = await _in_sessions(connection, batch)
    for delivery in batch:
        for route, verdict in enumerate(delivery.verdicts):
            if verdict.session:
                fate = later.get((delivery.id, verdict.session, verdict.trigger), "delivered")
                found.setdefault((delivery.id, route), Standing(fate))
    return found


async def _in_sessions(
    connection: AsyncConnection, batch: list[Delivery]
) -> dict[tuple[str, str, str], Fate]:
    """The firings that were not acted on, by delivery, session and trigger."""
    found: dict[tuple[str, str, str], Fate] = {}
    for id, session, trigger in await connection.execute(_WAITING, {"ids": [d.id for d in batch]}):
        found[id, session, trigger] = "waiting"
    reached = [session for delivery in batch for session in delivery.receipt.sessions]
    for session, data in await connection.execute(_DROPPED, {"ids": reached}):
        if isinstance(event := codecs.EVENT.decode(data), Dropped):
            found[event.delivery, session, event.trigger] = event.reason
    return found
