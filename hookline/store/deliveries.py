"""Reading the delivery log."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Row, bindparam, select

from hookline.core.deliveries import Delivery, Receipt, Request
from hookline.core.errors import NotFound
from hookline.core.events import Dropped
from hookline.store import codecs
from hookline.store.database import Database
from hookline.store.dialects import among
from hookline.store.pages import Page, Window, newest_first
from hookline.store.tables import awaited, deliveries, events, inbox

Fate = Literal["waiting", "delivered", "expired", "ignored"]

_LISTED = deliveries.c.deployment.is_not(None)
_WITHOUT_REQUESTS = select(
    *(column for column in deliveries.c if column.name not in Request.__struct_fields__)
).where(_LISTED)
_ONE = select(deliveries).where(
    _LISTED, deliveries.c.id == bindparam("id"), deliveries.c.environment == bindparam("env")
)
_VERDICTS = select(deliveries.c.verdicts).where(deliveries.c.id == bindparam("id"))
_AWAITED = select(awaited.c.firing).where(among(awaited.c.delivery, "ids"))
_WAITING = select(inbox.c.delivery, inbox.c.session, inbox.c.subject).where(
    among(inbox.c.session, "ids")
)
_DROPPED = select(events.c.session, events.c.data).where(
    among(events.c.session, "ids"), events.c.type == Dropped.__struct_config__.tag
)


class Deliveries:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, environment: str, id: str) -> tuple[Delivery, Request]:
        if not (rows := await self._database.fetch(_ONE, id=id, env=environment)):
            raise NotFound(f"there is no delivery {id}")
        row = rows[0]
        headers, query = codecs.STRINGS.decode(row.headers), codecs.STRINGS.decode(row.query)
        return _delivery(row), Request(headers, query, row.body)

    async def receipt(self, id: str) -> Receipt | None:
        rows = await self._database.fetch(_VERDICTS, id=id)
        return Receipt(id, codecs.VERDICTS.decode(rows[0].verdicts)) if rows else None

    async def page(self, environment: str, window: Window, **filters: str | None) -> Page[Delivery]:
        time = deliveries.c.received_at
        rows, cursor = await newest_first(
            self._database, _WITHOUT_REQUESTS, time, window, environment=environment, **filters
        )
        return Page([_delivery(row) for row in rows], cursor)

    async def undelivered(self, batch: Sequence[Delivery]) -> dict[tuple[str, str, str], Fate]:
        """The fate of each firing that was not acted on, by delivery, session and trigger."""
        ids = [session for delivery in batch for session in delivery.receipt.sessions]
        fates: dict[tuple[str, str, str], Fate] = {}
        for (stored,) in await self._database.fetch(_AWAITED, ids=[each.id for each in batch]):
            firing = codecs.FIRING.decode(stored)
            fates[firing.delivery, firing.session, firing.trigger] = "waiting"
        for delivery, session, trigger in await self._database.fetch(_WAITING, ids=ids):
            fates[delivery, session, trigger] = "waiting"
        for session, data in await self._database.fetch(_DROPPED, ids=ids):
            if isinstance(event := codecs.EVENT.decode(data), Dropped):
                fates[event.delivery, session, event.trigger] = event.reason
        return fates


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
