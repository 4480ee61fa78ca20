"""The schema of drafts."""

from sqlalchemy import Column, LargeBinary, Table, Text

from hookline.store.tables import metadata

draft_files = Table(
    "draft_files",
    metadata,
    Column("environment", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary),
    Column("base", Text),
)
