"""Published versions, which never change, and the one that each environment serves."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import select

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.values import to_json
from hookline.store import audit, dialects, schedules
from hookline.store.bulk import insert_rows
from hookline.store.database import Database
from hookline.store.tables import environments, version_files, versions

_CURRENT = select(environments.c.name, environments.c.version)


class StoredVersion(NamedTuple):
    id: str
    environment: str
    files: Mapping[str, bytes]
    vars: Mapping[str, Any]


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def publish(self, version: StoredVersion, plans: Mapping[str, str], by: Actor) -> None:
        """Stores the version and makes it current, with its schedules, in one transaction."""
        now = clock.now()
        async with self._database.transaction() as connection:
            row = {"id": version.id, "environment": version.environment, "created_at": now}
            store = dialects.insert(connection, versions).values(**row, vars=to_json(version.vars))
            if await connection.scalar(store.on_conflict_do_nothing().returning(versions.c.id)):
                files = [
                    {"version": version.id, "path": path, "content": content}
                    for path, content in version.files.items()
                ]
                await insert_rows(connection, version_files, files)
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

    async def current(self) -> dict[str, str]:
        """Each environment's version."""
        return {row.name: row.version for row in await self._database.fetch(_CURRENT)}

    async def get(self, id: str) -> StoredVersion:
        [row] = await self._database.fetch(select(versions).where(versions.c.id == id))
        rows = await self._database.fetch(
            select(version_files).where(version_files.c.version == id)
        )
        files = {file.path: file.content for file in rows}
        return StoredVersion(id, row.environment, files, msgspec.json.decode(row.vars))
