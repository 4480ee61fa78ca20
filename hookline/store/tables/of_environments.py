"""Versions, and what else belongs to an environment as a whole."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text

from hookline.store.tables.base import metadata

environments = Table(
    "environments",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("published_at", BigInteger, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("environment", Text, nullable=False),
    Column("vars", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    # The last time that it was made current.
    Column("published_at", BigInteger, nullable=False),
    Column("published_by", Text, nullable=False),
    Index("versions_newest", "environment", "published_at", "id"),
)

version_files = Table(
    "version_files",
    metadata,
    Column("version", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

draft_files = Table(
    "draft_files",
    metadata,
    Column("environment", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary),
    Column("base", Text),
)

admission_states = Table(
    "admission_states",
    metadata,
    # A workflow with no row is active. Publishing changes nothing here.
    Column("environment", Text, primary_key=True),
    Column("workflow", Text, primary_key=True),
    Column("state", Text, nullable=False),
)

schedules = Table(
    "schedules",
    metadata,
    Column("environment", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("plan", Text, nullable=False),
    Column("since", BigInteger, nullable=False),
    Column("cursor", BigInteger, nullable=False),
    Column("paused", Integer, nullable=False),
)

memories = Table(
    "memories",
    metadata,
    Column("environment", Text, primary_key=True),
    Column("agent", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
)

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
