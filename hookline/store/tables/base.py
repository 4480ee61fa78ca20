"""What the tables are declared with."""

from sqlalchemy import Index, MetaData, TextClause, text

metadata = MetaData()


def partial_index(name: str, *columns: str, where: TextClause | str) -> Index:
    """A query gains from it only if it spells the condition out, so some are shared as text."""
    condition = text(where) if isinstance(where, str) else where
    return Index(name, *columns, sqlite_where=condition, postgresql_where=condition)
