"""Firings that flow control holds, and their release into inboxes.

Admission only adds rows to `held`, and a commit only adds rows to `vacated`. All else is done by
whichever runtime holds one lock, so no limit depends on a race.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from sqlalchemy import Row, bindparam, exists, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock, flow
from hookline.core.deliveries import Firing, merge
from hookline.core.errors import Unavailable
from hookline.core.flow import Gate, Waiter
from hookline.core.values import to_json
from hookline.store.hints.signals import Signals
from hookline.store.intake import holds
from hookline.store.sessions import inboxes
from hookline.store.sql import codecs, dialects
from hookline.store.sql.bulk import insert_rows
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.tables import (
    IS_FINISHED,
    firing_fates,
    held_firings,
    lanes,
    sessions,
    slots,
    vacated_sessions,
)

RETRY_SECONDS = 0.025
LANES_AT_ONCE = 50
FIRINGS_AT_ONCE = 200
ARRIVALS_AT_ONCE = 2000

_WORK = select(
    exists().where(held_firings.c.is_new.is_not(None)) | exists().select_from(vacated_sessions),
    select(func.min(lanes.c.due_at)).where(lanes.c.due_at.is_not(None)).scalar_subquery(),
)
_ARRIVALS = (
    select(held_firings.c.id, held_firings.c.lane, held_firings.c.gate)
    .where(held_firings.c.is_new.is_not(None))
    .order_by(held_firings.c.is_new, held_firings.c.id)
    .limit(ARRIVALS_AT_ONCE)
)
_DUE = (
    select(lanes)
    .where(lanes.c.due_at <= bindparam("now"))
    .order_by(lanes.c.due_at)
    .limit(LANES_AT_ONCE)
)
_IN_LANE = held_firings.c.lane == bindparam("of")
_WAITERS = (
    select(held_firings.c.id, held_firings.c.at, held_firings.c.size)
    .where(_IN_LANE)
    .order_by(held_firings.c.rank, held_firings.c.id)
)
_NEXT = (
    select(held_firings.c.session)
    .where(_IN_LANE)
    .order_by(held_firings.c.rank, held_firings.c.id)
    .limit(bindparam("room"))
)
_OF_SESSIONS = (
    select(held_firings.c.id, held_firings.c.session)
    .where(among(held_firings.c.session, "sessions"), _IN_LANE)
    .order_by(held_firings.c.id)
    .limit(bindparam("room"))
)
_HOLDERS = select(slots.c.session).where(slots.c.lane == bindparam("of"))
# A session keeps its slot while a firing that has used it is still at a throttle.
_IDLE = select(sessions.c.id).where(
    among(sessions.c.id, "ids"),
    IS_FINISHED,
    ~exists().where(held_firings.c.session == sessions.c.id, held_firings.c.kind == "throttle"),
)
_FREE = slots.delete().where(among(slots.c.session, "ids")).returning(slots.c.lane)
_LANE = lanes.c.id == bindparam("of")


class Lanes:
    def __init__(self, database: Database, signals: Signals) -> None:
        self._database = database
        self._signals = signals

    async def serve(self) -> None:
        """Runs until it is cancelled."""
        while True:
            pause = None
            # The second means that admission has just created one of the sessions.
            with suppress(Unavailable, IntegrityError):
                [(has_news, due)] = await self._database.fetch(_WORK)
                if has_news or (due and due <= clock.now()):
                    pause = 0 if await self.release() else RETRY_SECONDS
                elif due:
                    pause = (due - clock.now()) / 1000
            await (self._signals.lanes_due.wait(pause) if pause != 0 else asyncio.sleep(0))

    async def release(self) -> bool:
        """False when another runtime is at it."""
        async with self._database.transaction() as connection:
            if not await dialects.lock_flow(connection, wait=False):
                return False
            now = clock.now()
            await _note_arrivals(connection, now)
            await _free_slots(connection, now)
            passed: list[Firing] = []
            for row in (await connection.execute(_DUE, {"now": now})).all():
                passed += await _Lane(connection, row, now).tend()
            for firing in passed:
                del firing.gates[0]
            recipients = await inboxes.address(connection, await holds.hold(connection, passed))
            await inboxes.deliver(connection, recipients)
        for recipient in recipients:
            self._signals.changed(recipient.row["id"])
            self._signals.sessions_due.ring()
        return True


async def _note_arrivals(connection: AsyncConnection, now: int) -> None:
    if not (rows := (await connection.execute(_ARRIVALS)).all()):
        return
    # The newest firing's settings hold for its whole lane.
    gates = {row.lane: row.gate for row in rows}
    add = dialects.insert(connection, lanes)
    await connection.execute(
        add.on_conflict_do_update(
            index_elements=["id"], set_={"gate": add.excluded.gate, "due_at": now}
        ),
        [{"id": lane, "gate": gate, "passed": "[]", "due_at": now} for lane, gate in gates.items()],
    )
    seen = held_firings.update().where(held_firings.c.id.in_([row.id for row in rows]))
    await connection.execute(seen.values(is_new=None))


async def _free_slots(connection: AsyncConnection, now: int) -> None:
    if ids := list(
        await connection.scalars(vacated_sessions.delete().returning(vacated_sessions.c.session))
    ):
        idle = list(await connection.scalars(_IDLE, {"ids": ids}))
        freed = list(await connection.scalars(_FREE, {"ids": idle}))
        wake = lanes.update().where(among(lanes.c.id, "ids")).values(due_at=now)
        await connection.execute(wake, {"ids": freed})


class _Lane:
    def __init__(self, connection: AsyncConnection, row: Row[Any], now: int) -> None:
        self._connection = connection
        self._now = now
        self._of = {"of": row.id}
        self._gate = msgspec.json.decode(row.gate, type=Gate)
        self._passed = msgspec.json.decode(row.passed, type=list[tuple[int, int]])
        self._due: int | None = None
        self._is_in_use = False

    async def tend(self) -> list[Firing]:
        """The firings that pass now."""
        if self._gate.kind in ("debounce", "batch"):
            firings = await self._merge()
        elif self._gate.kind == "throttle":
            firings = await self._throttle()
        else:
            firings = await self._fill_slots()
        state = {"due_at": self._due, "passed": to_json(self._passed)}
        change = lanes.update().values(state) if self._due or self._is_in_use else lanes.delete()
        await self._connection.execute(change.where(_LANE), self._of)
        return firings

    async def _merge(self) -> list[Firing]:
        waiters = [Waiter(*row) for row in await self._connection.execute(_WAITERS, self._of)]
        complete, self._due = flow.groups(self._gate, waiters, self._now)
        if len(complete) > (most := FIRINGS_AT_ONCE // 10):
            complete, self._due = complete[:most], self._now
        survivors = []
        for group in complete:
            # A debounce needs none but the last, however many there are.
            wanted = group if self._gate.kind == "batch" else group[-1:]
            firings = await self._read(wanted)
            survivors.append(merge(firings) if self._gate.kind == "batch" else firings[0])
            await self._drop(group[:-1], survivors[-1])
            await self._remove(group[-1:])
        return survivors

    async def _throttle(self) -> list[Firing]:
        room = min(flow.room_in_window(self._gate, self._passed, self._now), FIRINGS_AT_ONCE)
        # A firing with priority gives its turn to an earlier one for the same session.
        firings = await self._take(await self._next(room), room)
        if firings:
            self._passed.append((self._now, len(firings)))
        if self._passed:
            may_have_more = len(firings) == FIRINGS_AT_ONCE
            self._due = self._now if may_have_more else self._passed[0][0] + self._gate.period
        return firings

    async def _fill_slots(self) -> list[Firing]:
        holders = list(await self._connection.scalars(_HOLDERS, self._of))
        room = min(max(self._gate.limit - len(holders), 0), FIRINGS_AT_ONCE)
        new = [session for session in await self._next(room) if session not in holders]
        rows = [{"lane": self._of["of"], "session": session} for session in new]
        await insert_rows(self._connection, slots, rows)
        self._is_in_use = bool(holders or new)
        if self._gate.kind == "overlap":
            firings = await self._take(new, len(new))
            await self._drop(list(await self._connection.scalars(_WAITERS, self._of)), None)
            return firings
        # A session that has a slot takes all its firings: it may be waiting for the next.
        firings = await self._take(holders + new, FIRINGS_AT_ONCE)
        self._due = self._now if firings else None
        return firings

    async def _next(self, room: int) -> list[str]:
        found = await self._connection.scalars(_NEXT, self._of | {"room": room}) if room else ()
        return list(dict.fromkeys(found))

    async def _take(self, ids: list[str], room: int) -> list[Firing]:
        """The oldest firings for these sessions."""
        wanted = self._of | {"sessions": ids, "room": room}
        rows = (await self._connection.execute(_OF_SESSIONS, wanted)).all() if ids else ()
        firings = await self._read([row.id for row in rows])
        await self._remove([row.id for row in rows])
        return firings

    async def _read(self, ids: Sequence[int]) -> list[Firing]:
        query = (
            select(held_firings.c.firing)
            .where(held_firings.c.id.in_(ids))
            .order_by(held_firings.c.id)
        )
        return (
            [codecs.FIRING.decode(t) for t in await self._connection.scalars(query)] if ids else []
        )

    async def _remove(self, ids: Sequence[int]) -> None:
        if ids:
            await self._connection.execute(held_firings.delete().where(held_firings.c.id.in_(ids)))

    async def _drop(self, ids: list[int], into: Firing | None) -> None:
        fate = {
            "fate": "merged" if into else "skipped",
            "into_session": into and into.session,
            "into_delivery": into and into.delivery,
        }
        for start in range(0, len(ids), ARRIVALS_AT_ONCE):
            gone = held_firings.delete().where(
                held_firings.c.id.in_(ids[start : start + ARRIVALS_AT_ONCE])
            )
            named = gone.returning(
                held_firings.c.delivery, held_firings.c.route, held_firings.c.session
            )
            rows = [row._asdict() | fate for row in await self._connection.execute(named)]
            await insert_rows(self._connection, firing_fates, rows)
