"""Reading sessions, and cancelling or steering one."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.actions import LateResult
from hookline.core.deliveries import Firing
from hookline.core.errors import NotFound
from hookline.core.events import Event
from hookline.core.launches import Control
from hookline.core.sessions import Session
from hookline.core.snapshots import Status
from hookline.store.access import audit
from hookline.store.hints.signals import Signals
from hookline.store.intake import holds
from hookline.store.sessions import families, inboxes
from hookline.store.sessions.families import unknown_session
from hookline.store.sessions.ownership import is_owned
from hookline.store.sql import codecs
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among_pairs
from hookline.store.sql.pages import Page, Window, newest_first
from hookline.store.tables import (
    IS_UNFINISHED,
    events,
    file_contents,
    journal,
    past_turns,
    session_attributes,
    sessions,
)

_POLL_SECONDS = 0.25

_STARTED = select(sessions).where(sessions.c.status.is_not(None))
_ONE = _STARTED.where(sessions.c.id == bindparam("id"), sessions.c.environment == bindparam("env"))
_STATUS = _ONE.with_only_columns(sessions.c.status)
_PAST_TURN = select(past_turns.c.snapshot).where(
    past_turns.c.session == bindparam("id"), past_turns.c.turn == bindparam("turn")
)
_LOG = (
    select(events.c.seq, events.c.data)
    .where(events.c.session == bindparam("id"), events.c.seq > bindparam("after"))
    .order_by(events.c.seq)
    .limit(bindparam("limit"))
)
_POINTED_AT = select(events.c.session, events.c.seq, events.c.data).where(
    among_pairs(events.c.session, events.c.seq, "pointers")
)
_CONTENT = select(file_contents.c.content).where(
    file_contents.c.session == bindparam("id"), file_contents.c.digest == bindparam("digest")
)
_JOURNAL = (
    select(journal.c.entry).where(journal.c.session == bindparam("id")).order_by(journal.c.position)
)
_UNFINISHED_CHILDREN = select(sessions.c.id, sessions.c.status).where(
    sessions.c.parent == bindparam("id"),
    IS_UNFINISHED,
)


class SessionRecord(NamedTuple):
    session: Session
    status: Status
    parent: str | None
    started_by: str
    created_at: int
    updated_at: int


class Sessions:
    def __init__(self, database: Database, signals: Signals) -> None:
        self._database = database
        self._signals = signals

    async def get(self, environment: str, id: str) -> SessionRecord:
        """`id` may be that of a firing which was merged into another session."""
        rows = await self._find(_ONE, environment, id)
        if not (records := rows and await self._records(rows)):
            raise unknown_session(id)
        return records[0]

    async def held_firing(self, environment: str, id: str) -> Firing | None:
        """The first that flow control holds for this session."""
        rows = await self._database.fetch(holds.FIRST_HELD, session=await self._survivor(id) or id)
        firings = (codecs.FIRING.decode(row.firing) for row in rows)
        return next((firing for firing in firings if firing.environment == environment), None)

    async def after_turn(self, environment: str, id: str, turn: int) -> SessionRecord:
        """The session as its `turn`th turn left it."""
        record = await self.get(environment, id)
        if turn == record.session.snapshot.turn:
            return record
        if not (rows := await self._database.fetch(_PAST_TURN, id=record.session.id, turn=turn)):
            raise NotFound(f"session {id} has had no turn {turn}")
        session = record.session
        session.snapshot = codecs.SNAPSHOT.decode(rows[0].snapshot)
        async with self._database.reading() as connection:
            await _follow_pointers(connection, [session])
        if _is_purged(session):
            raise unknown_session(id)
        return record._replace(status=session.snapshot.status)

    async def status(self, environment: str, id: str) -> Status | None:
        rows = await self._find(_STATUS, environment, id)
        return Status(rows[0].status) if rows else None

    async def belongs(self, environment: str, id: str, owner: str) -> bool:
        """An alias belongs to nobody, since only deployments' firings are merged."""
        owned = _STATUS.where(is_owned(sessions.c.id, owner))
        return bool(await self._database.fetch(owned, id=id, env=environment))

    async def wait(
        self,
        environment: str,
        id: str,
        statuses: Collection[Status],
        seconds: float,
        owner: str | None = None,
    ) -> bool:
        """True once the session exists with one of `statuses`, and False after `seconds`.

        With `owner`, another's session takes as long as one that does not exist.
        """
        time = asyncio.get_running_loop().time
        deadline = time() + seconds
        with self._signals.watching(id) as bell:
            while (left := deadline - time()) > 0 and not self._signals.stopping:
                is_seen = owner is None or await self.belongs(environment, id, owner)
                if is_seen and await self.status(environment, id) in statuses:
                    return True
                await bell.wait(min(left, _POLL_SECONDS))
        return False

    async def page(
        self,
        environment: str,
        window: Window,
        having: Sequence[tuple[str, str]],
        owner: str | None = None,
        *,
        only_roots: bool = False,
        **filters: str | None,
    ) -> Page[SessionRecord]:
        """`having` holds attributes, all of which a session must have."""
        query, time = _STARTED, sessions.c.created_at
        if owner is not None:
            query = query.where(is_owned(sessions.c.id, owner))
        if only_roots:
            query = query.where(sessions.c.parent.is_(None))
        for name, value in having:
            holders = select(session_attributes.c.session).filter_by(name=name, value=value)
            query = query.where(sessions.c.id.in_(holders))
        rows, cursor = await newest_first(
            self._database, query, time, window, environment=environment, **filters
        )
        return Page(await self._records(rows), cursor)

    async def events(self, id: str, *, after: int, limit: int) -> dict[int, Event]:
        rows = await self._database.fetch(_LOG, id=id, after=after, limit=limit)
        return {seq: codecs.EVENT.decode(data) for seq, data in rows}

    async def content(self, id: str, digest: str) -> bytes:
        rows = await self._database.fetch(_CONTENT, id=id, digest=digest)
        return bytes(rows[0].content)

    async def journal(self, id: str) -> list[str]:
        return [entry for (entry,) in await self._database.fetch(_JOURNAL, id=id)]

    async def has_written(self, id: str) -> bool:
        """Whether it or a descendant has ever sent a write outside."""
        family = select(sessions.c.snapshot).where(sessions.c.id.in_(families.FAMILY))
        rows = await self._database.fetch(family, head=id)
        return any(codecs.SNAPSHOT.decode(row.snapshot).has_written for row in rows)

    async def tell(self, id: str, result: LateResult) -> None:
        async with self._database.transaction() as connection:
            await inboxes.post(connection, [(id, result)], clock.now())
        self._signals.sessions_due.ring()

    async def cancel(self, environment: str, id: str, by: Actor) -> int:
        """Returns the turn. It and its descendants then commit no step and take no answer."""
        turn = None
        if await self.status(environment, id) is None:
            async with self._database.transaction() as connection:
                await holds.let_in_to_cancel(connection, environment, id)
                turn = await families.cancel(connection, environment, id, by)
        while turn is None:
            async with self._database.transaction() as connection:
                turn = await families.cancel(connection, environment, id, by)
        self._signals.sessions_due.ring()
        return turn

    async def cancel_children(self, children: list[str], by: str) -> None:
        """For their parent, which hears of each by its report. A finished one stays as it is."""
        is_done = False
        while not is_done:
            async with self._database.transaction() as connection:
                if is_done := (rows := await families.lock(connection, children)) is not None:
                    await families.revoke(connection, rows or {}, by)
        self._signals.sessions_due.ring()

    async def steer(self, environment: str, id: str, control: Control, by: Actor) -> None:
        details = {"command": control.command, "agent": control.agent, "reason": control.reason}
        async with self._database.transaction() as connection:
            families.check_unfinished(
                (await inboxes.lock(connection, [id])).get(id), environment, id
            )
            await inboxes.post(connection, [(id, control)], clock.now())
            await audit.note(connection, audit.Entry(environment, by, "steered", id, details))
        self._signals.sessions_due.ring()

    async def unfinished_children(self, id: str) -> dict[str, Status]:
        rows = await self._database.fetch(_UNFINISHED_CHILDREN, id=id)
        return {child: Status(status) for child, status in rows}

    async def _find(self, query: Select[Any], environment: str, id: str) -> Sequence[Row[Any]]:
        rows = await self._database.fetch(query, id=id, env=environment)
        if rows or not (survivor := await self._survivor(id)):
            return rows
        return await self._database.fetch(query, id=survivor, env=environment)

    async def _survivor(self, id: str) -> str | None:
        rows = await self._database.fetch(holds.SURVIVOR.limit(1), session=id)
        return rows[0].into_session if rows else None

    async def _records(self, rows: Sequence[Row[Any]]) -> list[SessionRecord]:
        async with self._database.reading() as connection:
            loaded = await load(connection, rows)
        return [
            SessionRecord(
                session, Status(r.status), r.parent, r.started_by, r.created_at, r.updated_at
            )
            for r, session in zip(rows, loaded, strict=True)
            if not _is_purged(session)
        ]


def _is_purged(session: Session) -> bool:
    """Since its row was read."""
    return not session.snapshot.pointers() <= session.log.keys()


async def load(connection: AsyncConnection, rows: Sequence[Row[Any]]) -> list[Session]:
    loaded = [
        Session(
            r.id,
            r.environment,
            r.workflow,
            r.key,
            r.incarnation,
            codecs.SNAPSHOT.decode(r.snapshot),
        )
        for r in rows
    ]
    await _follow_pointers(connection, loaded)
    return loaded


async def _follow_pointers(connection: AsyncConnection, loaded: list[Session]) -> None:
    logs = {session.id: session.log for session in loaded}
    pointers = [(session.id, seq) for session in loaded for seq in session.snapshot.pointers()]
    if pointers:
        for id, seq, data in await connection.execute(_POINTED_AT, {"pointers": pointers}):
            logs[id][seq] = codecs.EVENT.decode(data)
