"""What agents remember from one session to the next."""

from typing import NamedTuple

from sqlalchemy import func, select

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.errors import Invalid
from hookline.store.access import audit
from hookline.store.sql import dialects
from hookline.store.sql.database import Database
from hookline.store.tables import memories

MAX_KEYS = 10_000
MAX_KEY = 500
MAX_VALUE = 100_000


class Recollection(NamedTuple):
    key: str
    value: str
    updated_at: int


class Memory:
    """One agent's. No operation names an agent, so whoever holds this can reach no other's."""

    def __init__(self, database: Database, environment: str, agent: str) -> None:
        self._database = database
        self._environment = environment
        self._agent = agent
        self._is_own = (memories.c.environment == environment) & (memories.c.agent == agent)

    async def page(self, after: str, limit: int) -> list[Recollection]:
        query = select(*memories.c[Recollection._fields]).where(
            self._is_own, memories.c.key > after
        )
        rows = await self._database.fetch(query.order_by(memories.c.key).limit(limit))
        return [Recollection(*row) for row in rows]

    async def keys(self) -> list[str]:
        query = select(memories.c.key).where(self._is_own).order_by(memories.c.key)
        return [key for (key,) in await self._database.fetch(query)]

    async def get(self, key: str) -> Recollection | None:
        query = select(*memories.c[Recollection._fields]).where(self._is_own).filter_by(key=key)
        return next((Recollection(*row) for row in await self._database.fetch(query)), None)

    async def set(self, key: str, value: str | None, by: Actor | None = None) -> None:
        """None removes the key. `by` is the operator, when it is not the agent itself."""
        if not (key.strip() and len(key) <= MAX_KEY):
            raise Invalid(f"a memory's key has 1 to {MAX_KEY} characters")
        if len(value or "") > MAX_VALUE:
            raise Invalid(f"a memory's value has at most {MAX_VALUE:,} characters")
        async with self._database.transaction() as connection:
            if value is None:
                await connection.execute(memories.delete().where(self._is_own).filter_by(key=key))
            else:
                others = select(func.count()).where(self._is_own, memories.c.key != key)
                if (await connection.scalar(others) or 0) >= MAX_KEYS:
                    raise Invalid(f"an agent remembers at most {MAX_KEYS:,} keys. Delete some.")
                new = {"value": value, "updated_at": clock.now()}
                put = dialects.insert(connection, memories).values(
                    environment=self._environment, agent=self._agent, key=key, **new
                )
                await connection.execute(
                    put.on_conflict_do_update(index_elements=memories.primary_key, set_=new)
                )
            if by:
                details = {"key": key, "removed": value is None}
                entry = audit.Entry(self._environment, by, "memory_edited", self._agent, details)
                await audit.note(connection, entry)
