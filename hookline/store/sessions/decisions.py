"""Decisions, and the transactions in which they are answered, reminded of and expired."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from sqlalchemy import Row, bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock, voting
from hookline.core.access import Actor
from hookline.core.decisions import Decision, Vote
from hookline.core.errors import NotFound
from hookline.core.family import Report
from hookline.core.ids import line_of
from hookline.core.inbox import Answer
from hookline.core.snapshots import Status
from hookline.core.values import to_json
from hookline.store.access import audit
from hookline.store.hints.signals import Signals
from hookline.store.outbox.letters import letter_row
from hookline.store.sessions import inboxes
from hookline.store.sessions.families import FAMILY
from hookline.store.sessions.ownership import is_owned
from hookline.store.sql import codecs
from hookline.store.sql.bulk import insert_rows, update_rows
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.sql.pages import Page, Window, newest_first
from hookline.store.tables import decisions, outbox

TENDED_AT_ONCE = 100

_AUDITED = ("choice", "comment", "override", "signed_in")
_ONE = select(decisions).where(decisions.c.id == bindparam("decision"))
_DUE = (
    select(decisions)
    .where(decisions.c.due_at <= bindparam("now"))
    .order_by(decisions.c.due_at)
    .limit(TENDED_AT_ONCE)
)
# Read again under the sessions' locks: another gateway, or a vote, may have come first.
_STILL_DUE = _DUE.where(among(decisions.c.id, "ids"))


class Decisions:
    def __init__(self, database: Database, signals: Signals) -> None:
        self._database = database
        self._signals = signals

    async def get(self, id: str, environment: str | None = None) -> Decision:
        rows = await self._database.fetch(_ONE, decision=id)
        if not rows or environment not in (None, rows[0].environment):
            raise NotFound(f"there is no decision {id}")
        return read_decision(rows[0])

    async def page(
        self,
        environment: str,
        window: Window,
        session: str | None = None,
        owner: str | None = None,
        **filters: str | None,
    ) -> Page[Decision]:
        """A session's decisions include its descendants'."""
        query, time = select(decisions), decisions.c.created_at
        if owner is not None:
            query = query.where(is_owned(decisions.c.session, owner))
        if session is not None:
            family = [id for (id,) in await self._database.fetch(FAMILY, head=session)]
            query = query.where(decisions.c.session.in_(family))
        rows, cursor = await newest_first(
            self._database, query, time, window, environment=environment, **filters
        )
        return Page([read_decision(row) for row in rows], cursor)

    async def vote(self, asked: Decision, vote: Vote, by: Actor) -> Decision:
        async with self._database.transaction() as connection:
            # The session's lock orders this against other answers, the deadline and a cancel.
            await inboxes.lock(connection, line_of(asked.session))
            if not (row := (await connection.execute(_ONE, {"decision": asked.id})).first()):
                raise NotFound(f"there is no decision {asked.id}")
            before = read_decision(row)
            if (decision := voting.cast(before, vote)) is before:
                return decision
            await change(connection, [(before, decision)], vote.at)
            details = {name: getattr(vote, name) for name in _AUDITED}
            details |= {"session": decision.session, "closed": decision.status != "open"}
            entry = audit.Entry(decision.environment, by, "decided", decision.id, details)
            await audit.note(connection, entry)
        self._ring()
        return decision

    async def serve(self) -> None:
        """Reminds, escalates, expires and follows up on cancels, until it is cancelled."""
        await self._signals.decisions_due.answer(self._tend_all)

    async def _tend_all(self) -> None:
        while due := await self._database.fetch(_DUE, now=clock.now()):
            await self._tend(due)

    async def _tend(self, due: Sequence[Row[Any]]) -> None:
        async with self._database.transaction() as connection:
            await inboxes.lock(connection, [id for row in due for id in line_of(row.session)])
            now = clock.now()
            wanted = {"now": now, "ids": [row.id for row in due]}
            rows = (await connection.execute(_STILL_DUE, wanted)).all()
            found = list(codecs.readable(rows, read_decision))
            unread = {row.id for row in rows} - {each.id for each in found}
            later = [{"id": id, "due_at": now + clock.MINUTE} for id in unread]
            await update_rows(connection, decisions, later)
            await change(connection, [(each, voting.aged(each, now)) for each in found], now)
        self._ring()

    def _ring(self) -> None:
        self._signals.sessions_due.ring()
        self._signals.outbox_due.ring()


async def change(
    connection: AsyncConnection, changes: list[tuple[Decision, Decision]], now: int
) -> None:
    """Writes each decision as it has become, with its notices and its session's answer."""
    await update_rows(connection, decisions, [_progress(after) for _, after in changes])
    # As a position, the time is past that of any letter from a step.
    letters = [
        letter_row(after.session, notice, now, now)
        for before, after in changes
        for notice in voting.later_notices(before, after)
    ]
    await insert_rows(connection, outbox, letters)
    for before, after in changes:
        if before.status == "open" and (choice := after.outcome):
            answer = Answer(after.id, choice.id, after.votes, after.status == "expired")
            # Its ancestors show the decision too, and must stop doing so at the same moment.
            line = pairwise(line_of(after.session))
            reports = [(parent, Report(child, Status.RUNNING)) for parent, child in line]
            await inboxes.post(connection, [*reports, (after.session, answer)], now)


def decision_row(decision: Decision) -> dict[str, Any]:
    return _progress(decision) | {
        "session": decision.session,
        "environment": decision.environment,
        "question": to_json(decision.question),
        "created_at": decision.created_at,
    }


def _progress(decision: Decision) -> dict[str, Any]:
    return {
        "id": decision.id,
        "status": decision.status,
        "votes": to_json(decision.votes),
        "age": decision.age,
        "closed_at": decision.closed_at,
        "due_at": voting.next_due(decision) if decision.status == "open" else None,
    }


def read_decision(row: Row[Any]) -> Decision:
    question, votes = codecs.QUESTION.decode(row.question), codecs.VOTES.decode(row.votes)
    return Decision(
        row.id, row.session, row.environment, row.created_at, question,
        row.status, votes, row.age, row.closed_at,
    )  # fmt: skip
