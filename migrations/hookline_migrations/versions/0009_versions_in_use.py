"""The version that each session is on, and when and by whom each version was last made current."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_VERSION_IN_SNAPSHOT = {
    "sqlite": "json_extract(snapshot, '$.version')",
    # PostgreSQL reads no key of a document that has an escaped NUL anywhere.
    "postgresql": r"replace(snapshot, '\u0000', '\u0020')::json ->> 'version'",
}
# A current version may have been published before, and its environment knows the last time.
_LAST_PUBLISHED = """coalesce(
    (SELECT e.published_at FROM environments e
     WHERE e.name = versions.environment AND e.version = versions.id),
    created_at
)"""


def upgrade() -> None:
    # No new column needs a value, since the last release goes on writing during a rollout.
    op.add_column("sessions", sa.Column("version", sa.Text()))
    op.execute(f"UPDATE sessions SET version = {_VERSION_IN_SNAPSHOT[op.get_bind().dialect.name]}")
    op.add_column(
        "versions", sa.Column("published_at", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.add_column("versions", sa.Column("published_by", sa.Text()))
    op.execute(f"UPDATE versions SET published_at = {_LAST_PUBLISHED}")
    op.create_index("versions_newest", "versions", ["environment", "published_at", "id"])
