"""Repeats, refusals, and what retention needs to find its rows."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_ENDED_ROOT = (
    "parent IS NULL AND due_at IS NULL"
    " AND coalesce(status, '') IN ('', 'completed', 'failed', 'rejected', 'cancelled')"
)


def _partial(name: str, table: str, columns: list[str], where: str) -> None:
    condition = sa.text(where)
    op.create_index(name, table, columns, sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    _upgrade_deliveries()
    op.create_table(
        "repeats",
        sa.Column("delivery", sa.Text(), primary_key=True),
        sa.Column("at", sa.BigInteger(), primary_key=True),
    )
    op.create_index("repeats_by_age", "repeats", ["at"])
    op.create_table(
        "refusals",
        sa.Column("environment", sa.Text(), primary_key=True),
        sa.Column("deployment", sa.Text(), primary_key=True),
        sa.Column("cause", sa.Text(), primary_key=True),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.Column("samples", sa.Text(), nullable=False),
    )
    op.create_index("refusals_by_age", "refusals", ["last_at"])
    _partial("sessions_ended", "sessions", ["created_at", "id"], _ENDED_ROOT)
    _partial("fates_by_survivor", "fates", ["into_session"], "into_session IS NOT NULL")
    _partial("inbox_by_delivery", "inbox", ["delivery"], "delivery IS NOT NULL")
    op.create_index("shares_by_expiry", "shares", ["expires_at"])
    op.create_index("reservations_by_session", "reservations", ["session"])
    op.create_index("links_by_decision", "links", ["decision"])


def _upgrade_deliveries() -> None:
    op.drop_index("deliveries_newest", "deliveries")
    op.drop_index("deliveries_by_deployment", "deliveries")
    op.add_column("deliveries", sa.Column("sender_mark", sa.Text()))
    op.add_column("deliveries", sa.Column("caller_key", sa.Text()))
    op.add_column("deliveries", sa.Column("purged_at", sa.BigInteger()))
    op.add_column("deliveries", sa.Column("forget_at", sa.BigInteger()))
    op.execute("UPDATE deliveries SET sender_mark = substr(sender_id, 1, 200) WHERE sender_id > ''")
    # Nothing tells which earlier calls to the API had a key, so all count as having had one.
    op.execute("UPDATE deliveries SET caller_key = 'unknown' WHERE deployment IS NULL")
    order, listed = ["received_at", "id"], "deployment IS NOT NULL"
    for name, columns, where in (
        ("newest", ["environment", *order], listed),
        ("by_deployment", ["environment", "deployment", *order], listed),
        ("by_sender", ["environment", "sender_mark", *order], "sender_mark IS NOT NULL"),
        ("whole", order, "purged_at IS NULL"),
        ("to_forget", ["forget_at"], "forget_at IS NOT NULL"),
    ):
        _partial(f"deliveries_{name}", "deliveries", columns, where)
