"""Reading the delivery log."""

from itertools import accumulate
from typing import Any, NamedTuple

from msgspec import structs
from sqlalchemy import Row, Select, bindparam, func, select

from hookline.core import clock
from hookline.core.deliveries import Delivery, Outcome, Receipt, Request
from hookline.core.errors import NotFound
from hookline.store.deliveries import fates
from hookline.store.sql import codecs
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.sql.pages import Page, Place, Window, newest_first, oldest_first, place_of
from hookline.store.tables import SENDER_ID_START, deliveries, delivery_repeats

PAGE_BYTES = 8_000_000
"""Of bodies, after which a page of history ends."""

_WITHOUT_REQUESTS = select(
    *(column for column in deliveries.c if column.name not in Request.__struct_fields__)
).where(deliveries.c.deployment.is_not(None))
_ONE = select(deliveries).where(
    deliveries.c.id == bindparam("id"), deliveries.c.environment == bindparam("env")
)
_WHOLE = (
    select(deliveries)
    .where(among(deliveries.c.id, "ids"), deliveries.c.deployment.is_not(None))
    .order_by(deliveries.c.received_at, deliveries.c.id)
)
_VERDICTS = select(deliveries.c.verdicts).where(deliveries.c.id == bindparam("id"))
_REPEATS = (
    select(delivery_repeats.c.delivery, func.count(), func.max(delivery_repeats.c.at))
    .where(among(delivery_repeats.c.delivery, "ids"))
    .group_by(delivery_repeats.c.delivery)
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
        return _delivery(row), _request(row)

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

    async def history(
        self, environment: str, selection: Selection, window: Window, id: str | None
    ) -> Page[Delivery]:
        """With their requests, oldest first. Unless `id` names one, replays are left out."""
        query = _selected(environment, selection).where(
            deliveries.c.id == id if id else deliveries.c.replay_of.is_(None)
        )
        sized = query.with_only_columns(deliveries.c.id, func.length(deliveries.c.body))
        after, time = place_of(window.cursor) if window.cursor else None, deliveries.c.received_at
        sizes = await self._database.fetch(oldest_first(sized, time, after, window.limit))
        before = accumulate((size or 0 for _, size in sizes), initial=0)
        ids = [id for (id, _), size in zip(sizes, before, strict=False) if size < PAGE_BYTES]
        rows = await self._database.fetch(_WHOLE, ids=ids)
        found = [structs.replace(_delivery(row), request=_request(row)) for row in rows]
        has_more = found and (len(ids) < len(sizes) or len(sizes) == window.limit)
        return Page(found, f"{found[-1].received_at}.{found[-1].id}" if has_more else None)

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
    equal["sender_id_start"] = selection.sender_id and selection.sender_id[:SENDER_ID_START]
    query = _WITHOUT_REQUESTS.filter_by(**{k: v for k, v in equal.items() if v is not None})
    if since is not None:
        query = query.where(deliveries.c.received_at >= since)
    return query if until is None else query.where(deliveries.c.received_at <= until)


def _request(row: Row[Any]) -> Request:
    return Request(codecs.STRINGS.decode(row.headers), codecs.STRINGS.decode(row.query), row.body)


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
        source_type=row.source_type,
    )
