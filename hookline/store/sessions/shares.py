"""Files that whoever holds a link may fetch, for a while."""

import hashlib
import secrets

from sqlalchemy import bindparam, select

from hookline.core import clock
from hookline.core.errors import NotFound
from hookline.core.ids import token_hash
from hookline.store.sql import dialects
from hookline.store.sql.database import Database
from hookline.store.tables import file_contents, shared_files

_BY_TOKEN = select(shared_files.c.name, file_contents.c.content).where(
    shared_files.c.token_hash == bindparam("hash"),
    shared_files.c.expires_at > bindparam("now"),
    file_contents.c.session == shared_files.c.session,
    file_contents.c.digest == shared_files.c.digest,
)


class Shares:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, session: str, name: str, content: bytes, expires_at: int) -> str:
        """Returns the token. The link works at once, though the step has yet to commit."""
        token = secrets.token_urlsafe(32)
        file = {"session": session, "digest": hashlib.sha256(content).hexdigest()}
        link = {"token_hash": token_hash(token), "name": name, "expires_at": expires_at}
        async with self._database.transaction() as connection:
            keep_once = dialects.insert(connection, file_contents).on_conflict_do_nothing()
            await connection.execute(keep_once, file | {"content": content})
            await connection.execute(shared_files.insert(), file | link)
        return token

    async def fetch(self, token: str) -> tuple[str, bytes]:
        """The file's name and content."""
        if not (
            rows := await self._database.fetch(_BY_TOKEN, hash=token_hash(token), now=clock.now())
        ):
            raise NotFound("this link is wrong, or has expired. Ask its sender for a new one.")
        return rows[0].name, bytes(rows[0].content)
