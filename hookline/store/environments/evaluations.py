"""Runs of cases: queued by the API, and carried out by one runtime at most."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import Row, Update, bindparam, func, select

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.errors import Conflict, NotFound
from hookline.core.ids import random_id
from hookline.store.access import audit
from hookline.store.hints.signals import Signals
from hookline.store.sessions.budgets import PER_DOLLAR
from hookline.store.sql.database import Database
from hookline.store.sql.pages import Page, Window, newest_first
from hookline.store.tables import evaluated_cases, evaluations

MAX_UNFINISHED = 20
"""For each environment."""

Status = Literal["queued", "running", "passed", "failed", "cancelled", "interrupted"]

_DUE = select(evaluations).where(evaluations.c.due_at <= bindparam("now")).order_by("due_at")
# Its calls may have acted outside, so a run whose runtime has died is not begun again.
_LOST = "the runtime that ran it has stopped"


class Evaluation(NamedTuple):
    id: str
    environment: str
    version: str
    asked: str
    """As JSON."""
    status: Status
    error: str | None
    started_by: str
    total: int
    passed: int
    failed: int
    skipped: int
    cost: float
    created_at: int
    finished_at: int | None


class Evaluations:
    def __init__(self, database: Database, signals: Signals, lease: int) -> None:
        self._database = database
        self._signals = signals
        self._lease = lease

    async def queue(self, environment: str, version: str, asked: str, total: int, by: Actor) -> str:
        id, now = random_id("evl"), clock.now()
        row = {"id": id, "environment": environment, "version": version, "asked": asked}
        counts = dict.fromkeys(("passed", "failed", "skipped", "cost"), 0) | {"total": total}
        start = {"status": "queued", "started_by": by.name, "created_at": now, "due_at": now}
        unfinished = select(func.count()).where(
            evaluations.c.environment == environment, evaluations.c.due_at.is_not(None)
        )
        async with self._database.transaction() as connection:
            if (await connection.scalar(unfinished) or 0) >= MAX_UNFINISHED:
                raise Conflict(f"{MAX_UNFINISHED} evaluations are unfinished. Wait, or cancel one.")
            await connection.execute(evaluations.insert(), row | counts | start)
            details = {"version": version, "cases": total}
            await audit.note(connection, audit.Entry(environment, by, "evaluated", id, details))
        self._signals.evaluations_due.ring()
        return id

    async def get(self, environment: str, id: str) -> Evaluation:
        query = select(evaluations).filter_by(id=id, environment=environment)
        if not (rows := await self._database.fetch(query)):
            raise NotFound(f"there is no evaluation {id}")
        return _evaluation(rows[0])

    async def results(self, id: str) -> list[str]:
        query = select(evaluated_cases.c.result).filter_by(evaluation=id).order_by("position")
        return [result for (result,) in await self._database.fetch(query)]

    async def page(self, environment: str, window: Window) -> Page[Evaluation]:
        query, time = select(evaluations), evaluations.c.created_at
        rows, cursor = await newest_first(
            self._database, query, time, window, environment=environment
        )
        return Page([_evaluation(row) for row in rows], cursor)

    async def claim(self) -> Evaluation | None:
        """Also closes those whose lease has run out."""
        now = clock.now()
        for row in await self._database.fetch(_DUE, now=now):
            # Whoever changes the row first has it.
            unchanged = evaluations.update().filter_by(id=row.id, due_at=row.due_at)
            if row.status == "running":
                await self._change(unchanged.values(_ending("interrupted", _LOST)))
            elif await self._change(unchanged.values(status="running", due_at=now + self._lease)):
                return _evaluation(row)
        return None

    async def renew(self, id: str) -> bool:
        """False once it has been cancelled, or given up for lost."""
        return await self._change(_while_running(id).values(due_at=clock.now() + self._lease))

    async def add(self, id: str, verdict: str, cost: float, result: str) -> None:
        columns = evaluations.c
        counted = _while_running(id).values(
            {verdict: columns[verdict] + 1, "cost": columns.cost + round(cost * PER_DOLLAR)}
        )
        done = columns.passed + columns.failed + columns.skipped
        async with self._database.transaction() as connection:
            if position := await connection.scalar(counted.returning(done)):
                row = {"evaluation": id, "position": position, "result": result}
                await connection.execute(evaluated_cases.insert(), row)

    async def finish(self, id: str, status: Status, error: str | None = None) -> bool:
        """False if it had finished already."""
        unfinished = evaluations.update().filter_by(id=id, finished_at=None)
        return await self._change(unfinished.values(_ending(status, error)))

    async def _change(self, update: Update) -> bool:
        async with self._database.transaction() as connection:
            return bool((await connection.execute(update)).rowcount)


def _while_running(id: str) -> Update:
    return evaluations.update().filter_by(id=id, status="running")


def _ending(status: Status, error: str | None) -> dict[str, Any]:
    return {"status": status, "error": error, "finished_at": clock.now(), "due_at": None}


def _evaluation(row: Row[Any]) -> Evaluation:
    found = Evaluation(*(getattr(row, name) for name in Evaluation._fields))
    return found._replace(cost=row.cost / PER_DOLLAR)
