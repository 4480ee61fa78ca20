"""Many rows in one statement. PostgreSQL gets a column an array, which it plans and runs once."""

from functools import cache
from typing import Any

from sqlalchemy import ARRAY, Executable, Table, TableValuedAlias, bindparam, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

Rows = list[dict[str, Any]]
"""All with the same keys."""


async def insert_rows(connection: AsyncConnection, table: Table, rows: Rows) -> None:
    await _write(connection, table, rows, update=False)


async def insert_new(connection: AsyncConnection, table: Table, rows: Rows) -> set[str]:
    """Inserts the rows whose `id` is free, and returns those ids."""
    if connection.dialect.name == "postgresql":
        # This waits for a transaction that is inserting the same id, and then leaves that row out.
        names = tuple(rows[0])
        return set(await connection.scalars(_unless_taken(table, names), _arrays(names, rows)))
    ids = [row["id"] for row in rows]
    taken = set(await connection.scalars(select(table.c.id).where(table.c.id.in_(ids))))
    await insert_rows(connection, table, [row for row in rows if row["id"] not in taken])
    return set(ids) - taken


async def update_rows(connection: AsyncConnection, table: Table, rows: Rows) -> None:
    """Each row names by its `id` the one that it changes, which the caller has locked."""
    await _write(connection, table, rows, update=True)


async def _write(connection: AsyncConnection, table: Table, rows: Rows, *, update: bool) -> None:
    if not rows:
        return
    names = tuple(rows[0])
    if connection.dialect.name == "postgresql":
        await connection.execute(_from_arrays(table, names, update), _arrays(names, rows))
    else:
        sql, order = _per_row(table, names, update)
        await connection.exec_driver_sql(sql, [tuple([row[n] for n in order]) for row in rows])


def _arrays(names: tuple[str, ...], rows: Rows) -> dict[str, list[Any]]:
    return {f"{name}_list": [row[name] for row in rows] for name in names}


def _given(table: Table, names: tuple[str, ...]) -> TableValuedAlias:
    arrays = (
        bindparam(f"{name}_list", type_=ARRAY(table.c[name].type, dimensions=1)) for name in names
    )
    return func.unnest(*arrays).table_valued(*names).render_derived("given")


@cache
def _unless_taken(table: Table, names: tuple[str, ...]) -> Executable:
    insert = postgresql.insert(table).from_select(names, select(_given(table, names)))
    return insert.on_conflict_do_nothing().returning(table.c.id)


@cache
def _from_arrays(table: Table, names: tuple[str, ...], update: bool) -> Executable:
    given = _given(table, names)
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
