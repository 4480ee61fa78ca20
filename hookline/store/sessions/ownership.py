"""Whose a session is: that of whoever started the root of its family."""

from sqlalchemy import ColumnElement, exists, func

from hookline.core.ids import derived_id
from hookline.store.tables import sessions

# Every root's id is this long, and begins the ids of its descendants.
_ROOT_LENGTH = len(derived_id("ses"))
_ROOT = sessions.alias("root")


def is_owned(session: ColumnElement[str], owner: str) -> ColumnElement[bool]:
    """A condition on a column of session ids."""
    root = func.substr(session, 1, _ROOT_LENGTH)
    return exists().where(_ROOT.c.id == root, _ROOT.c.started_by == owner)
