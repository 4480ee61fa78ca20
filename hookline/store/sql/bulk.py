"""Many rows in one statement. PostgreSQL gets a column an array, which it plans and runs once."""

from functools import cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import ARRAY, Executable, Table, TableValuedAlias, bindparam, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.sql.dml import UpdateBase

Rows = list[dict[str, Any]]
"""All with the same keys."""
Verb = Literal["insert", "update", "delete"]
Write = tuple[Verb, Table, Rows]
"""To update or delete, each row names by its primary key one that the caller has locked."""


class _Shape(NamedTuple):
    verb: Verb
    table: Table
    names: tuple[str, ...]


async def write(connection: AsyncConnection, *writes: Write) -> None:
    """No two may touch one row: PostgreSQL gets them as one statement, which saves round trips."""
    shaped = [(_Shape(verb, table, tuple(rows[0])), rows) for verb, table, rows in writes if rows]
    if connection.dialect.name == "sqlite":
        for shape, rows in shaped:
            sql, order = _per_row(shape)
            await connection.exec_driver_sql(sql, [tuple([row[n] for n in order]) for row in rows])
    elif shaped:
        arrays: dict[str, list[Any]] = {}
        for place, (_, rows) in enumerate(shaped):
            arrays |= _arrays(rows, place)
        await connection.execute(_together(*(shape for shape, _ in shaped)), arrays)


async def insert_rows(connection: AsyncConnection, table: Table, rows: Rows) -> None:
    await write(connection, ("insert", table, rows))


async def update_rows(connection: AsyncConnection, table: Table, rows: Rows) -> None:
    await write(connection, ("update", table, rows))


async def insert_new(connection: AsyncConnection, table: Table, rows: Rows) -> set[str]:
    """Inserts the rows whose `id` is free, and returns those ids."""
    if connection.dialect.name == "postgresql":
        # This waits for a transaction that is inserting the same id, and then leaves that row out.
        shape = _Shape("insert", table, tuple(rows[0]))
        return set(await connection.scalars(_unless_taken(shape), _arrays(rows, 0)))
    ids = [row["id"] for row in rows]
    taken = set(await connection.scalars(select(table.c.id).where(table.c.id.in_(ids))))
    await insert_rows(connection, table, [row for row in rows if row["id"] not in taken])
    return set(ids) - taken


def _arrays(rows: Rows, place: int) -> dict[str, list[Any]]:
    return {f"{name}_list_{place}": [row[name] for row in rows] for name in rows[0]}


def _array(shape: _Shape, name: str, place: int) -> Any:
    return bindparam(f"{name}_list_{place}", type_=ARRAY(shape.table.c[name].type, dimensions=1))


def _given(shape: _Shape, place: int) -> TableValuedAlias:
    arrays = (_array(shape, name, place) for name in shape.names)
    return func.unnest(*arrays).table_valued(*shape.names).render_derived(f"given_{place}")


@cache
def _unless_taken(shape: _Shape) -> Executable:
    insert = postgresql.insert(shape.table).from_select(shape.names, select(_given(shape, 0)))
    return insert.on_conflict_do_nothing().returning(shape.table.c.id)


@cache
def _together(*shapes: _Shape) -> Executable:
    first, *others = (_from_arrays(shape, place) for place, shape in enumerate(shapes))
    return first.add_cte(*(other.cte() for other in others))


def _from_arrays(shape: _Shape, place: int) -> UpdateBase:
    verb, table, names = shape
    given, key = _given(shape, place), table.primary_key.columns
    if verb == "insert":
        return table.insert().from_select(names, select(given))
    is_named = [column == given.c[column.name] for column in key]
    # This keeps the plan on the primary key, however small the table once was.
    is_named.append(key[0] == func.any(_array(shape, key[0].name, place)))
    if verb == "delete":
        return table.delete().where(*is_named)
    return table.update().where(*is_named).values({n: given.c[n] for n in names if n not in key})


@cache
def _per_row(shape: _Shape) -> tuple[str, list[str]]:
    """Compiled once: SQLAlchemy's work on each row's parameters costs more than SQLite's."""
    verb, table, names = shape
    values: dict[str, Any] = {name: bindparam(f"{name}_value") for name in names}
    statement: UpdateBase = table.insert().values(values)
    if verb != "insert":
        is_named = [column == values.pop(column.name) for column in table.primary_key]
        change = table.update().values(values) if verb == "update" else table.delete()
        statement = change.where(*is_named)
    compiled = statement.compile(dialect=sqlite.dialect())
    return str(compiled), [name.removesuffix("_value") for name in compiled.positiontup or ()]
