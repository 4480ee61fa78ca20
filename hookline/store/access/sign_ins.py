"""People who are signed in. It is kept here, so that a sign-out holds on every replica."""

import secrets
from typing import NamedTuple

import msgspec
from sqlalchemy import bindparam, select

from hookline.core import clock
from hookline.core.ids import token_hash
from hookline.core.values import to_json
from hookline.store.sql.database import Database
from hookline.store.tables import sign_ins

_IS_THIS = sign_ins.c.token_hash == bindparam("hash")
_IS_OVER = sign_ins.c.expires_at <= bindparam("now")
_VALID = select(sign_ins).where(_IS_THIS, ~_IS_OVER)


class SignIn(NamedTuple):
    address: str
    groups: list[str]
    expires_at: int


class SignIns:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def open(self, sign_in: SignIn) -> str:
        """Returns the cookie's token, which is kept nowhere."""
        token = secrets.token_urlsafe(32)
        stored = {"token_hash": token_hash(token), "groups": to_json(sign_in.groups)}
        async with self._database.transaction() as connection:
            await connection.execute(sign_ins.delete().where(_IS_OVER), {"now": clock.now()})
            await connection.execute(sign_ins.insert(), sign_in._asdict() | stored)
        return token

    async def find(self, token: str) -> SignIn | None:
        for row in await self._database.fetch(_VALID, hash=token_hash(token), now=clock.now()):
            return SignIn(row.address, msgspec.json.decode(row.groups), row.expires_at)
        return None

    async def close(self, token: str) -> None:
        async with self._database.transaction() as connection:
            await connection.execute(sign_ins.delete().where(_IS_THIS), {"hash": token_hash(token)})
