"""What steps have ordered to be sent. Gateways take it from here, at least once."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from sqlalchemy import Row, bindparam, exists, select

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.errors import Conflict, NotFound
from hookline.core.ids import derived_id, random_id
from hookline.core.letters import Memo, Message, Notice
from hookline.core.values import to_json
from hookline.store.access import audit
from hookline.store.sql import codecs
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among, among_pairs
from hookline.store.sql.pages import Page, Window, newest_first
from hookline.store.tables import outbox, sessions

OutboxStatus = Literal["pending", "sent", "skipped", "failed"]

_EARLIER = outbox.alias()
_DUE = (
    select(outbox)
    .where(outbox.c.due_at <= bindparam("now"))
    .where(
        ~exists().where(
            _EARLIER.c.session == outbox.c.session,
            _EARLIER.c.kind == outbox.c.kind,
            _EARLIER.c.destination == outbox.c.destination,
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
_OF_SESSIONS = (
    select(outbox)
    .where(among(outbox.c.session, "ids"))
    .order_by(outbox.c.position, outbox.c.message)
)
_LISTED = (
    select(outbox)
    .join(sessions, sessions.c.id == outbox.c.session)
    .where(sessions.c.environment == bindparam("environment"), outbox.c.kind != "completion")
)


class Letter(NamedTuple):
    id: str
    session: str
    kind: str
    message: Message
    status: OutboxStatus
    attempts: int
    error: str | None
    created_at: int
    """When it was ordered, or last ordered again."""
    receipts: list[str]


class Settlement(NamedTuple):
    status: OutboxStatus
    receipt: str | None = None
    error: str | None = None
    due_at: int | None = None


SENT, SKIPPED = Settlement("sent"), Settlement("skipped")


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
        return list(codecs.readable(rows, _letter))

    async def settle(self, letter: Letter, outcome: Settlement) -> None:
        values = {
            "status": outcome.status,
            "error": outcome.error,
            "due_at": outcome.due_at,
            "attempts": letter.attempts + 1,
            "receipts": to_json([*letter.receipts, *filter(None, [outcome.receipt])]),
        }
        async with self._database.transaction() as connection:
            await connection.execute(_UPDATE, {"ids": [letter.id], **values})

    async def of_sessions(self, ids: list[str]) -> list[Letter]:
        return [_letter(row) for row in await self._database.fetch(_OF_SESSIONS, ids=ids)]

    async def page(self, environment: str, window: Window, **filters: str | None) -> Page[Letter]:
        """Those for people and other systems."""
        query = _LISTED.params(environment=environment)
        rows, cursor = await newest_first(
            self._database, query, outbox.c.created_at, window, **filters
        )
        return Page([_letter(row) for row in rows], cursor)

    async def resend(self, environment: str, id: str, by: Actor) -> Letter:
        now = clock.now()
        wanted = _LISTED.where(outbox.c.id == id).with_for_update(of=outbox)
        async with self._database.transaction() as connection:
            if not (
                row := (await connection.execute(wanted, {"environment": environment})).first()
            ):
                raise NotFound(f"there is no notice {id}")
            if row.status == "pending":
                raise Conflict("this notice is still being tried")
            again = {"status": "pending", "error": None, "due_at": now, "created_at": now}
            await connection.execute(_UPDATE, {"ids": [id], **again})
            entry = audit.Entry(environment, by, "resent", id, {"session": row.session})
            await audit.note(connection, entry)
        return _letter(row)._replace(status="pending", error=None, created_at=now)


def letter_row(session: str, message: Message, position: int, now: int) -> dict[str, Any]:
    # A channel that is down holds up only what must come after its letter.
    destination = ""
    if isinstance(message, Notice):
        destination = derived_id(
            "way", message.decision, message.channel or "", message.approver or ""
        )
    elif isinstance(message, Memo):
        destination = derived_id("way", message.to.channel, message.to.person or "")
    return {
        "id": random_id("out"),
        "session": session,
        "message": to_json(message),
        "kind": message.__struct_config__.tag,
        "destination": destination,
        "position": position,
        "status": "pending",
        "attempts": 0,
        "receipts": "[]",
        "due_at": now,
        "created_at": now,
    }


def _letter(row: Row[Any]) -> Letter:
    return Letter(
        row.id, row.session, row.kind, codecs.MESSAGE.decode(row.message), row.status,
        row.attempts, row.error, row.created_at, codecs.RECEIPTS.decode(row.receipts),
    )  # fmt: skip
