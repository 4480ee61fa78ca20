"""The schema's history: one line of Alembic revisions for SQLite and PostgreSQL."""

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from hookline.core.errors import Conflict


def upgrade(connection: Connection) -> None:
    """Brings the database up to date, inside the caller's transaction."""
    if _is_behind(connection):
        command.upgrade(_config(connection), "head")


def check(connection: Connection) -> None:
    if _is_behind(connection):
        raise Conflict("the database's schema is not up to date. Run `hookline migrate`.")


def _is_behind(connection: Connection) -> bool:
    found = MigrationContext.configure(connection).get_current_revision()
    history = ScriptDirectory.from_config(_config(connection))
    if found and found not in {script.revision for script in history.walk_revisions()}:
        raise Conflict(f"a newer Hookline has written this database (its schema is {found})")
    return found != history.get_current_head()


def _config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hookline_migrations:.")
    return config
