"""One writer a session. A claim raises the session's epoch, and every commit is fenced by it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import structlog
from msgspec import Struct
from sqlalchemy import Row, bindparam, func, or_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.errors import UnknownFormat
from hookline.core.ids import random_id
from hookline.core.inbox import Input, moves, next_due, plan
from hookline.core.sessions import Changes, Session
from hookline.core.snapshots import Status
from hookline.store.hints.signals import Signals
from hookline.store.sessions import inboxes
from hookline.store.sessions.budgets import PER_DOLLAR
from hookline.store.sessions.sessions import load
from hookline.store.sessions.steps import Encoded, encode_step, write_posts, write_steps
from hookline.store.sql.bulk import update_rows
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.sql.group_commit import GroupCommit
from hookline.store.tables import sessions, vacated_sessions

_NEXT_DUE = select(func.min(sessions.c.due_at)).where(sessions.c.due_at.is_not(None))
_DUE = (
    select(sessions)
    .where(sessions.c.due_at <= bindparam("now"))
    .where(or_(sessions.c.lessee.is_(None), bindparam("take_over", True)))
    .order_by(sessions.c.due_at)
    .limit(bindparam("room"))
    .with_for_update(skip_locked=True)
)
# A provider may report any usage, and a sum of these must still fit its column.
_MAX_COST = 10**6 * PER_DOLLAR
# A stalled runtime may wake after its sessions were claimed by another, or cancelled. One that
# was purged and started afresh counts its epochs from 0 again, hence the incarnation.
_FENCES = (
    select(sessions.c.id, sessions.c.incarnation, sessions.c.epoch, sessions.c.steps)
    .where(among(sessions.c.id, "ids"))
    .order_by(sessions.c.id)
    .with_for_update()
)
_LEASED_TO = (
    select(sessions.c.id)
    .where(sessions.c.due_at <= bindparam("latest"), sessions.c.lessee == bindparam("name"))
    .order_by(sessions.c.id)
    .with_for_update()
)
# A session that has come to rest meanwhile has no lessee, and a due time of its own.
_LEASED = sessions.update().where(among(sessions.c.id, "ids"), sessions.c.lessee.is_not(None))

_Fence = tuple[str, str, int]
log = structlog.get_logger()


@dataclass(slots=True)
class Claim:
    session: Session
    epoch: int
    steps: int
    inputs: list[Input]
    """What the next step takes from the inbox."""
    committed: str
    """The snapshot, as the store has it."""
    is_lost: bool = False


class Lessee(Protocol):
    name: str
    lease: int

    def room(self) -> int: ...
    def run(self, claims: list[Claim]) -> None: ...


class _Step(Struct):
    lessee: Lessee
    claim: Claim
    encoded: Encoded


class Leases:
    def __init__(self, database: Database, signals: Signals) -> None:
        self._database = database
        self._signals = signals
        self._group = GroupCommit(self._write)
        self.announces = False
        """Whether steps put their lifecycle events in the outbox."""
        self._next_due, self._due = _NEXT_DUE, _DUE

    def keep_to(self, root: str) -> None:
        """From now on, only that session and its descendants are claimed."""
        is_kin = sessions.c.id.startswith(root, autoescape=True)
        self._next_due, self._due = _NEXT_DUE.where(is_kin), _DUE.where(is_kin)

    async def next_due(self) -> int | None:
        due: int | None = (await self._database.fetch(self._next_due))[0][0]
        return due

    async def claim(self, lessee: Lessee, room: int, *, take_over: bool) -> list[Claim]:
        """Leases up to `room` due sessions; with `take_over`, also those whose lease ran out."""
        now = clock.now()
        async with self._database.transaction() as connection:
            wanted = {"now": now, "room": room, "take_over": take_over}
            rows = (await connection.execute(self._due, wanted)).all()
            claims = await _read(connection, rows, now)
            statuses = {row.id: row.status for row in rows}
            statuses |= {c.session.id: Status.RUNNING.value for c in claims if moves(c.inputs)}
            # One that cannot be read is leased too, so that it leaves the head of the queue.
            leased = {"lessee": lessee.name, "due_at": now + lessee.lease}
            updates = [
                {"id": row.id, "epoch": row.epoch + 1, "status": statuses[row.id], **leased}
                for row in rows
            ]
            await update_rows(connection, sessions, updates)
        return claims

    async def commit(self, lessee: Lessee, claim: Claim) -> bool:
        """Commits one step. False once the lease is gone, whether handed back or lost."""
        session = claim.session
        step = _Step(lessee, claim, encode_step(session, claim.steps, claim.inputs, self.announces))
        inputs = await self._group.submit(step, step.encoded.size)
        if session.changes.letters:
            self._signals.outbox_due.ring()
        self._signals.changed(session.id)
        session.changes = Changes()
        claim.steps, claim.committed = claim.steps + 1, step.encoded.snapshot
        claim.inputs = inputs or []
        return inputs is not None

    async def renew(self, lessee: Lessee, claims: list[Claim]) -> list[Claim]:
        """Extends the leases, and returns those that turn out to be lost."""
        async with self._database.transaction() as connection:
            fences = await _lock(connection, claims)
            held = {claim.session.id for claim in claims if _fence(claim) in fences}
            await connection.execute(
                _LEASED, {"ids": [*held], "due_at": clock.now() + lessee.lease}
            )
        return [claim for claim in claims if claim.session.id not in held]

    async def hand_back(self, lessee: Lessee) -> None:
        """Makes all its sessions due, also those of a claim whose answer it did not wait for."""
        await self._group.close()
        async with self._database.transaction() as connection:
            wanted = {"name": lessee.name, "latest": clock.now() + 2 * lessee.lease}
            ids = list(await connection.scalars(_LEASED_TO, wanted))
            await connection.execute(_LEASED, {"ids": ids, "lessee": None, "due_at": clock.now()})
        self._signals.sessions_due.ring()

    async def _write(self, batch: list[_Step]) -> list[list[Input] | None]:
        now = clock.now()
        async with self._database.transaction() as connection:
            # Those that steps post to are locked along with them, to keep to one order.
            addressed = [id for step in batch for id, _ in step.encoded.changes.posts]
            fences = await _lock(connection, [step.claim for step in batch], addressed)
            stored = [fences.get(_fence(step.claim)) for step in batch]
            held = [step for step, steps in zip(batch, stored, strict=True) if steps is not None]
            # A step whose commit went through unheard is not written twice.
            new = [s.encoded for s, n in zip(batch, stored, strict=True) if n == s.claim.steps]

            resting = [s.claim.session for s in held if not s.claim.session.snapshot.is_working]
            waiting = await inboxes.envelopes(connection, [session.id for session in resting])
            for encoded in new:
                if left := encoded.taken and waiting.get(encoded.session):
                    left[:] = [entry for entry in left if entry.position not in encoded.taken]
            plans = {s.id: plan(s.snapshot, waiting[s.id], now) for s in resting}
            plans = await inboxes.with_items(connection, plans)

            going_on, handed_back, vacating = [], [], []
            for step in held:
                session = step.claim.session
                inputs = plans.get(session.id, [])
                row = _session_row(step, inputs, now)
                if session.snapshot.is_working or inputs:
                    going_on.append(row)
                else:
                    due = next_due(session.snapshot, waiting[session.id])
                    handed_back.append(row | {"lessee": None, "due_at": due})
                    if session.snapshot.is_gated and not session.snapshot.in_turn:
                        vacating.append({"id": random_id("vac"), "session": session.id})
            await write_steps(
                connection, new, now, ("insert", vacated_sessions, vacating),
                ("update", sessions, going_on), ("update", sessions, handed_back),
            )  # fmt: skip
            # Last, so that a session which rests in this very batch is woken like any other.
            await write_posts(connection, new, now)
        if vacating:
            self._signals.lanes_due.ring()
        has_posts = addressed or any(step.encoded.changes.births for step in batch)
        if has_posts or any(row["due_at"] for row in handed_back):
            self._signals.sessions_due.ring()
        for step, steps in zip(batch, stored, strict=True):
            step.claim.is_lost = steps is None
        kept = {row["id"]: plans.get(row["id"], []) for row in going_on}
        return [None if s.claim.is_lost else kept.get(s.claim.session.id) for s in batch]


async def _read(connection: AsyncConnection, rows: Sequence[Row[Any]], now: int) -> list[Claim]:
    try:
        loaded = await load(connection, rows)
        waiting = await inboxes.envelopes(connection, [row.id for row in rows])
        plans = {s.id: plan(s.snapshot, waiting[s.id], now) for s in loaded}
        plans = await inboxes.with_items(connection, plans)
    except UnknownFormat as error:
        if len(rows) > 1:
            return [claim for row in rows for claim in await _read(connection, [row], now)]
        log.error("session passed over", session=rows[0].id, cause=str(error))
        return []
    return [
        Claim(session, row.epoch + 1, row.steps, plans[row.id], row.snapshot)
        for row, session in zip(rows, loaded, strict=True)
    ]


async def _lock(
    connection: AsyncConnection, claims: list[Claim], others: Sequence[str] = ()
) -> dict[_Fence, int]:
    """How many steps each has committed."""
    ids = [claim.session.id for claim in claims] + [*others]
    rows = (await connection.execute(_FENCES, {"ids": ids})).all()
    return {(id, incarnation, epoch): steps for id, incarnation, epoch, steps in rows}


def _fence(claim: Claim) -> _Fence:
    return claim.session.id, claim.session.incarnation, claim.epoch


def _session_row(step: _Step, inputs: list[Input], now: int) -> dict[str, Any]:
    snapshot = step.claim.session.snapshot
    status = Status.RUNNING if inputs and moves(inputs) else snapshot.status
    return {
        "id": step.claim.session.id,
        "snapshot": step.encoded.snapshot,
        "version": snapshot.version,
        "cost": min(round(snapshot.usage.cost * PER_DOLLAR), _MAX_COST),
        "status": None if status is Status.QUEUED else str(status),
        "steps": step.claim.steps + 1,
        "lessee": step.lessee.name,
        "updated_at": now,
    }
