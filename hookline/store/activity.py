"""Counts over a span of time, for charts."""

from typing import NamedTuple

from sqlalchemy import BigInteger, bindparam, case, cast, func, literal_column, select

from hookline.store.sessions.budgets import PER_DOLLAR
from hookline.store.sql.database import Database
from hookline.store.tables import deliveries, sessions

_SINCE, _STEP = bindparam("since", type_=BigInteger), bindparam("step", type_=BigInteger)
_BUCKET = literal_column("bucket", BigInteger)

_DELIVERIES = (
    select(
        ((deliveries.c.received_at - _SINCE) // _STEP).label("bucket"),
        *deliveries.c["deployment", "outcome"],
        func.count(),
    )
    .where(deliveries.c.environment == bindparam("env"), deliveries.c.deployment.is_not(None))
    .where(deliveries.c.received_at >= _SINCE)
    .group_by(_BUCKET, *deliveries.c["deployment", "outcome"])
)
# A session's cost includes its children's.
_OWN_COST = case((sessions.c.parent.is_(None), sessions.c.cost))
_SESSIONS = (
    select(
        ((sessions.c.created_at - _SINCE) // _STEP).label("bucket"),
        *sessions.c["workflow", "status"],
        func.count(),
        cast(func.coalesce(func.sum(_OWN_COST), 0), BigInteger),
    )
    .where(sessions.c.environment == bindparam("env"), sessions.c.created_at >= _SINCE)
    .where(sessions.c.status.is_not(None))
    .group_by(_BUCKET, *sessions.c["workflow", "status"])
)


class Count(NamedTuple):
    bucket: int
    """How many steps after the start of the span."""
    of: str
    """A deployment or a workflow."""
    outcome: str
    number: int
    cost: float = 0


class Activity:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def deliveries(self, environment: str, since: int, step: int) -> list[Count]:
        rows = await self._database.fetch(_DELIVERIES, env=environment, since=since, step=step)
        return [Count(*row) for row in rows]

    async def sessions(self, environment: str, since: int, step: int) -> list[Count]:
        """By when each was created, with its status and its cost so far."""
        rows = await self._database.fetch(_SESSIONS, env=environment, since=since, step=step)
        return [Count(*row)._replace(cost=row[-1] / PER_DOLLAR) for row in rows]
