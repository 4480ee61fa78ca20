"""Reading the delivery log."""

from typing import Any, NamedTuple

from sqlalchemy import Row, Select, bindparam, func, select

from hookline.core import clock
from hookline.core.deliveries import Delivery, Outcome, Receipt, Request
from hookline.core.errors import NotFound
from hookline.store import codecs, fates
from hookline.store.database import Database
from hookline.store.dialects import among
from hookline.store.pages import Page, Place, Window, newest_first, oldest_first
from hookline.store.tables import SENDER_MARK, deliveries, repeats

_WITHOUT_REQUESTS = select(
    *(column for column in deliveries.c if column.name not in Request.__struct_fields__)
).where(deliveries.c.deployment.is_not(None))
_ONE = select(deliveries).where(
    deliveries.c.id == bindparam("id"), deliveries.c.environment == bindparam("env")
)
_VERDICTS = select(deliveries.c.verdicts).where(deliveries.c.id == bindparam("id"))
_REPEATS = (
    select(repeats.c.delivery, func.count(), func.max(repeats.c.at))
    .where(among(repeats.c.delivery, "ids"))
    .group_by(repeats.c.delivery)
)


class Selection(NamedTuple):
    """Which deliveries. What is None does not narrow it, and both ends of the span count."""

    deployment: str | None = None
    outcome: Outcome | None = None
    event: str | None = None
    sender_id: str | None = None
    since: int | None = None
    until: int | None = None


class Deliveries:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, environment: str, id: str) -> tuple[Delivery, Request]:
        rows = await self._database.fetch(_ONE, id=id, env=environment)
        if rows and rows[0].purged_at:
            raise NotFound(f"the delivery {id} was purged at {clock.rfc3339(rows[0].purged_at)}")
        if not rows or (row := rows[0]).deployment is None:
            raise NotFound(f"there is no delivery {id}")
        headers, query = codecs.STRINGS.decode(row.headers), codecs.STRINGS.decode(row.query)
        return _delivery(row), Request(headers, query, row.body)

    async def receipt(self, id: str) -> Receipt | None:
        rows = await self._database.fetch(_VERDICTS, id=id)
        return Receipt(id, codecs.VERDICTS.decode(rows[0].verdicts)) if rows else None

    async def page(self, environment: str, selection: Selection, window: Window) -> Page[Delivery]:
        query, time = _selected(environment, selection), deliveries.c.received_at
        rows, cursor = await newest_first(self._database, query, time, window)
        return Page([_delivery(row) for row in rows], cursor)

    async def to_replay(
        self,
        environment: str,
        selection: Selection,
        after: Place | None,
        limit: int,
        *,
        replays_but_for: str | None,
    ) -> list[Delivery]:
        """Oldest first. Replays are left out, or only those with the key `replays_but_for`."""
        query = _selected(environment, selection).where(
            deliveries.c.caller_key.is_distinct_from(replays_but_for)
            if replays_but_for
            else deliveries.c.replay_of.is_(None)
        )
        rows = await self._database.fetch(
            oldest_first(query, deliveries.c.received_at, after, limit)
        )
        return [_delivery(row) for row in rows]

    async def repeats(self, ids: list[str]) -> dict[str, tuple[int, int]]:
        """Of those that came again: how often, and when last."""
        rows = await self._database.fetch(_REPEATS, ids=ids)
        return {id: (count, last) for id, count, last in rows}

    async def standings(self, batch: list[Delivery], *, counting: bool) -> fates.Standings:
        async with self._database.reading() as connection:
            return await fates.trace(connection, batch, counting=counting)


def _selected(environment: str, selection: Selection) -> Select[Any]:
    equal = selection._asdict() | {"environment": environment}
    since, until = equal.pop("since"), equal.pop("until")
    equal["sender_mark"] = selection.sender_id and selection.sender_id[:SENDER_MARK]
    query = _WITHOUT_REQUESTS.filter_by(**{k: v for k, v in equal.items() if v is not None})
    if since is not None:
        query = query.where(deliveries.c.received_at >= since)
    return query if until is None else query.where(deliveries.c.received_at <= until)


def _delivery(row: Row[Any]) -> Delivery:
    return Delivery(
        id=row.id,
        environment=row.environment,
        deployment=row.deployment,
        version=row.version,
        received_at=row.received_at,
        outcome=row.outcome,
        verdicts=codecs.VERDICTS.decode(row.verdicts),
        event=row.event,
        sender_id=row.sender_id,
        note=row.note,
        replay_of=row.replay_of,
        source=row.source,
    )
