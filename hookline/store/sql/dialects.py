"""What differs between SQLite and PostgreSQL, apart from the statements in `bulk`."""

import sqlite3
from pathlib import Path
from typing import Any

import asyncpg
from sqlalchemy import (
    URL,
    Boolean,
    ColumnElement,
    Connection,
    Dialect,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    event,
    exc,
    literal_column,
    make_url,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from hookline.core.errors import Invalid
from hookline.core.values import to_json

DRIVER_ERRORS = (
    OSError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)

_WAIT_SECONDS = 10
_MIGRATION_LOCK = 0x686F6F6B
_FLOW_LOCK = 0x666C6F77
# Bad data, a broken constraint, a value past a limit: retrying cannot help.
_DATA_ERROR_CLASSES = ("22", "23", "54")
_LZ4_IF_BUILT_IN = (
    "SELECT set_config(name, 'lz4', false) FROM pg_settings"
    " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)


def sqlite_engines(path: Path) -> tuple[AsyncEngine, AsyncEngine]:
    """A writer with a single connection, and a reader."""
    if not path.parent.is_dir():
        raise Invalid(f"there is no data folder {path.parent}. `hookline up` makes one.")
    url = URL.create("sqlite+aiosqlite", database=str(path))
    options: dict[str, Any] = {
        "connect_args": {"timeout": _WAIT_SECONDS, "isolation_level": None},
        "max_overflow": 0,
        "hide_parameters": True,
    }
    writer = create_async_engine(url, pool_size=1, **options)

    @event.listens_for(writer.sync_engine, "connect")
    def make_durable(connection: Any, _record: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")

    @event.listens_for(writer.sync_engine, "begin")
    def take_the_write_lock(connection: Connection) -> None:
        # Stands in for the row locks that SQLite lacks.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    return writer, create_async_engine(url, pool_size=4, **options)


def postgres_engines(
    address: str, lease: int, statement_seconds: float | None
) -> tuple[AsyncEngine, AsyncEngine]:
    """A writer and a reader, with a pool each so that a busy API cannot hold up commits."""
    if not address.startswith(("postgresql://", "postgres://")):
        raise Invalid("HOOKLINE_DATABASE_URL must start with postgresql://")
    # A frozen process must not keep its row locks for longer than its leases.
    # Every query has an index to use, but a plan cached while its table was empty would not.
    settings = {
        "idle_in_transaction_session_timeout": str(lease * 4 // 5),
        "tcp_user_timeout": str(lease * 4 // 5),
        "enable_seqscan": "off",
        "jit": "off",
    }
    options: dict[str, Any] = {
        # asyncpg reads the address itself, and so understands `sslmode` and its kin.
        "connect_args": {
            "dsn": address,
            "timeout": _WAIT_SECONDS,
            "command_timeout": statement_seconds,
            "server_settings": settings,
        },
        "pool_size": 5,
        "max_overflow": 0,
        "hide_parameters": True,
    }
    url = make_url("postgresql+asyncpg://")
    engines = (
        create_async_engine(url, **options),
        create_async_engine(url, isolation_level="AUTOCOMMIT", **options),
    )
    for engine in engines:
        event.listen(engine.sync_engine, "do_connect", _connect)
    event.listen(engines[0].sync_engine, "connect", _compress_quickly)
    return engines


def _connect(dialect: Dialect, _record: object, arguments: list[Any], options: Any) -> Any:
    try:
        return dialect.connect(*arguments, **options)
    except ValueError:
        # The driver's own message may quote the password.
        raise Invalid(
            "HOOKLINE_DATABASE_URL is not like postgresql://user:password@host:5432/name"
        ) from None


def _compress_quickly(connection: Any, _record: object) -> None:
    """The default method costs more than all else in storing a large payload."""
    connection.run_async(lambda driver: driver.execute(_LZ4_IF_BUILT_IN))


def is_outage(error: BaseException) -> bool:
    """Whether the database, and not the data, is at fault."""
    if isinstance(error, exc.DBAPIError):
        if isinstance(error.orig, sqlite3.Error):
            return type(error.orig) in (sqlite3.OperationalError, sqlite3.DatabaseError)
        return not str(getattr(error.orig, "sqlstate", "")).startswith(_DATA_ERROR_CLASSES)
    return isinstance(error, (exc.TimeoutError, *DRIVER_ERRORS))


def insert(connection: AsyncConnection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


async def lock_for_migration(connection: AsyncConnection) -> None:
    if connection.dialect.name == "postgresql":
        await connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
        await connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))


async def lock_flow(connection: AsyncConnection, *, wait: bool) -> bool:
    """Whether this transaction now has flow control to itself."""
    if connection.dialect.name == "sqlite":
        return True
    function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
    key = f"{_FLOW_LOCK}, hashtext(current_schema())"
    return await connection.scalar(text(f"SELECT {function}({key})")) is not False


def among(column: ColumnElement[str], parameter: str) -> ColumnElement[bool]:
    """`column IN parameter`, as one prepared statement whatever the length of the list."""
    return _Among(column, bindparam(parameter, type_=_JsonList())).as_comparison(1, 2)


def among_pairs(
    id: ColumnElement[str], number: ColumnElement[int], parameter: str
) -> ColumnElement[bool]:
    """`among` for pairs of an id and a number."""
    return _Among(id, number, bindparam(parameter, type_=_JsonList())).as_comparison(1, 3)


def json_text(document: ColumnElement[str], key: str) -> ColumnElement[str]:
    """The text under a top-level key, or NULL. This parses each row: keep it off hot paths."""
    return _JsonText(document, literal_column(key))


class _JsonText(FunctionElement[str]):
    type = Text()
    inherit_cache = True


@compiles(_JsonText, "sqlite")
def _json_text_on_sqlite(element: _JsonText, compiler: SQLCompiler, **options: Any) -> str:
    document, key = (compiler.process(clause, **options) for clause in element.clauses)
    return f"json_extract({document}, '$.{key}')"


@compiles(_JsonText, "postgresql")
def _json_text_on_postgres(element: _JsonText, compiler: SQLCompiler, **options: Any) -> str:
    document, key = (compiler.process(clause, **options) for clause in element.clauses)
    # PostgreSQL reads no key of a document that has an escaped NUL anywhere.
    return rf"(replace({document}, '\u0000', '\u0020')::json ->> '{key}')"


class _JsonList(TypeDecorator[list[Any]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: list[Any] | None, dialect: Dialect) -> str:
        return to_json(value)


class _Among(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True


@compiles(_Among, "sqlite")
def _among_on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    *key, values = (compiler.process(clause, **options) for clause in element.clauses)
    if len(key) == 1:
        return f"{key[0]} IN (SELECT value FROM json_each({values}))"
    parts = "json_extract(value, '$[0]'), json_extract(value, '$[1]')"
    return f"({', '.join(key)}) IN (SELECT {parts} FROM json_each({values}))"


@compiles(_Among, "postgresql")
def _among_on_postgres(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    *key, values = (compiler.process(clause, **options) for clause in element.clauses)
    if len(key) == 1:
        return f"{key[0]} = ANY(ARRAY(SELECT json_array_elements_text({values}::json)))"
    parts = "value->>0, (value->>1)::bigint"
    return f"({', '.join(key)}) IN (SELECT {parts} FROM json_array_elements({values}::json))"
