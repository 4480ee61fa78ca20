"""A store that is thrown away, in which time and people can be played."""

from itertools import pairwise
from pathlib import Path

from msgspec import structs
from sqlalchemy import select

from hookline.core import clock
from hookline.core.decisions import Decision, Vote
from hookline.core.family import Report
from hookline.core.ids import line_of
from hookline.core.snapshots import Status
from hookline.core.values import to_json
from hookline.store.sessions import inboxes
from hookline.store.sessions.decisions import change
from hookline.store.sessions.families import FAMILY
from hookline.store.sql import codecs
from hookline.store.store import Store, StoreSettings
from hookline.store.tables import metadata, sessions

_SNAPSHOTS = select(sessions.c.id, sessions.c.snapshot).where(sessions.c.id.in_(FAMILY))


class ScratchStore(Store):
    def __init__(self, folder: Path) -> None:
        super().__init__(StoreSettings(), folder, statement_seconds=None)

    async def create(self) -> None:
        await self.database.migrate(metadata.create_all)

    async def settle(self, decision: Decision, votes: list[Vote]) -> None:
        """Closes it whatever its rules say: as the last vote chose, or with none as expired."""
        now = clock.now()
        status = "decided" if votes else "expired"
        closed = structs.replace(decision, status=status, votes=votes, closed_at=now)
        async with self.database.transaction() as connection:
            await change(connection, [(decision, closed)], now)
        self.signals.sessions_due.ring()

    async def hasten(self, head: str) -> bool:
        """Rings the family's next timer. False if it has none."""
        now = clock.now()
        async with self.database.transaction() as connection:
            rows = await connection.execute(_SNAPSHOTS, {"head": head})
            found = {id: codecs.SNAPSHOT.decode(snapshot) for id, snapshot in rows}
            timers = {id: s.park for id, s in found.items() if s.park and s.park.resume_at}
            if not timers:
                return False
            id = min(timers, key=lambda each: timers[each].resume_at or 0)
            timers[id].resume_at = now
            due = {"snapshot": to_json(found[id]), "due_at": now, "status": Status.QUEUED.value}
            await connection.execute(sessions.update().filter_by(id=id).values(due))
            line = pairwise(line_of(id))
            await inboxes.post(
                connection, [(up, Report(to, Status.RUNNING)) for up, to in line], now
            )
        self.signals.sessions_due.ring()
        return True
