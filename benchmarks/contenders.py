"""How to start each contender on an empty database, and how to ask what it has done."""

import json
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import NamedTuple

import aiosqlite
import asyncpg

from benchmarks.servers import Backends, serve
from benchmarks.setting import ENVIRONMENT, KEYS, publish
from tests.support.postgres import Postgres, free_port
from tests.support.processes import API_KEY

UP = ("up", str(ENVIRONMENT), "--data")
DBOS_COMPLETED = "SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'"
HOOKLINE_COMPLETED = "SELECT count(*) FROM sessions WHERE status = 'completed'"


class Running(NamedTuple):
    ports: list[int]
    count_completed: Callable[[], Awaitable[int]]
    # Takes the answer to a webhook, and gives the result of the workflow that it started.
    fetch_total: Callable[[bytes], Awaitable[int]]
    slowness: int = 1
    """It is given so many times fewer workflows, to keep its round short."""


@asynccontextmanager
async def dbos(backends: Backends, *, processes: int) -> AsyncIterator[Running]:
    async with fresh_database(backends.postgres) as (url, database), AsyncExitStack() as servers:
        ports = []
        for worker in range(processes):
            ports.append(free_port())
            command = ["benchmarks.dbos_server", url, "--worker", str(worker)]
            client = await servers.enter_async_context(serve(command, ports[-1], {}))

        async def fetch_total(answer: bytes) -> int:
            response = await client.get(f"/workflows/{json.loads(answer)['workflow']}")
            return response.raise_for_status().json()["total"]

        yield Running(ports, partial(database.fetchval, DBOS_COMPLETED), fetch_total)


@asynccontextmanager
async def temporal(_: Backends) -> AsyncIterator[Running]:
    port = free_port()
    async with serve(["benchmarks.temporal_server"], port, {}) as client:

        async def count_completed() -> int:
            return (await client.get("/completed")).raise_for_status().json()

        async def fetch_total(answer: bytes) -> int:
            response = await client.get(f"/workflows/{json.loads(answer)['workflow']}")
            return response.raise_for_status().json()["total"]

        yield Running([port], count_completed, fetch_total, slowness=20)


@asynccontextmanager
async def hookline_on_postgres(backends: Backends, *, has_kafka: bool) -> AsyncIterator[Running]:
    topics = backends.kafka.new_topics() if has_kafka else {}
    with tempfile.TemporaryDirectory() as data:
        async with (
            fresh_database(backends.postgres) as (url, database),
            hookline(*UP, data, HOOKLINE_DATABASE_URL=url, **topics) as (port, fetch_total),
        ):
            yield Running([port], partial(database.fetchval, HOOKLINE_COMPLETED), fetch_total)


@asynccontextmanager
async def hookline_in_two(backends: Backends) -> AsyncIterator[Running]:
    """A gateway and a runtime, as in a cluster."""
    async with fresh_database(backends.postgres) as (url, database):
        variables = publish(url)
        async with (
            hookline("serve", "gateway", **variables) as (port, fetch_total),
            hookline("serve", "runtime", **variables),
        ):
            yield Running([port], partial(database.fetchval, HOOKLINE_COMPLETED), fetch_total)


@asynccontextmanager
async def hookline_on_sqlite(_: Backends) -> AsyncIterator[Running]:
    with tempfile.TemporaryDirectory() as data:
        async with (
            hookline(*UP, data) as (port, fetch_total),
            aiosqlite.connect(f"file:{data}/hookline.db?mode=ro", uri=True) as database,
        ):

            async def count_completed() -> int:
                [(count,)] = await database.execute_fetchall(HOOKLINE_COMPLETED)
                return count

            yield Running([port], count_completed, fetch_total)


@asynccontextmanager
async def hookline(*arguments: str, **variables: str):
    port = free_port()
    async with serve(["hookline_cli", *arguments], port, KEYS | variables) as client:
        client.headers["Authorization"] = f"Bearer {API_KEY}"

        async def fetch_total(answer: bytes) -> int:
            [session] = json.loads(answer)["sessions"]
            response = await client.get(f"/api/v1/default/sessions/{session}")
            return response.raise_for_status().json()["returns"]["total"]

        yield port, fetch_total


@asynccontextmanager
async def fresh_database(postgres: Postgres) -> AsyncIterator[tuple[str, asyncpg.Connection]]:
    """Dropped afterwards, so that vacuuming it cannot slow the next contender."""
    url = postgres.new_database()
    cluster, name = url.rsplit("/", 1)
    database = await asyncpg.connect(url)
    try:
        yield url, database
    finally:
        await database.close()
    admin = await asyncpg.connect(f"{cluster}/postgres")
    await admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    await admin.close()


CONTENDERS = {
    "dbos-1-process": partial(dbos, processes=1),
    "dbos-2-processes": partial(dbos, processes=2),
    "temporal-dev": temporal,
    "hookline-postgres": partial(hookline_on_postgres, has_kafka=False),
    "hookline-2-processes": hookline_in_two,
    "hookline-kafka": partial(hookline_on_postgres, has_kafka=True),
    "hookline-sqlite": hookline_on_sqlite,
}
