"""What is waiting in the store, for the metrics."""

import asyncio

from sqlalchemy import func, select

from hookline.core import clock
from hookline.core.errors import Unavailable
from hookline.core.snapshots import Status
from hookline.store.sql.database import Database
from hookline.store.tables import (
    announcements,
    awaited_firings,
    deliveries,
    held_firings,
    inbox,
    outbox,
    sessions,
    set_aside_records,
)
from hookline.telemetry import metrics

PATIENCE_SECONDS = 3

_IS_BUSY = func.coalesce(sessions.c.status, "").in_([Status.QUEUED.value, Status.RUNNING.value])
_ITEMS = (
    select(_IS_BUSY.label("busy"), inbox.c.at)
    .join_from(inbox, sessions, inbox.c.session == sessions.c.id)
    .subquery()
)
_INBOX = select(_ITEMS.c.busy, func.count(), func.min(_ITEMS.c.at)).group_by(_ITEMS.c.busy)
_AWAITED = select(func.count(), func.min(deliveries.c.received_at)).join_from(
    awaited_firings, deliveries, awaited_firings.c.delivery == deliveries.c.id
)
_LETTERS = (
    select(outbox.c.kind, func.count()).where(outbox.c.due_at.is_not(None)).group_by(outbox.c.kind)
)
_COUNTS = select(
    select(func.count()).select_from(held_firings).scalar_subquery(),
    select(func.count()).select_from(announcements).scalar_subquery(),
    select(func.count()).select_from(set_aside_records).scalar_subquery(),
)


async def measure_backlog(database: Database) -> None:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            inboxes = {busy: rest for busy, *rest in await database.fetch(_INBOX)}
            inboxes[None] = [*(await database.fetch(_AWAITED))[0]]
            letters = {row[0]: row[1] for row in await database.fetch(_LETTERS)}
            [(gated, unannounced, kept)] = await database.fetch(_COUNTS)
    except (Unavailable, TimeoutError):
        metrics.DATABASE_UP.set(0)
        for gauge in (metrics.INBOX_DEPTH, metrics.INBOX_AGE, metrics.OUTBOX_DEPTH):
            gauge.clear()
        return
    now = clock.now()
    # A parked session may rightly leave a firing in its inbox for days.
    for busy, label in ((True, "runtime"), (False, "session"), (None, "stream")):
        depth, oldest = inboxes.get(busy, (0, None))
        metrics.INBOX_DEPTH.labels(label).set(depth)
        metrics.INBOX_AGE.labels(label).set(max(now - (oldest or now), 0) / 1000)
    for kind in metrics.LETTER_KINDS:
        metrics.OUTBOX_DEPTH.labels(kind).set(letters.get(kind, 0))
    metrics.HELD.set(gated)
    metrics.OUTBOX_DEPTH.labels("announcement").set(unannounced)
    metrics.SET_ASIDE.set(kept)
    metrics.DATABASE_UP.set(1)
