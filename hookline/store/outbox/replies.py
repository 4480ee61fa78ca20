"""Reading a session's chat replies, which stay in the outbox after they are sent."""

from typing import NamedTuple

from sqlalchemy import BigInteger, bindparam, case, exists, or_, select

from hookline.core.letters import Reply
from hookline.store.outbox.letters import OutboxStatus
from hookline.store.sql import codecs
from hookline.store.sql.database import Database
from hookline.store.tables import awaited_firings, deliveries, held_firings, outbox, sessions

_BORN = select(sessions.c.created_at).where(sessions.c.id == bindparam("id")).scalar_subquery()
_SEEN = case((bindparam("born") == _BORN, bindparam("after", type_=BigInteger)), else_=-1)
_AFTER = (
    select(outbox, _BORN.label("born"))
    .where(outbox.c.session == bindparam("id"), outbox.c.kind == "reply")
    .where(outbox.c.position > _SEEN)
    .order_by(outbox.c.position)
    .limit(bindparam("limit"))
)
_IS_ON_ITS_WAY = select(
    or_(
        ~exists().where(deliveries.c.id == bindparam("id")),
        exists().where(awaited_firings.c.delivery == bindparam("id")),
        exists().where(held_firings.c.delivery == bindparam("id")),
    )
)


class Place(NamedTuple):
    born: int = 0
    """When its session was created. One that follows a purged one counts from 0 again."""
    position: int = -1


class StoredReply(NamedTuple):
    place: Place
    reply: Reply
    status: OutboxStatus
    attempts: int
    error: str | None
    created_at: int


class Replies:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def after(self, session: str, place: Place, limit: int) -> list[StoredReply]:
        """Oldest first. Positions begin at 0."""
        born, after = place
        rows = await self._database.fetch(_AFTER, id=session, born=born, after=after, limit=limit)
        return [
            StoredReply(
                Place(r.born, r.position), reply, r.status, r.attempts, r.error, r.created_at
            )
            for r in rows
            if isinstance(reply := codecs.MESSAGE.decode(r.message), Reply)
        ]

    async def is_on_its_way(self, delivery: str) -> bool:
        """Whether the stream or flow control still has a firing of this delivery."""
        return bool((await self._database.fetch(_IS_ON_ITS_WAY, id=delivery))[0][0])
