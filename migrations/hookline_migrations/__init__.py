"""The schema's history: one line of Alembic revisions for SQLite and PostgreSQL."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from hookline.core.errors import Conflict


def upgrade(connection: Connection) -> None:
    """Brings the database up to date, inside the caller's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hookline_migrations:.")
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise Conflict(f"a newer Hookline has written this database ({error})") from error
