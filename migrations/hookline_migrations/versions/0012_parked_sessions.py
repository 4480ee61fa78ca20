"""Each workflow's parked sessions, so that counting them reads no others."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    is_parked = sa.text("status IN ('awaiting_input', 'awaiting_decision', 'escalated')")
    op.create_index(
        "sessions_parked",
        "sessions",
        ["environment", "workflow"],
        sqlite_where=is_parked,
        postgresql_where=is_parked,
    )
