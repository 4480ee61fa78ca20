"""Reading and appending to inboxes, always under the lock on the session's row."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core.deliveries import Firing
from hookline.core.ids import parent_of, random_id
from hookline.core.inbox import Envelope, Input, Item, envelope, moves, plan
from hookline.core.snapshots import Snapshot, Status
from hookline.core.values import to_json
from hookline.store.sql import codecs
from hookline.store.sql.bulk import Rows, write
from hookline.store.sql.dialects import among, among_pairs
from hookline.store.tables import inbox, sessions

HEAD_START = 60_000
"""In the queue for a runtime, each point of priority counts as having waited this long."""

# Sorted, so that two batches cannot each hold a row that the other wants.
_LOCK = (
    select(sessions).where(among(sessions.c.id, "ids")).order_by(sessions.c.id).with_for_update()
)
_ENVELOPES = (
    select(inbox.c.session, *(inbox.c[name] for name in Envelope._fields))
    .where(among(inbox.c.session, "ids"))
    .order_by(inbox.c.session, inbox.c.position)
)
_ITEMS = select(inbox.c.session, inbox.c.position, inbox.c.item).where(
    among_pairs(inbox.c.session, inbox.c.position, "wanted")
)


@dataclass(slots=True)
class Recipient:
    """A session's row, locked or about to be created, while items are put into its inbox."""

    row: dict[str, Any]
    snapshot: Snapshot
    items: list[tuple[Envelope, Item]]
    is_new: bool = False

    @classmethod
    def locked(cls, row: Row[Any]) -> "Recipient":
        return cls(row._asdict(), codecs.SNAPSHOT.decode(row.snapshot), [])

    @classmethod
    def unborn(cls, firing: Firing, snapshot: Snapshot) -> "Recipient":
        row = {
            "id": firing.session,
            "environment": firing.environment,
            "workflow": firing.workflow,
            "key": firing.key,
            "parent": parent_of(firing.session),
            "incarnation": random_id("inc"),
            "started_by": firing.started_by,
            "status": None,
            "snapshot": to_json(snapshot),
            "version": snapshot.version,
            "inbox_total": 0,
            "steps": 0,
            "cost": 0,
            "lessee": None,
            "epoch": 0,
            "due_at": None,
            "created_at": firing.at,
            "updated_at": firing.at,
        }
        return cls(row, snapshot, [], is_new=True)

    def append(self, item: Item, now: int) -> None:
        row = self.row
        row["inbox_total"] += 1
        entry = envelope(item, row["inbox_total"], now)
        self.items.append((entry, item))
        inputs = plan(self.snapshot, [entry], now)
        if moves(inputs) and row["status"] != Status.RUNNING:
            row.update(status=Status.QUEUED.value, updated_at=now)
        # A leased session needs no waking: it reads its inbox before it rests.
        if row["lessee"] is None and (due := now if inputs else entry.expires_at):
            if inputs and isinstance(item, Firing):
                due -= max(item.priority, 0) * HEAD_START
            row["due_at"] = min(due, row["due_at"] or due)


async def lock(connection: AsyncConnection, ids: list[str]) -> dict[str, Row[Any]]:
    return {row.id: row for row in await connection.execute(_LOCK, {"ids": ids})}


async def address(connection: AsyncConnection, firings: list[Firing]) -> list[Recipient]:
    """Appends each firing to its session, which is locked if it exists and made up if not."""
    if not firings:
        return []
    locked = await lock(connection, [firing.session for firing in firings])
    recipients = {id: Recipient.locked(row) for id, row in locked.items()}
    for firing in firings:
        if firing.session not in recipients:
            # A firing that starts nothing gets a row too: its lock is what orders that firing
            # against a start from another process.
            recipients[firing.session] = Recipient.unborn(firing, Snapshot(firing.version))
        recipient = recipients[firing.session]
        if recipient.row["status"] is None:
            recipient.row.update(started_by=firing.started_by, created_at=firing.at)
        recipient.append(firing, firing.at)
    return list(recipients.values())


async def post(connection: AsyncConnection, posts: list[tuple[str, Item]], now: int) -> None:
    """Appends items to the inboxes of sessions that exist. One that was purged needs no news."""
    if not posts:
        return
    locked = await lock(connection, [id for id, _ in posts])
    recipients = {id: Recipient.locked(row) for id, row in locked.items()}
    for id, item in posts:
        if id in recipients:
            # A firing that is passed on keeps its age, and so its place against timers.
            recipients[id].append(item, item.at if isinstance(item, Firing) else now)
    await deliver(connection, list(recipients.values()))


async def deliver(connection: AsyncConnection, recipients: list[Recipient]) -> None:
    """Writes the recipients' rows and what was appended to them."""
    ordered = sorted(recipients, key=lambda recipient: recipient.row["id"])
    created = [recipient.row for recipient in ordered if recipient.is_new]
    changed = [{name: r.row[name] for name in _CHANGEABLE} for r in ordered if not r.is_new]
    items: Rows = [
        entry._asdict()
        | {
            "session": recipient.row["id"],
            "delivery": item.delivery if isinstance(item, Firing) else None,
            "item": to_json(item),
        }
        for recipient in ordered
        for entry, item in recipient.items
    ]
    await write(
        connection,
        ("insert", sessions, created),
        ("update", sessions, changed),
        ("insert", inbox, items),
    )


_CHANGEABLE = (
    *("id", "status", "inbox_total", "due_at", "lessee", "epoch"),
    *("started_by", "created_at", "updated_at"),
)


async def envelopes(connection: AsyncConnection, ids: list[str]) -> dict[str, list[Envelope]]:
    found: dict[str, list[Envelope]] = defaultdict(list)
    if ids:
        for session, *entry in await connection.execute(_ENVELOPES, {"ids": ids}):
            found[session].append(Envelope(*entry))
    return found


async def with_items(
    connection: AsyncConnection, plans: dict[str, list[Input]]
) -> dict[str, list[Input]]:
    """The plans, by session, with the items that they take."""
    wanted = [
        (id, taken.position) for id, inputs in plans.items() for taken in inputs if taken.position
    ]
    rows = await connection.execute(_ITEMS, {"wanted": wanted}) if wanted else ()
    items = {(id, position): codecs.ITEM.decode(item) for id, position, item in rows}
    return {
        id: [taken._replace(item=items.get((id, taken.position))) for taken in inputs]
        for id, inputs in plans.items()
    }
