"""Connections. Whatever the driver raises for an outage comes out as `Unavailable`."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from sqlalchemy import Connection, Executable, Row
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from hookline.core.errors import Unavailable
from hookline.store.sql import dialects


class Database:
    def __init__(self, writer: AsyncEngine, reader: AsyncEngine) -> None:
        self._writer = writer
        self._reader = reader

    def transaction(self) -> AbstractAsyncContextManager[AsyncConnection]:
        return _naming_outages(self._writer.begin())

    def reading(self) -> AbstractAsyncContextManager[AsyncConnection]:
        return _naming_outages(self._reader.connect())

    async def fetch(self, query: Executable, **parameters: Any) -> Sequence[Row[*tuple[Any, ...]]]:
        async with self.reading() as connection:
            return (await connection.execute(query, parameters)).all()

    async def migrate(self, upgrade: Callable[[Connection], None]) -> None:
        async with self.transaction() as connection:
            await dialects.lock_for_migration(connection)
            await connection.run_sync(upgrade)

    async def inspect(self, check: Callable[[Connection], None]) -> None:
        async with self.reading() as connection:
            await connection.run_sync(check)

    async def close(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()


@asynccontextmanager
async def _naming_outages(
    connecting: AbstractAsyncContextManager[AsyncConnection],
) -> AsyncIterator[AsyncConnection]:
    try:
        async with connecting as connection:
            yield connection
    except Exception as error:
        if dialects.is_outage(error):
            cause = getattr(error, "orig", error)
            raise Unavailable(
                f"the database is unavailable: {str(cause) or 'no answer'}"
            ) from error
        raise
