"""The schema of the runs of cases that the API has started."""

from sqlalchemy import BigInteger, Column, Index, Table, Text

from hookline.store.tables import metadata

evaluations = Table(
    "evaluations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("environment", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("asked", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("error", Text),
    Column("started_by", Text, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("passed", BigInteger, nullable=False),
    Column("failed", BigInteger, nullable=False),
    Column("skipped", BigInteger, nullable=False),
    # In billionths of a dollar.
    Column("cost", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("finished_at", BigInteger),
    # When a runtime is to look at it: at once if it is queued, and else when its lease ends.
    Column("due_at", BigInteger),
    Index("evaluations_newest", "environment", "created_at", "id"),
    Index("evaluations_due", "due_at"),
)

evaluated_cases = Table(
    "evaluated_cases",
    metadata,
    Column("evaluation", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("result", Text, nullable=False),
)
