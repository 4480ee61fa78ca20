"""A draft that is kept in the database: the files in which it differs from the current version."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.store.sql.bulk import insert_rows
from hookline.store.sql.database import Database
from hookline.store.sql.dialects import among
from hookline.store.tables import draft_files, environments

_OWN = draft_files.c.environment == bindparam("env")
_PENDING = select(*draft_files.c["path", "content", "base"]).where(_OWN)
_FORGET = draft_files.delete().where(_OWN, among(draft_files.c.path, "paths"))
# Saves and publishes take turns on this row.
LOCK_CURRENT = (
    select(environments.c.version).where(environments.c.name == bindparam("env")).with_for_update()
)


class Pending(NamedTuple):
    content: bytes | None
    """None for a file that is removed."""
    base: str | None
    """The digest of the published file that the change began from, if there was one."""


class DraftFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def pending(self, environment: str) -> dict[str, Pending]:
        async with self._database.reading() as connection:
            return await _pending(connection, environment)

    async def change(
        self,
        environment: str,
        seen: tuple[str, Mapping[str, Pending]],
        changes: Mapping[str, Pending | None],
    ) -> bool:
        """False, with nothing changed, unless the current version and the draft are as `seen`."""
        async with self._database.transaction() as connection:
            current = await connection.scalar(LOCK_CURRENT, {"env": environment})
            if (current, await _pending(connection, environment)) != seen:
                return False
            await connection.execute(_FORGET, {"env": environment, "paths": list(changes)})
            rows = [
                {"environment": environment, "path": path, **change._asdict()}
                for path, change in changes.items()
                if change
            ]
            await insert_rows(connection, draft_files, rows)
        return True


async def settle(connection: AsyncConnection, environment: str, files: Mapping[str, bytes]) -> None:
    """Forgets the changes that `files`, which are being published, already hold."""
    pending = await _pending(connection, environment)
    if paths := [path for path, change in pending.items() if change.content == files.get(path)]:
        await connection.execute(_FORGET, {"env": environment, "paths": paths})


async def _pending(connection: AsyncConnection, environment: str) -> dict[str, Pending]:
    rows = await connection.execute(_PENDING, {"env": environment})
    return {path: Pending(content, base) for path, content, base in rows}
