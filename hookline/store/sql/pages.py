"""Lists in the order of time, with a cursor that stays valid while rows are added."""

import re
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import BigInteger, Column, Row, Select, Tuple, literal, tuple_

from hookline.core.errors import Invalid
from hookline.store.sql.database import Database

Record = TypeVar("Record")
Place = tuple[int, str]
"""A row's time and id."""


class Page(NamedTuple, Generic[Record]):
    items: Sequence[Record]
    next: str | None


class Window(NamedTuple):
    limit: int
    cursor: str | None = None


def place_of(cursor: str) -> Place:
    if not (match := re.fullmatch(r"([0-9]{1,15})\.([a-z0-9_~]+)", cursor)):
        raise Invalid("the cursor is not one that this list gave out")
    return int(match[1]), match[2]


def _as_sql(place: Place) -> Tuple:
    return tuple_(literal(place[0], BigInteger), literal(place[1]))


def oldest_first(
    query: Select[Any], time: Column[int], after: Place | None, limit: int
) -> Select[Any]:
    id = time.table.c.id
    if after:
        query = query.where(tuple_(time, id) > _as_sql(after))
    return query.order_by(time, id).limit(limit)


async def newest_first(
    database: Database, query: Select[Any], time: Column[int], window: Window, **filters: object
) -> Page[Row[Any]]:
    """One page of `query`. A filter that is None is left out."""
    columns = time.table.c
    for name, value in filters.items():
        if value is not None:
            query = query.where(columns[name] == value)
    if window.cursor is not None:
        query = query.where(tuple_(time, columns.id) < _as_sql(place_of(window.cursor)))
    query = query.order_by(time.desc(), columns.id.desc()).limit(window.limit + 1)
    rows = await database.fetch(query)
    if len(rows) <= window.limit:
        return Page(rows, None)
    final = rows[window.limit - 1]
    return Page(rows[: window.limit], f"{getattr(final, time.name)}.{final.id}")
