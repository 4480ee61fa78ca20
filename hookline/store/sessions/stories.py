"""Reading a whole family of sessions at once."""

from collections import defaultdict

from sqlalchemy import select

from hookline.core.events import Event
from hookline.core.sessions import Session
from hookline.core.stories import Logs, Story, kept_for, story_of
from hookline.store.sessions.families import FAMILY
from hookline.store.sql import codecs
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.tables import events, file_contents

_LOGS = (
    select(events.c.session, events.c.data)
    .where(events.c.session.in_(FAMILY))
    .order_by(events.c.session, events.c.seq)
)
_CONTENTS = select(file_contents.c.digest, file_contents.c.content).where(
    file_contents.c.session.in_(FAMILY), among(file_contents.c.digest, "digests")
)


class Stories:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def logs(self, head: str) -> Logs:
        logs = defaultdict[str, list[Event]](list)
        for id, data in await self._database.fetch(_LOGS, head=head):
            logs[id].append(codecs.EVENT.decode(data))
        return logs

    async def of(self, session: Session) -> Story:
        logs = await self.logs(session.id)
        rows = await self._database.fetch(
            _CONTENTS, head=session.id, digests=list(kept_for(session, logs))
        )
        return story_of(session, logs, {digest: bytes(content) for digest, content in rows})
