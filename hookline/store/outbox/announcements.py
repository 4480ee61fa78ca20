"""The part of the outbox that holds lifecycle events. A row goes once its event has been sent."""

from typing import NamedTuple

from sqlalchemy import bindparam, select

from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among_pairs
from hookline.store.tables import announcements

_NEXT = (
    select(announcements)
    .order_by(announcements.c.session, announcements.c.seq)
    .limit(bindparam("room"))
)
_REMOVE = announcements.delete().where(
    among_pairs(announcements.c.session, announcements.c.seq, "sent")
)


class Announcement(NamedTuple):
    session: str
    seq: int
    event: str


class Announcements:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def next(self, room: int) -> list[Announcement]:
        return [Announcement(*row) for row in await self._database.fetch(_NEXT, room=room)]

    async def remove(self, sent: list[Announcement]) -> None:
        async with self._database.transaction() as connection:
            await connection.execute(_REMOVE, {"sent": [(each.session, each.seq) for each in sent]})
