"""Decisions' timers, links that are renewed, and what a channel says of a message it has taken."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def _partial(name: str, table: str, columns: list[str], where: str) -> None:
    condition = sa.text(where)
    op.create_index(name, table, columns, sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    op.add_column(
        "decisions", sa.Column("age", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.add_column("decisions", sa.Column("closed_at", sa.BigInteger()))
    op.add_column("decisions", sa.Column("due_at", sa.BigInteger()))
    _partial("decisions_due", "decisions", ["due_at"], "due_at IS NOT NULL")
    op.add_column("links", sa.Column("channel", sa.Text()))
    op.add_column("links", sa.Column("renewed_at", sa.BigInteger()))
    op.add_column("outbox", sa.Column("lane", sa.Text(), nullable=False, server_default=""))
    op.add_column("outbox", sa.Column("receipts", sa.Text(), nullable=False, server_default="[]"))
    op.create_index("outbox_by_status", "outbox", ["status", "created_at", "id"])
