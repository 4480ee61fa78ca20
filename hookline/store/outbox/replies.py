"""Reading a session's chat replies, which stay in the outbox after they are sent."""

from typing import NamedTuple

from sqlalchemy import bindparam, exists, or_, select

from hookline.core.letters import Reply
from hookline.store.outbox.letters import OutboxStatus
from hookline.store.sql import codecs
from hookline.store.sql.database import Database
from hookline.store.tables import awaited_firings, deliveries, held_firings, outbox

_AFTER = (
    select(outbox)
    .where(outbox.c.session == bindparam("id"), outbox.c.kind == "reply")
    .where(outbox.c.position > bindparam("after"))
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


class StoredReply(NamedTuple):
    position: int
    reply: Reply
    status: OutboxStatus
    attempts: int
    error: str | None
    created_at: int


class Replies:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def after(self, session: str, position: int, limit: int) -> list[StoredReply]:
        """Oldest first. Positions begin at 0."""
        rows = await self._database.fetch(_AFTER, id=session, after=position, limit=limit)
        return [
            StoredReply(row.position, reply, row.status, row.attempts, row.error, row.created_at)
            for row in rows
            if isinstance(reply := codecs.MESSAGE.decode(row.message), Reply)
        ]

    async def is_on_its_way(self, delivery: str) -> bool:
        """Whether the stream or flow control still has a firing of this delivery."""
        return bool((await self._database.fetch(_IS_ON_ITS_WAY, id=delivery))[0][0])
