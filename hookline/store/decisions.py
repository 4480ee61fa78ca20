"""Decisions, their links, and the one transaction in which one is answered."""

import hashlib
import secrets
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, select

from hookline.core import clock
from hookline.core.decisions import Decision, Vote, cast
from hookline.core.errors import NotFound
from hookline.core.family import Report, line_of
from hookline.core.inbox import Answer
from hookline.core.snapshots import Status
from hookline.core.values import to_json
from hookline.store import codecs, inboxes
from hookline.store.database import Database
from hookline.store.pages import Page, Window, newest_first
from hookline.store.sessions import FAMILY
from hookline.store.signals import Signals
from hookline.store.tables import decisions, links

_ONE = select(decisions).where(decisions.c.id == bindparam("decision"))
_CLOSE = decisions.update().where(decisions.c.id == bindparam("decision"))
_BY_LINK = (
    select(decisions, links.c.approver)
    .join(links, links.c.decision == decisions.c.id)
    .where(links.c.token_hash == bindparam("hash"))
)


class Link(NamedTuple):
    decision: Decision
    approver: str | None


class Decisions:
    def __init__(self, database: Database, signals: Signals) -> None:
        self._database = database
        self._signals = signals

    async def get(self, id: str, environment: str | None = None) -> Decision:
        rows = await self._database.fetch(_ONE, decision=id)
        if not rows or environment not in (None, rows[0].environment):
            raise NotFound(f"there is no decision {id}")
        return _decision(rows[0])

    async def page(
        self, environment: str, window: Window, session: str | None = None, **filters: str | None
    ) -> Page[Decision]:
        """A session's decisions include its descendants'."""
        query, time = select(decisions), decisions.c.created_at
        if session is not None:
            family = [id for (id,) in await self._database.fetch(FAMILY, head=session)]
            query = query.where(decisions.c.session.in_(family))
        rows, cursor = await newest_first(
            self._database, query, time, window, environment=environment, **filters
        )
        return Page([_decision(row) for row in rows], cursor)

    async def vote(self, asked: Decision, vote: Vote, *, admin: bool = False) -> Decision:
        async with self._database.transaction() as connection:
            # The session's lock orders this against other answers and against a cancel.
            line = line_of(asked.session)
            await inboxes.lock(connection, line)
            if not (row := (await connection.execute(_ONE, {"decision": asked.id})).first()):
                raise NotFound(f"there is no decision {asked.id}")
            decision = cast(_decision(row), vote, admin=admin)
            closed = {"status": decision.status, "votes": to_json(decision.votes)}
            await connection.execute(_CLOSE, {"decision": decision.id, **closed})
            answer = Answer(decision.id, vote.choice, decision.votes)
            # Its ancestors show the decision too, and must stop doing so at the same moment.
            reports = [(parent, Report(child, Status.RUNNING)) for parent, child in pairwise(line)]
            await inboxes.post(connection, [*reports, (asked.session, answer)], vote.at)
        self._signals.sessions_due.ring()
        return decision

    async def new_link(self, decision: str, approver: str | None) -> str:
        """Returns the link's token, which is kept nowhere."""
        token = secrets.token_urlsafe(32)
        link = {"token_hash": _hash(token), "decision": decision, "approver": approver}
        async with self._database.transaction() as connection:
            await connection.execute(links.insert(), link | {"created_at": clock.now()})
        return token

    async def by_link(self, token: str) -> Link:
        if not (rows := await self._database.fetch(_BY_LINK, hash=_hash(token))):
            raise NotFound("this link is not known")
        return Link(_decision(rows[0]), rows[0].approver)


def decision_row(decision: Decision) -> dict[str, Any]:
    return {
        "id": decision.id,
        "session": decision.session,
        "environment": decision.environment,
        "status": decision.status,
        "question": to_json(decision.question),
        "votes": to_json(decision.votes),
        "created_at": decision.created_at,
    }


def _decision(row: Row[Any]) -> Decision:
    question, votes = codecs.QUESTION.decode(row.question), codecs.VOTES.decode(row.votes)
    return Decision(
        row.id, row.session, row.environment, row.created_at, question, row.status, votes
    )


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
