"""Schedules, flow control, and further kinds of letter."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _partial(name: str, table: str, *columns: str) -> None:
    condition = sa.text(f"{columns[0]} IS NOT NULL")
    op.create_index(name, table, columns, sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    op.add_column("deliveries", sa.Column("source", sa.Text()))
    op.add_column("outbox", sa.Column("kind", sa.Text(), nullable=False, server_default="notice"))
    op.add_column("outbox", sa.Column("position", sa.BigInteger()))
    op.execute("""UPDATE outbox SET message = '{"type":"notice",' || substr(message, 2)""")
    op.execute("UPDATE deliveries SET source = 'webhook' WHERE deployment IS NOT NULL")
    op.create_table(
        "schedules",
        sa.Column("environment", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("plan", sa.Text(), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("paused", sa.Integer(), nullable=False),
    )
    op.create_table(
        "held",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("lane", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("gate", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("is_new", sa.Integer()),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("delivery", sa.Text(), nullable=False),
        sa.Column("route", sa.Integer(), nullable=False),
        sa.Column("session", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("firing", sa.Text(), nullable=False),
    )
    op.create_index("held_in_order", "held", ["lane", "rank", "id"])
    op.create_index("held_by_session", "held", ["session", "lane"])
    op.create_index("held_by_delivery", "held", ["delivery"])
    _partial("held_new", "held", "is_new", "id")
    op.create_table(
        "lanes",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("gate", sa.Text(), nullable=False),
        sa.Column("passed", sa.Text(), nullable=False),
        sa.Column("due_at", sa.BigInteger()),
    )
    _partial("lanes_due", "lanes", "due_at")
    op.create_table(
        "slots",
        sa.Column("session", sa.Text(), primary_key=True),
        sa.Column("lane", sa.Text(), primary_key=True),
    )
    op.create_index("slots_by_lane", "slots", ["lane"])
    op.create_table(
        "vacated",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("session", sa.Text(), nullable=False),
    )
    op.create_table(
        "fates",
        sa.Column("delivery", sa.Text(), primary_key=True),
        sa.Column("route", sa.Integer(), primary_key=True),
        sa.Column("session", sa.Text(), nullable=False),
        sa.Column("fate", sa.Text(), nullable=False),
        sa.Column("into_session", sa.Text()),
        sa.Column("into_delivery", sa.Text()),
    )
    op.create_index("fates_by_session", "fates", ["session"])
