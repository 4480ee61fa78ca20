"""Published versions, which never change, and the one that each environment serves."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import bindparam, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.errors import Conflict, NotFound
from hookline.core.ids import TRIAL_PREFIX, is_trial
from hookline.core.snapshots import Status
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.store.access import audit
from hookline.store.deliveries import schedules
from hookline.store.environments import draft_files
from hookline.store.sql import dialects
from hookline.store.sql.bulk import insert_rows
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import json_text
from hookline.store.sql.pages import Page, Window, newest_first
from hookline.store.tables import IS_UNFINISHED, environments, sessions, version_files, versions

IS_FOR_TRIAL = versions.c.id.startswith(TRIAL_PREFIX, autoescape=True)

_CURRENT = select(environments.c.name, environments.c.version)
_PUBLICATIONS = (
    select(
        *versions.c["id", "created_at", "published_at", "published_by"],
        (versions.c.id == environments.c.version).label("current"),
    )
    .join_from(versions, environments, environments.c.name == versions.c.environment)
    .where(~IS_FOR_TRIAL)
)
_PUBLICATION = _PUBLICATIONS.where(
    versions.c.id == bindparam("id"), versions.c.environment == bindparam("env")
)
_GROUP = (
    sessions.c.version,
    sessions.c.workflow,
    json_text(sessions.c.snapshot, "state"),
    sessions.c.status,
)
# By naming the statuses it reads no finished session, however many are kept.
_UNFINISHED = (
    select(*_GROUP, func.count())
    .where(
        sessions.c.environment == bindparam("env"),
        sessions.c.version != bindparam("other_than"),
    )
    .where(IS_UNFINISHED)
    .group_by(*_GROUP)
)


class StoredVersion(NamedTuple):
    id: str
    environment: str
    files: Mapping[str, bytes]
    vars: Mapping[str, Any]


def for_trial(version: StoredVersion) -> StoredVersion:
    """The same files, under an id that is never made current."""
    return version._replace(id=TRIAL_PREFIX + version.id.partition("_")[2])


class Publication(NamedTuple):
    id: str
    created_at: int
    published_at: int
    """The last time that it was made current."""
    published_by: str
    current: bool


class SessionCount(NamedTuple):
    version: str
    workflow: str
    state: str | None
    status: Status
    sessions: int


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def publish(
        self,
        version: StoredVersion,
        plans: Mapping[str, str],
        by: Actor,
        replacing: str | None = None,
    ) -> None:
        """Stores the version and makes it current, with its schedules, in one transaction."""
        now = clock.now()
        async with self._database.transaction() as connection:
            before = await connection.scalar(draft_files.LOCK_CURRENT, {"env": version.environment})
            if replacing not in (None, before):
                raise Conflict(
                    "another version was published meanwhile. Look at the changes again."
                )
            await _store(connection, version, now, by.name.lower())
            await draft_files.settle(connection, version.environment, version.files)
            current = {"version": version.id, "published_at": now}
            await connection.execute(
                dialects.insert(connection, environments)
                .values(name=version.environment, **current)
                .on_conflict_do_update(index_elements=["name"], set_=current)
            )
            await schedules.publish(connection, version.environment, plans, now)
            details = {"files": len(version.files), "vars": sorted(version.vars)}
            entry = audit.Entry(version.environment, by, "published", version.id, details)
            await audit.note(connection, entry)

    async def keep(self, snapshot: StoredVersion) -> None:
        """Stores a snapshot of a draft. Retention removes it once nothing runs on it."""
        async with self._database.transaction() as connection:
            await _store(connection, snapshot, clock.now(), "")

    async def current(self) -> dict[str, str]:
        """Each environment's version."""
        return {row.name: row.version for row in await self._database.fetch(_CURRENT)}

    async def get(self, id: str) -> StoredVersion:
        if not (found := await self._database.fetch(select(versions).filter_by(id=id))):
            raise NotFound(f"there is no version {excerpt(id)}")
        [row] = found
        rows = await self._database.fetch(
            select(version_files).where(version_files.c.version == id)
        )
        files = {file.path: file.content for file in rows}
        return StoredVersion(id, row.environment, files, msgspec.json.decode(row.vars))

    async def get_current(self, environment: str) -> StoredVersion | None:
        id = (await self.current()).get(environment)
        return await self.get(id) if id else None

    async def publication(self, environment: str, id: str) -> Publication:
        if not (rows := await self._database.fetch(_PUBLICATION, id=id, env=environment)):
            raise NotFound(
                f"the environment {environment!r} has no version {excerpt(id)!r}. "
                "`hookline versions list` shows those that it has."
            )
        return Publication._make(rows[0])

    async def page(self, environment: str, window: Window) -> Page[Publication]:
        rows, cursor = await newest_first(
            self._database, _PUBLICATIONS, versions.c.published_at, window, environment=environment
        )
        return Page([Publication._make(row) for row in rows], cursor)

    async def unfinished(self, environment: str, other_than: str) -> list[SessionCount]:
        """Counts the environment's unfinished sessions that are on any other version."""
        rows = await self._database.fetch(_UNFINISHED, env=environment, other_than=other_than)
        counts = (
            SessionCount(version, workflow, state, Status(status), count)
            for version, workflow, state, status, count in rows
            if not is_trial(version)
        )
        return sorted(counts, key=lambda c: (c.version, c.workflow, c.state or "", c.status))


async def _store(connection: AsyncConnection, version: StoredVersion, now: int, by: str) -> None:
    published = {"published_at": now, "published_by": by}
    # The update comes first, since its lock keeps retention from removing an old snapshot.
    again = versions.update().filter_by(id=version.id).values(published)
    if (await connection.execute(again)).rowcount:
        return
    row = {"id": version.id, "environment": version.environment, "created_at": now}
    store = dialects.insert(connection, versions).values(
        **row, **published, vars=to_json(version.vars)
    )
    if await connection.scalar(store.on_conflict_do_nothing().returning(versions.c.id)):
        files = [
            {"version": version.id, "path": path, "content": content}
            for path, content in version.files.items()
        ]
        # Retention removes a snapshot's files a moment after the snapshot.
        await connection.execute(version_files.delete().filter_by(version=version.id))
        await insert_rows(connection, version_files, files)
