"""The parts of a process, put together and taken down in order."""

import asyncio
import sys
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

import hookline_migrations
from hookline.core.errors import Invalid
from hookline.store.store import Store, StoreSettings
from hookline_deployments.version import Version

Settings = TypeVar("Settings", bound=BaseModel)


def refuse_unsupported(variables: Mapping[str, str]) -> None:
    """An operator who sets one of these relies on it."""
    for name in ("HOOKLINE_KAFKA_BROKERS", "HOOKLINE_PII_POLICY"):
        if name in variables:
            raise Invalid(f"this release does not support {name}. Unset it.")


def read_settings(kind: type[Settings], variables: Mapping[str, str]) -> Settings:
    names = {field: f"HOOKLINE_{field.upper()}" for field in kind.model_fields}
    given: dict[str, Any] = {
        field: variables[name] for field, name in names.items() if name in variables
    }
    try:
        return kind(**given)
    except ValidationError as failure:
        error = failure.errors()[0]
        message = error["msg"].removeprefix("Value error, ")
        raise Invalid(f"{names[str(error['loc'][0])]}: {message}") from None


@asynccontextmanager
async def open_store(settings: StoreSettings, data: Path) -> AsyncIterator[Store]:
    store = Store(settings, data)
    try:
        try:
            await store.database.migrate(hookline_migrations.upgrade)
        except ValueError:
            # The driver's own message may quote the password.
            raise Invalid(
                "HOOKLINE_DATABASE_URL is not like postgresql://user:password@host:5432/name"
            ) from None
        yield store
    finally:
        await store.close()


@asynccontextmanager
async def in_background(*services: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Runs `services` beside the block, and ends them after it. One that fails ends the block."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(service) for service in services]
            yield
            for task in tasks:
                task.cancel()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def print_warnings(version: Version) -> None:
    for problem in version.problems:
        print(problem, file=sys.stderr)
