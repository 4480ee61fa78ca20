"""The runs of cases that the API has started."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    texts = ("environment", "version", "asked", "status", "started_by")
    numbers = ("total", "passed", "failed", "skipped", "cost", "created_at")
    op.create_table(
        "evaluations",
        sa.Column("id", sa.Text(), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in numbers),
        sa.Column("error", sa.Text()),
        sa.Column("finished_at", sa.BigInteger()),
        sa.Column("due_at", sa.BigInteger()),
    )
    op.create_index("evaluations_newest", "evaluations", ["environment", "created_at", "id"])
    op.create_index("evaluations_due", "evaluations", ["due_at"])
    op.create_table(
        "evaluated_cases",
        sa.Column("evaluation", sa.Text(), primary_key=True),
        sa.Column("position", sa.BigInteger(), primary_key=True),
        sa.Column("result", sa.Text(), nullable=False),
    )
