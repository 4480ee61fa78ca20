"""Whether each workflow takes new sessions, and whether those that it has go on."""

import asyncio
from typing import Literal

from msgspec.structs import replace
from sqlalchemy import bindparam, exists, func, select, union_all
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.deliveries import Delivery
from hookline.core.inbox import Act, moves
from hookline.core.snapshots import Status
from hookline.store.access import audit
from hookline.store.hints.signals import Signals
from hookline.store.sessions.leases import Claim
from hookline.store.sql import dialects
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.tables import IS_PARKED, IS_UNFINISHED, admission_states, deliveries, sessions

State = Literal["active", "draining", "suspended"]
Key = tuple[str, str]
"""An environment and a workflow."""

MOST_COUNTED = 100_000
HELD = 2**62
"""As a session's `due_at`: never, until its workflow's state changes or something reaches it."""

_ALL = select(admission_states)
_IS_THIS = (
    admission_states.c.environment == bindparam("env"),
    admission_states.c.workflow == bindparam("slug"),
)
# Holding a session and waking the held both take this lock first, so that none is missed.
_LOCK = select(admission_states.c.state).where(*_IS_THIS).with_for_update()
_ITS_OWN = (sessions.c.environment == bindparam("env"), sessions.c.workflow == bindparam("slug"))
_DRAINED = (
    admission_states.update()
    .where(*_IS_THIS, admission_states.c.state == "draining")
    .where(~exists().where(*_ITS_OWN, IS_UNFINISHED, sessions.c.due_at.is_distinct_from(HELD)))
    .values(state="suspended")
)
_HELD = select(sessions.c.id).where(sessions.c.due_at == HELD, *_ITS_OWN)
_WAKE = sessions.update().where(
    sessions.c.id.in_(_HELD.order_by(sessions.c.id).with_for_update().scalar_subquery())
)
_HOLD = (
    sessions.update()
    .where(sessions.c.id == bindparam("session"), sessions.c.epoch == bindparam("held"))
    .values(lessee=None, due_at=HELD, status=Status.QUEUED.value)
)
_IS_BUSY = sessions.c.status.in_([Status.QUEUED.value, Status.RUNNING.value])
# Apart, since each has an index of its own.
_COUNTED = union_all(
    *(select(sessions.c.workflow).where(*_ITS_OWN, kind) for kind in (IS_PARKED, _IS_BUSY))
)
_COUNT = select(func.count()).select_from(_COUNTED.limit(MOST_COUNTED).subquery())
_STORED = select(deliveries.c.id).where(among(deliveries.c.id, "ids"))
_UNDER_WAY = select(sessions.c.id).where(among(sessions.c.id, "ids"), IS_UNFINISHED)


class AdmissionStates:
    def __init__(self, database: Database, signals: Signals) -> None:
        self._database = database
        self._signals = signals
        self._recent: dict[Key, State] = {}
        self._reading = asyncio.Lock()

    def recently(self, environment: str, workflow: str) -> State:
        """A hint, which is as old as the last look. The database has the last word."""
        return self._recent.get((environment, workflow), "active")

    async def refresh(self) -> None:
        """Also suspends the workflows that have drained."""
        async with self._reading:
            found = {(r.environment, r.workflow): r.state for r in await self._database.fetch(_ALL)}
            for env, slug in [key for key, state in found.items() if state == "draining"]:
                async with self._database.transaction() as connection:
                    if (await connection.execute(_DRAINED, {"env": env, "slug": slug})).rowcount:
                        found[env, slug] = "suspended"
            self._recent = found

    async def unfinished(self, environment: str, workflow: str) -> int:
        return int((await self._database.fetch(_COUNT, env=environment, slug=workflow))[0][0])

    async def set(self, environment: str, workflow: str, state: State, by: Actor) -> None:
        which = {"env": environment, "slug": workflow}
        row = {"environment": environment, "workflow": workflow, "state": "active"}
        async with self._database.transaction() as connection:
            create = dialects.insert(connection, admission_states).on_conflict_do_nothing()
            await connection.execute(create, row)
            if (before := await connection.scalar(_LOCK, which)) != state:
                change = admission_states.update().where(*_IS_THIS).values(state=state)
                await connection.execute(change, which)
                await connection.execute(_WAKE, which | {"due_at": clock.now()})
                details = {"from": before, "to": state}
                entry = audit.Entry(environment, by, "admission_set", workflow, details)
                await audit.note(connection, entry)
        await self.refresh()
        self._signals.sessions_due.ring()

    async def hold(self, claim: Claim) -> bool:
        """True when the session may take no step. Its lease has then been given up."""
        session = claim.session
        state = self._recent.get((session.environment, session.workflow), "active")
        if state == "active" or not _must_wait(claim, state):
            return False
        async with self._database.transaction() as connection:
            which = {"env": session.environment, "slug": session.workflow}
            if not _must_wait(claim, await connection.scalar(_LOCK, which)):
                return False
            await connection.execute(_HOLD, {"session": session.id, "held": claim.epoch})
        self._signals.changed(session.id)
        return True


def _must_wait(claim: Claim, state: State | None) -> bool:
    snapshot = claim.session.snapshot
    acts = {taken.act for taken in claim.inputs}
    # A caller's call, or a firing for a session under way, is kept waiting and not refused.
    is_unscreened = Act.OPEN in acts and (snapshot.lineage is not None or snapshot.turn > 0)
    if state != "suspended" and not (state == "draining" and is_unscreened):
        return False
    return Act.CANCEL not in acts and (snapshot.is_working or moves(claim.inputs))


async def screen(connection: AsyncConnection, batch: list[Delivery]) -> list[Delivery]:
    """The deliveries, less the firings that would start a session where none is taken."""
    states = {(r.environment, r.workflow): r.state for r in await connection.execute(_ALL)}
    watched = [d for d in batch if any((d.environment, f.workflow) in states for f in d.firings)]
    if not watched:
        return batch
    ids = [id for each in watched for id in (each.id, each.refusal_id)]
    stored = set(await connection.scalars(_STORED, {"ids": ids}))
    reached = [firing.session for each in watched for firing in each.firings]
    under_way = set(await connection.scalars(_UNDER_WAY, {"ids": reached}))

    def screened(delivery: Delivery) -> Delivery:
        if delivery.refusal_id in stored:
            # Another copy of this very arrival, as Kafka may bring, shares its fate.
            return replace(delivery, id=delivery.refusal_id, firings=[])
        refusals = {
            firing.route: f"the workflow {firing.workflow} is {state}, and takes no new sessions"
            for firing in delivery.firings
            if (state := states.get((delivery.environment, firing.workflow), "active")) != "active"
            and firing.hold is None
            and firing.session not in under_way
        }
        return delivery.without(refusals) if refusals and delivery.id not in stored else delivery

    return [screened(each) if each.firings else each for each in batch]
