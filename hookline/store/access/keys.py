"""API keys. Nothing is cached, so a revocation holds on every replica once it is committed."""

import re
import secrets
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import bindparam, or_, select

from hookline.core import clock
from hookline.core.access import Action, Actor, Role
from hookline.core.errors import NotFound, Unavailable
from hookline.core.ids import token_hash
from hookline.core.texts import excerpt
from hookline.store.access import audit
from hookline.store.sql.database import Database
from hookline.store.sql.pages import Page, Window, newest_first
from hookline.store.tables import api_keys

USE_NOTED_EVERY = clock.MINUTE

# The middle is the key's id, so that one found in a log can be revoked.
_TOKEN = re.compile(r"hlk_[0-9a-f]{16}_[0-9a-f]{64}")


class Key(NamedTuple):
    id: str
    environment: str
    owner: str
    role: Role
    label: str | None
    created_at: int
    expires_at: int | None
    last_used_at: int | None = None
    revoked_at: int | None = None


_KEYS = select(*api_keys.c[Key._fields])
_VALID = _KEYS.where(
    api_keys.c.token_hash == bindparam("hash"),
    api_keys.c.revoked_at.is_(None),
    or_(api_keys.c.expires_at.is_(None), api_keys.c.expires_at > bindparam("now")),
)
_CHANGE = api_keys.update().where(api_keys.c.id == bindparam("key"))


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(
        self,
        environment: str,
        by: Actor,
        *,
        owner: str,
        role: Role,
        label: str | None,
        expires_at: int | None,
    ) -> tuple[Key, str]:
        """Also returns the token, which is kept nowhere."""
        mark = secrets.token_hex(8)
        token = f"hlk_{mark}_{secrets.token_hex(32)}"
        key = Key(f"key_{mark}", environment, owner, role, label, clock.now(), expires_at)
        async with self._database.transaction() as connection:
            row = key._asdict() | {"token_hash": token_hash(token)}
            await connection.execute(api_keys.insert(), row)
            await audit.note(connection, _entry(by, "key_created", key))
        return key, token

    async def use(self, token: str) -> Key | None:
        """None for one that is unknown, expired or revoked."""
        if not _TOKEN.fullmatch(token):
            return None
        now = clock.now()
        if not (rows := await self._database.fetch(_VALID, hash=token_hash(token), now=now)):
            return None
        key = Key._make(rows[0])
        if now - (key.last_used_at or 0) >= USE_NOTED_EVERY:
            with suppress(Unavailable):
                async with self._database.transaction() as connection:
                    await connection.execute(_CHANGE, {"key": key.id, "last_used_at": now})
        return key

    async def page(self, window: Window, **filters: str | None) -> Page[Key]:
        time = api_keys.c.created_at
        rows, cursor = await newest_first(self._database, _KEYS, time, window, **filters)
        return Page([Key._make(row) for row in rows], cursor)

    async def revoke(self, environment: str, id: str, by: Actor) -> Key:
        """A second time changes nothing."""
        locked = _KEYS.filter_by(environment=environment, id=id).with_for_update()
        async with self._database.transaction() as connection:
            if not (row := (await connection.execute(locked)).first()):
                # Not quoted whole, in case it is a token given by mistake.
                raise NotFound(f"there is no key with the id {excerpt(id, 22)}")
            if (key := Key._make(row)).revoked_at is None:
                key = key._replace(revoked_at=clock.now())
                await connection.execute(_CHANGE, {"key": id, "revoked_at": key.revoked_at})
                await audit.note(connection, _entry(by, "key_revoked", key))
        return key


def _entry(by: Actor, action: Action, key: Key) -> audit.Entry:
    details = {"owner": key.owner, "role": key.role, "label": key.label}
    return audit.Entry(key.environment, by, action, key.id, details)
