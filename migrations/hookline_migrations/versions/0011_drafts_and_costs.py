"""Each environment's draft, and what each session has cost."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_COST_IN_SNAPSHOT = {
    "sqlite": "json_extract(snapshot, '$.usage.cost')",
    # PostgreSQL reads no key of a document that has an escaped NUL anywhere.
    "postgresql": r"(replace(snapshot, '\u0000', '\u0020')::json #>> '{usage,cost}')::float",
}


def upgrade() -> None:
    op.create_table(
        "draft_files",
        sa.Column("environment", sa.Text(), primary_key=True),
        sa.Column("path", sa.Text(), primary_key=True),
        sa.Column("content", sa.LargeBinary()),
        sa.Column("base", sa.Text()),
    )
    op.add_column("sessions", sa.Column("cost", sa.BigInteger()))
    cost = _COST_IN_SNAPSHOT[op.get_bind().dialect.name]
    # A provider may have reported any usage, and a sum of these must still fit the column.
    held = f"CASE WHEN {cost} < 1e6 THEN {cost} ELSE 1e6 END"
    op.execute(f"UPDATE sessions SET cost = round({held} * 1e9) WHERE {cost} > 0")
    is_trial = sa.text("substr(version, 1, 4) = 'drf_'")
    op.create_index(
        "sessions_on_trial",
        "sessions",
        ["version"],
        sqlite_where=is_trial,
        postgresql_where=is_trial,
    )
