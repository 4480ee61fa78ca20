"""What is spent against each cap, and what is reserved. Amounts are billionths of a dollar."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, and_, bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core.ids import random_id
from hookline.store.sql import dialects
from hookline.store.sql.bulk import insert_rows
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.tables import budgets, reservations, sessions

PER_DOLLAR = 1_000_000_000

# Whoever reads or writes a budget's reservations holds this lock.
_LOCK = select(budgets).where(among(budgets.c.id, "ids")).order_by(budgets.c.id).with_for_update()
# After a takeover or a cancel, nobody knows what the call cost.
_IS_HELD = and_(sessions.c.epoch == reservations.c.epoch, sessions.c.lessee.is_not(None))
_RESERVED = (
    select(reservations, _IS_HELD.label("is_held"))
    .outerjoin(sessions, sessions.c.id == reservations.c.session)
    .where(among(reservations.c.budget, "ids"))
)
_RELEASE = reservations.delete().where(
    reservations.c.budget == bindparam("of"), reservations.c.id == bindparam("reservation")
)
_OF_SESSIONS = select(reservations).where(among(reservations.c.session, "ids"))
_REMOVE = budgets.delete().where(among(budgets.c.id, "ids"))
_ONE = budgets.update().where(budgets.c.id == bindparam("of"))
_CHARGE = _ONE.values(spent=budgets.c.spent + bindparam("cost"))
_RAISE = _ONE.where(budgets.c.ceiling < bindparam("to")).values(ceiling=bindparam("to"))


class Budget(NamedTuple):
    """What one cap is counted in: a session's, or a day's."""

    environment: str
    workflow: str
    session: str | None = None
    day: str | None = None
    is_for_trials: bool = False

    @property
    def id(self) -> str:
        pool = "trials" if self.is_for_trials else "live"
        return f"{self.environment}/{self.workflow}/{pool}/{self.session or self.day}"

    @staticmethod
    def is_of(id: str, environment: str, workflow: str) -> bool:
        return id.startswith(f"{environment}/{workflow}/")


class Reservation(NamedTuple):
    id: str
    budgets: list[str]
    amount: int


class Exhausted(NamedTuple):
    budget: Budget
    spent: int
    ceiling: int


class Budgets:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def reserve(
        self, session: str, epoch: int, caps: Mapping[Budget, int], least: int, most: int
    ) -> Reservation | Exhausted | None:
        """As much as `most` in every budget. None when only others' reservations are in the way."""
        named = {budget.id: budget for budget in caps}
        ids = sorted(named)
        new = [{"id": id, "day": named[id].day, "spent": 0, "ceiling": 0} for id in ids]
        async with self._database.transaction() as connection:
            create = dialects.insert(connection, budgets).on_conflict_do_nothing()
            await connection.execute(create, new)
            rows = (await connection.execute(_LOCK, {"ids": ids})).all()
            held, orphaned = await _settle_orphans(connection, ids)
            rooms = {}
            for row in rows:
                budget = named[row.id]
                spent, ceiling = row.spent + orphaned[row.id], max(caps[budget], row.ceiling)
                if ceiling - spent < least:
                    return Exhausted(budget, spent, ceiling)
                rooms[row.id] = ceiling - spent
            reservation = Reservation(random_id("res"), ids, min(most, *rooms.values()))
            if any(held[id] + reservation.amount > room for id, room in rooms.items()):
                return None
            row_of = {"id": reservation.id, "session": session, "epoch": epoch}
            added = [row_of | {"budget": id, "amount": reservation.amount} for id in ids]
            await insert_rows(connection, reservations, added)
        return reservation

    async def settle(self, reservation: Reservation, cost: int) -> None:
        async with self._database.transaction() as connection:
            await connection.execute(_LOCK, {"ids": reservation.budgets})
            for budget in reservation.budgets:
                await _settle(connection, budget, reservation.id, cost)

    async def raise_ceiling(self, budget: str, to: int) -> None:
        """Many sessions may be asked about one cap. Their answers raise it once."""
        async with self._database.transaction() as connection:
            await connection.execute(_RAISE, {"of": budget, "to": to})


async def close_accounts(connection: AsyncConnection, purged: Sequence[Row[Any]]) -> None:
    """Removes these sessions' own budgets. What they still reserve in others counts as spent."""
    own = [Budget(row.environment, row.workflow, row.id).id for row in purged]
    left = (await connection.execute(_OF_SESSIONS, {"ids": [row.id for row in purged]})).all()
    await connection.execute(_LOCK, {"ids": own + [row.budget for row in left]})
    for row in left:
        await _settle(connection, row.budget, row.id, row.amount)
    await connection.execute(_REMOVE, {"ids": own})


async def _settle_orphans(
    connection: AsyncConnection, ids: list[str]
) -> tuple[Counter[str], Counter[str]]:
    """By budget, what is still held, and what has now been counted as spent."""
    held, orphaned = Counter[str](), Counter[str]()
    row: Row[Any]
    for row in (await connection.execute(_RESERVED, {"ids": ids})).all():
        (held if row.is_held else orphaned)[row.budget] += row.amount
        if not row.is_held:
            await _settle(connection, row.budget, row.id, row.amount)
    return held, orphaned


async def _settle(connection: AsyncConnection, budget: str, reservation: str, cost: int) -> None:
    released = await connection.execute(_RELEASE, {"of": budget, "reservation": reservation})
    if released.rowcount:
        await connection.execute(_CHARGE, {"of": budget, "cost": cost})
