"""What steps have ordered to be sent. Gateways take it from here, at least once."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from sqlalchemy import Row, bindparam, exists, select

from hookline.core import clock
from hookline.core.letters import Message
from hookline.store import codecs
from hookline.store.database import Database
from hookline.store.dialects import among, among_pairs
from hookline.store.tables import outbox

OutboxStatus = Literal["pending", "sent", "skipped", "failed"]

_EARLIER = outbox.alias()
_DUE = (
    select(outbox)
    .where(outbox.c.due_at <= bindparam("now"))
    .where(
        ~exists().where(
            _EARLIER.c.session == outbox.c.session,
            _EARLIER.c.kind == outbox.c.kind,
            _EARLIER.c.position < outbox.c.position,
            _EARLIER.c.status == "pending",
        )
    )
    .order_by(outbox.c.due_at)
    .limit(bindparam("room"))
)
_TAKE = _DUE.where(outbox.c.kind == bindparam("kind")).with_for_update(skip_locked=True)
_UPDATE = outbox.update().where(among(outbox.c.id, "ids"))
# A letter that was settled meanwhile has a further attempt, and a due time of its own.
_RENEW = outbox.update().where(among_pairs(outbox.c.id, outbox.c.attempts, "held"))
_OF_SESSIONS = select(outbox).where(among(outbox.c.session, "ids")).order_by(outbox.c.message)


class Letter(NamedTuple):
    id: str
    session: str
    kind: str
    message: Message
    status: OutboxStatus
    attempts: int
    error: str | None
    created_at: int


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def take(
        self, rooms: Mapping[str, int], lease: int, *, keep: list[Letter]
    ) -> list[Letter]:
        """Leases due letters by kind, and renews `keep`. One whose lease ends is due again."""
        now = clock.now()
        if not keep and not await self._database.fetch(_DUE, now=now, room=1):
            return []
        async with self._database.transaction() as connection:
            held = [(letter.id, letter.attempts) for letter in keep]
            await connection.execute(_RENEW, {"held": held, "due_at": now + lease})
            rows: list[Row[Any]] = []
            for kind, room in rooms.items():
                rows += await connection.execute(_TAKE, {"now": now, "kind": kind, "room": room})
            await connection.execute(_UPDATE, {"ids": [r.id for r in rows], "due_at": now + lease})
        return [_letter(row) for row in rows]

    async def settle(
        self,
        letter: Letter,
        status: OutboxStatus,
        error: str | None = None,
        due_at: int | None = None,
    ) -> None:
        values = {
            "status": status,
            "error": error,
            "due_at": due_at,
            "attempts": letter.attempts + 1,
        }
        async with self._database.transaction() as connection:
            await connection.execute(_UPDATE, {"ids": [letter.id], **values})

    async def of_sessions(self, ids: list[str]) -> list[Letter]:
        return [_letter(row) for row in await self._database.fetch(_OF_SESSIONS, ids=ids)]


def _letter(row: Row[Any]) -> Letter:
    message = codecs.MESSAGE.decode(row.message)
    return Letter(
        row.id, row.session, row.kind, message, row.status, row.attempts, row.error, row.created_at
    )
