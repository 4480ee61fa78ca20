"""How far each schedule has come. Gateways keep the time, and catch up from here."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.access import Action, Actor
from hookline.core.deliveries import Delivery
from hookline.store.access import audit
from hookline.store.sql.bulk import insert_rows
from hookline.store.sql.database import Database
from hookline.store.tables import schedules

_ONE = schedules.update().where(
    schedules.c.environment == bindparam("env"), schedules.c.name == bindparam("schedule")
)
_ADVANCE = _ONE.where(schedules.c.cursor < bindparam("to")).values(cursor=bindparam("to"))


class Standing(NamedTuple):
    plan: str
    since: int
    """When this plan was published, or last resumed. Nothing before that is made up for."""
    cursor: int
    """The latest instant that has been admitted."""
    paused: bool


class Schedules:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(self) -> dict[tuple[str, str], Standing]:
        """By environment and name."""
        return {
            (row.environment, row.name): Standing(row.plan, row.since, row.cursor, bool(row.paused))
            for row in await self._database.fetch(select(schedules))
        }

    async def set_paused(self, environment: str, name: str, paused: bool, by: Actor) -> None:
        change = _ONE.where(schedules.c.paused != int(paused))
        action: Action = "paused" if paused else "resumed"
        async with self._database.transaction() as connection:
            values = {"env": environment, "schedule": name, "paused": int(paused)}
            if (await connection.execute(change, values | {"since": clock.now()})).rowcount:
                await audit.note(connection, audit.Entry(environment, by, action, name))


async def publish(
    connection: AsyncConnection, environment: str, plans: Mapping[str, str], now: int
) -> None:
    """A schedule whose plan is unchanged keeps its place, and any stays paused."""
    own = schedules.c.environment == environment
    locked = select(schedules.c.name, schedules.c.plan).where(own).order_by(schedules.c.name)
    known = {row.name: row.plan for row in await connection.execute(locked.with_for_update())}
    await connection.execute(schedules.delete().where(own, schedules.c.name.not_in(plans)))
    fresh = {"environment": environment, "since": now, "cursor": 0, "paused": 0}
    added = [fresh | {"name": name, "plan": plans[name]} for name in plans.keys() - known]
    await insert_rows(connection, schedules, added)
    for name in (name for name in known if plans.get(name, known[name]) != known[name]):
        changed = {"plan": plans[name], "since": now}
        await connection.execute(_ONE, {"env": environment, "schedule": name} | changed)


async def advance(connection: AsyncConnection, deliveries: Iterable[Delivery]) -> None:
    planned = sorted(
        (d.environment, d.deployment, d.planned_at) for d in deliveries if d.planned_at
    )
    if planned:
        rows = [{"env": env, "schedule": name, "to": at} for env, name, at in planned]
        await connection.execute(_ADVANCE, rows)
