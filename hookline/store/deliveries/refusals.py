"""Failed verifications. Anyone can cause them, so they are added up before they are written."""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Row, bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core.errors import Unavailable
from hookline.core.values import to_json
from hookline.store.sql import dialects
from hookline.store.sql.database import Database
from hookline.store.tables import refused_requests

FLUSH_SECONDS = 1
SAMPLES = 5
MAX_CAUSES = 20
OTHER_CAUSES = "other causes"

_OF_ENVIRONMENT = select(refused_requests).where(refused_requests.c.environment == bindparam("env"))
_OF_DEPLOYMENT = _OF_ENVIRONMENT.where(refused_requests.c.deployment == bindparam("name"))


class Sample(Struct):
    at: int
    peer: str | None
    user_agent: str | None
    size: int | None
    header_names: list[str]


class Refusal(Struct):
    """All of one deployment with one cause."""

    deployment: str
    cause: str
    count: int
    first_at: int
    last_at: int
    samples: list[Sample]


class Refusals:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unwritten: dict[tuple[str, str], dict[str, Refusal]] = {}

    def note(self, environment: str, deployment: str, cause: str, sample: Sample) -> None:
        """The deployment must be a published one, which is what bounds the memory."""
        causes = self._unwritten.setdefault((environment, deployment), {})
        _add(causes, Refusal(deployment, cause, 1, sample.at, sample.at, [sample]))

    async def serve(self) -> None:
        """Runs until it is cancelled."""
        try:
            while True:
                await asyncio.sleep(FLUSH_SECONDS)
                await self.flush()
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.flush(), FLUSH_SECONDS)

    async def flush(self) -> None:
        taken, self._unwritten = self._unwritten, {}
        if not taken:
            return
        try:
            async with self._database.transaction() as connection:
                for key in sorted(taken):
                    await _write(connection, *key, taken[key])
        except Unavailable:
            for key, causes in taken.items():
                for refusal in causes.values():
                    _add(self._unwritten.setdefault(key, {}), refusal)

    async def of(self, environment: str, deployment: str | None) -> list[Refusal]:
        """The latest first."""
        query = _OF_ENVIRONMENT if deployment is None else _OF_DEPLOYMENT
        rows = await self._database.fetch(query, env=environment, name=deployment)
        return sorted(map(_refusal, rows), key=lambda refusal: -refusal.last_at)


def _add(causes: dict[str, Refusal], more: Refusal) -> str:
    """Returns the cause that it was counted under. A cause may quote a stranger, hence the cap."""
    cause = more.cause if more.cause in causes or len(causes) < MAX_CAUSES else OTHER_CAUSES
    total = causes.setdefault(cause, Refusal(more.deployment, cause, 0, more.first_at, 0, []))
    total.count += more.count
    total.first_at = min(total.first_at, more.first_at)
    total.last_at = max(total.last_at, more.last_at)
    total.samples = sorted(more.samples + total.samples, key=lambda sample: -sample.at)[:SAMPLES]
    return cause


async def _write(
    connection: AsyncConnection, environment: str, deployment: str, new: dict[str, Refusal]
) -> None:
    stored = await connection.execute(_OF_DEPLOYMENT, {"env": environment, "name": deployment})
    causes = {row.cause: msgspec.structs.replace(_refusal(row), count=0) for row in stored}
    changed = sorted({_add(causes, refusal) for refusal in new.values()})
    rows = [
        {"environment": environment, "deployment": deployment, "cause": each.cause}
        | {"total": each.count, "first_at": each.first_at, "last_at": each.last_at}
        | {"samples": to_json(each.samples)}
        for each in map(causes.__getitem__, changed)
    ]
    # Gateways that write at once all add to the count. The last one's samples stay.
    add = dialects.insert(connection, refused_requests)
    total = {"total": refused_requests.c.total + add.excluded.total}
    latest = {name: add.excluded[name] for name in ("last_at", "samples")}
    await connection.execute(
        add.on_conflict_do_update(index_elements=refused_requests.primary_key, set_=total | latest),
        rows,
    )


def _refusal(row: Row[Any]) -> Refusal:
    samples = msgspec.json.decode(row.samples, type=list[Sample])
    return Refusal(row.deployment, row.cause, row.total, row.first_at, row.last_at, samples)
