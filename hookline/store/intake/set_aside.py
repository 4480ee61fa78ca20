"""Records from the stream that the database refused. They are kept whole, to be admitted again."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from sqlalchemy import select

from hookline.core import clock
from hookline.core.texts import clean_text, excerpt
from hookline.store.sql import dialects
from hookline.store.sql.database import Database
from hookline.store.tables import set_aside_records


class Kept(NamedTuple):
    place: str
    key: str
    value: bytes


class SetAside:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def keep(self, place: str, key: str, value: bytes, error: Exception) -> str:
        """Returns the cause, as it was stored."""
        row = {"place": place, "key": clean_text(key), "value": value, "at": clock.now()}
        async with self._database.transaction() as connection:
            keep_once = dialects.insert(connection, set_aside_records).on_conflict_do_nothing()
            await connection.execute(keep_once, row | {"cause": (cause := cause_of(error))})
        return cause

    async def oldest_first(self) -> AsyncIterator[Kept]:
        """One at a time, since each may be large."""
        places = select(set_aside_records.c.place).order_by(
            set_aside_records.c.at, set_aside_records.c.place
        )
        whole = select(
            set_aside_records.c.place, set_aside_records.c.key, set_aside_records.c.value
        )
        for (place,) in await self._database.fetch(places):
            for row in await self._database.fetch(whole.where(set_aside_records.c.place == place)):
                yield Kept(*row)

    async def remove(self, place: str) -> None:
        async with self._database.transaction() as connection:
            await connection.execute(
                set_aside_records.delete().where(set_aside_records.c.place == place)
            )


def cause_of(error: Exception) -> str:
    # The first line only: the database's further lines quote the row.
    return excerpt(clean_text(str(getattr(error, "orig", error))).partition("\n")[0], 500)
