"""`admit`, the one door: every firing enters its session's inbox here."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.deliveries import Delivery, Receipt
from hookline.core.inbox import Input, plan
from hookline.core.sessions import Session
from hookline.core.snapshots import Status
from hookline.core.values import to_json
from hookline.store.deliveries import schedules
from hookline.store.environments import admission_states
from hookline.store.hints.signals import Signals
from hookline.store.intake import awaited, holds
from hookline.store.sessions import inboxes
from hookline.store.sessions.inboxes import Recipient
from hookline.store.sessions.leases import Claim, Lessee
from hookline.store.sql import codecs, dialects
from hookline.store.sql.bulk import insert_new
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.sql.group_commit import GroupCommit
from hookline.store.tables import SENDER_ID_START, deliveries, delivery_repeats
from hookline.telemetry import traces

_KNOWN = select(deliveries.c.id, deliveries.c.verdicts, deliveries.c.received_at).where(
    among(deliveries.c.id, "ids")
)


class Admission:
    def __init__(self, database: Database, signals: Signals) -> None:
        self._database = database
        self._signals = signals
        self._group = GroupCommit(self._write)
        self.lessee: Lessee | None = None
        """A runtime in this process, which gets new sessions without having to claim them."""

    async def admit(self, delivery: Delivery, only: str | None = None) -> Receipt:
        """With `only`, firings for other sessions than that one wait for a call of their own."""
        body = len(delivery.request.body) if delivery.request else 0
        with traces.span("admit", delivery=delivery.id):
            for firing in delivery.firings:
                firing.trace = traces.traceparent()
            return await self._group.submit((delivery, only), body * (1 + len(delivery.firings)))

    async def close(self) -> None:
        await self._group.close()

    async def _write(self, batch: list[tuple[Delivery, str | None]]) -> list[Receipt]:
        async with self._database.transaction() as connection:
            screened = await admission_states.screen(connection, [each for each, _ in batch])
            batch = [(each, only) for each, (_, only) in zip(screened, batch, strict=True)]
            fresh, receipts = await _store(connection, screened)
            await schedules.advance(connection, screened)
            firings = await awaited.release(connection, batch, fresh)
            free = await holds.hold(connection, firings)
            recipients = await inboxes.address(connection, free)
            claims = self._claim_on_the_spot(recipients)
            await inboxes.deliver(connection, recipients)
        if len(free) < len(firings):
            self._signals.lanes_due.ring()
        if self.lessee:
            self.lessee.run(claims)
        for recipient in recipients:
            self._signals.changed(recipient.row["id"])
            if recipient.row["lessee"] is None:
                self._signals.sessions_due.ring()
        return receipts

    def _claim_on_the_spot(self, recipients: list[Recipient]) -> list[Claim]:
        if not self.lessee:
            return []
        now = clock.now()
        started = [r for r in recipients if r.is_new and r.row["status"] == Status.QUEUED]
        claims = []
        for recipient in started[: self.lessee.room()]:
            row = recipient.row
            row.update(lessee=self.lessee.name, epoch=1, due_at=now + self.lessee.lease)
            row["status"] = Status.RUNNING.value
            items = {entry.position: item for entry, item in recipient.items}
            inputs = plan(recipient.snapshot, [entry for entry, _ in recipient.items], now)
            inputs = [Input(act, position, items[position or 0]) for act, position, _ in inputs]
            session = Session(
                row["id"],
                row["environment"],
                row["workflow"],
                row["key"],
                row["incarnation"],
                recipient.snapshot,
            )
            claims.append(
                Claim(session, epoch=1, steps=0, inputs=inputs, committed=row["snapshot"])
            )
        return claims


async def _store(
    connection: AsyncConnection, batch: list[Delivery]
) -> tuple[dict[str, Delivery], list[Receipt]]:
    """The new deliveries, and a receipt for each. The primary key settles which is first."""
    firsts = {delivery.id: delivery for delivery in reversed(batch)}
    rows = [_delivery_row(firsts[id]) for id in sorted(firsts)]
    fresh = {id: firsts[id] for id in await insert_new(connection, deliveries, rows)}
    verdicts = {id: delivery.verdicts for id, delivery in fresh.items()}
    first_at = {id: delivery.received_at for id, delivery in fresh.items()}
    if known := list(firsts.keys() - fresh):
        for row in await connection.execute(_KNOWN, {"ids": known}):
            verdicts[row.id] = codecs.VERDICTS.decode(row.verdicts)
            first_at[row.id] = row.received_at
    await _note_repeats(connection, [d for d in batch if d.received_at != first_at.get(d.id)])
    # A remnant may have been forgotten between the two statements.
    return fresh, [
        Receipt(d.id, verdicts.get(d.id, d.verdicts), fresh.get(d.id) is not d) for d in batch
    ]


async def _note_repeats(connection: AsyncConnection, later: list[Delivery]) -> None:
    """Copies of one arrival share its time, so the primary key counts them once."""
    # Every gateway fires a schedule's instant, which is not the event coming again.
    arrivals = {(d.id, d.received_at) for d in later if d.deployment and not d.planned_at}
    if arrivals:
        keep_once = dialects.insert(connection, delivery_repeats).on_conflict_do_nothing()
        await connection.execute(
            keep_once, [{"delivery": id, "at": at} for id, at in sorted(arrivals)]
        )


def _delivery_row(delivery: Delivery) -> dict[str, Any]:
    request = delivery.request
    return {
        "id": delivery.id,
        "environment": delivery.environment,
        "deployment": delivery.deployment,
        "version": delivery.version,
        "received_at": delivery.received_at,
        "outcome": delivery.outcome,
        "verdicts": to_json(delivery.verdicts),
        "event": delivery.event,
        "sender_id": delivery.sender_id,
        "sender_id_start": delivery.sender_id and delivery.sender_id[:SENDER_ID_START],
        "caller_key": delivery.caller_key,
        "note": delivery.note,
        "replay_of": delivery.replay_of,
        "source_type": delivery.source_type,
        "headers": request and to_json(request.headers),
        "query": request and to_json(request.query),
        "body": request and request.body,
    }
