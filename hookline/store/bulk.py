"""Many rows in one statement. PostgreSQL gets a column an array, which it plans and runs once."""

from functools import cache
from typing import Any

from sqlalchemy import ARRAY, Executable, Table, bindparam, func, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

Rows = list[dict[str, Any]]
"""All with the same keys."""


async def insert_rows(connection: AsyncConnection, table: Table, rows: Rows) -> None:
    await _write(connection, table, rows, update=False)


async def update_rows(connection: AsyncConnection, table: Table, rows: Rows) -> None:
    """Each row names by its `id` the one that it changes, which the caller has locked."""
    await _write(connection, table, rows, update=True)


async def _write(connection: AsyncConnection, table: Table, rows: Rows, *, update: bool) -> None:
    if not rows:
        return
    names = tuple(rows[0])
    if connection.dialect.name == "postgresql":
        arrays = {f"{name}_list": [row[name] for row in rows] for name in names}
        await connection.execute(_from_arrays(table, names, update), arrays)
    else:
        sql, order = _per_row(table, names, update)
        await connection.exec_driver_sql(sql, [tuple([row[n] for n in order]) for row in rows])


@cache
def _from_arrays(table: Table, names: tuple[str, ...], update: bool) -> Executable:
    arrays = (
        bindparam(f"{name}_list", type_=ARRAY(table.c[name].type, dimensions=1)) for name in names
    )
    given = func.unnest(*arrays).table_valued(*names).render_derived("given")
    if not update:
        return table.insert().from_select(names, select(given))
    changes = {name: given.c[name] for name in names if name != "id"}
    # The second condition keeps the plan on the primary key, however small the table once was.
    ids = bindparam("id_list", type_=ARRAY(table.c.id.type, dimensions=1))
    return (
        table.update().where(table.c.id == given.c.id, table.c.id == func.any(ids)).values(changes)
    )


@cache
def _per_row(table: Table, names: tuple[str, ...], update: bool) -> tuple[str, list[str]]:
    """Compiled once: SQLAlchemy's work on each row's parameters costs more than SQLite's."""
    values: dict[str, Any] = {name: bindparam(f"{name}_value") for name in names}
    statement = table.update().where(table.c.id == values.pop("id")) if update else table.insert()
    compiled = statement.values(values).compile(dialect=sqlite.dialect())
    return str(compiled), [name.removesuffix("_value") for name in compiled.positiontup or ()]
