"""The parts of a process, put together and taken down in order."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

import hookline_migrations
from hookline.core.errors import Invalid
from hookline.store.kafka.settings import KafkaSettings
from hookline.store.store import Store, StoreSettings
from hookline.store.tasks import audibly

Settings = TypeVar("Settings", bound=BaseModel)


def refuse_unsupported(variables: Mapping[str, str]) -> None:
    """An operator who sets this relies on it."""
    if "HOOKLINE_PII_POLICY" in variables:
        raise Invalid("this release does not support HOOKLINE_PII_POLICY. Unset it.")


def read_settings(
    kind: type[Settings], variables: Mapping[str, str], prefix: str = "HOOKLINE_"
) -> Settings:
    names = {field: prefix + field.upper() for field in kind.model_fields}
    given: dict[str, Any] = {
        field: variables[name] for field, name in names.items() if name in variables
    }
    try:
        return kind(**given)
    except ValidationError as failure:
        error = failure.errors()[0]
        message = error["msg"].removeprefix("Value error, ")
        raise Invalid(f"{names[str(error['loc'][0])]}: {message}") from None


def read_kafka_settings(variables: Mapping[str, str]) -> KafkaSettings:
    return read_settings(KafkaSettings, variables, "HOOKLINE_KAFKA_")


@asynccontextmanager
async def open_store(
    variables: Mapping[str, str], data: Path, *, migrate: bool = False
) -> AsyncIterator[Store]:
    """For a command's own work, which may take long and does not wait through an outage."""
    store = Store(read_settings(StoreSettings, variables), data, statement_seconds=None)
    try:
        if migrate:
            await store.database.migrate(hookline_migrations.upgrade)
        else:
            await store.database.inspect(hookline_migrations.check)
        yield store
    finally:
        await store.close()


@asynccontextmanager
async def in_background(*services: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Runs `services` beside the block, and ends them after it. One that fails ends the block."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(audibly(service)) for service in services]
            yield
            for task in tasks:
                task.cancel()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
