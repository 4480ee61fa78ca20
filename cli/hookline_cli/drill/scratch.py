"""Storage for one drill, apart from whatever else is in the database or in Kafka."""

import asyncio
import secrets
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from aiokafka.errors import KafkaError
from sqlalchemy import text

from hookline.core.errors import HooklineError, Invalid, Unavailable
from hookline.process.settings import read_settings
from hookline.store.kafka.producer import describe
from hookline.store.kafka.settings import KafkaSettings, read_kafka_settings
from hookline.store.kafka.topics import delete_topics, ensure_topics
from hookline.store.store import Store, StoreSettings

REACH_SECONDS = 20


class Scratch(NamedTuple):
    variables: dict[str, str]
    """What a process needs, beside its data folder, to use this storage."""
    description: str


@asynccontextmanager
async def scratch_storage(
    given: Mapping[str, str], data: Path, *, keep: bool
) -> AsyncIterator[Scratch]:
    name = f"drill_{secrets.token_hex(4)}"
    variables = {k: v for k, v in given.items() if k.startswith("HOOKLINE_KAFKA_")}
    parts = []
    async with AsyncExitStack() as cleanups:
        if address := given.get("HOOKLINE_DATABASE_URL"):
            schema = f"hookline_{name}"
            separator = "&" if "?" in address else "?"
            variables["HOOKLINE_DATABASE_URL"] = f"{address}{separator}search_path={schema}"
            await _execute(variables, data, f"CREATE SCHEMA {schema}", expect_schema=schema)
            cleanups.push_async_callback(_drop_schema, variables, data, schema)
            parts.append(f"PostgreSQL (the schema {schema})")
        else:
            parts.append(f"SQLite (in {data})")
        if (kafka := read_kafka_settings(variables)).brokers:
            variables["HOOKLINE_KAFKA_PREFIX"] = f"{kafka.prefix}{name.replace('_', '-')}."
            kafka = read_kafka_settings(variables)
            await _create_topics(kafka)
            cleanups.push_async_callback(_delete_topics, kafka)
            parts.append(f"Kafka (the topics {kafka.prefix}*)")
        if keep:
            cleanups.pop_all()
        yield Scratch(variables, " and ".join(parts))


async def _execute(
    variables: Mapping[str, str], data: Path, statement: str, expect_schema: str | None = None
) -> None:
    store = Store(read_settings(StoreSettings, variables), data)
    try:
        async with store.database.transaction() as connection:
            await connection.execute(text(statement))
            # A pooler may drop the search path, and the drill would then publish over real work.
            path = await connection.scalar(text("SHOW search_path"))
            if expect_schema not in (None, path):
                raise Invalid("the drill needs a direct connection to PostgreSQL, with no pooler")
    finally:
        await store.close()


async def _drop_schema(variables: Mapping[str, str], data: Path, schema: str) -> None:
    try:
        await _execute(variables, data, f"DROP SCHEMA {schema} CASCADE")
    except HooklineError as error:
        print(f"The schema {schema} is left for you to drop: {error}", file=sys.stderr)


async def _create_topics(kafka: KafkaSettings) -> None:
    try:
        await asyncio.wait_for(ensure_topics(kafka), REACH_SECONDS)
    except (KafkaError, OSError) as error:
        raise Unavailable(f"Kafka is unavailable: {describe(error)}") from None


async def _delete_topics(kafka: KafkaSettings) -> None:
    try:
        await asyncio.wait_for(delete_topics(kafka), REACH_SECONDS)
    except (KafkaError, OSError) as error:
        left = f"The topics {kafka.prefix}* are left for you to delete"
        print(f"{left}: {describe(error)}", file=sys.stderr)
