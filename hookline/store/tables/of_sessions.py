"""Sessions, and what each holds, has spent and has ordered to be sent."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text, text

from hookline.core.snapshots import FINISHED, Status
from hookline.store.tables.base import metadata, partial_index

IS_TRIAL = text("substr(version, 1, 4) = 'drf_'")
IS_PARKED = text("status IN ('awaiting_input', 'awaiting_decision', 'escalated')")
IS_ENDED_ROOT = text(
    "parent IS NULL AND due_at IS NULL"
    " AND coalesce(status, '') IN ('', 'completed', 'failed', 'rejected', 'cancelled')"
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("environment", Text, nullable=False),
    Column("workflow", Text, nullable=False),
    Column("key", Text),
    Column("parent", Text),
    Column("incarnation", Text, nullable=False),
    Column("started_by", Text, nullable=False),
    # NULL while the row only keeps firings for a session that nothing has started yet.
    Column("status", Text),
    Column("snapshot", Text, nullable=False),
    # How many items the inbox has ever had, and how many steps were committed.
    Column("inbox_total", BigInteger, nullable=False),
    Column("steps", BigInteger, nullable=False),
    # The runtime that has leased it.
    Column("lessee", Text),
    Column("epoch", BigInteger, nullable=False),
    # When a runtime should claim it: at once, when its timer is due, or when its lease ends.
    Column("due_at", BigInteger),
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    # That of its latest turn. It has no index: `sessions_by_status` finds the unfinished ones.
    Column("version", Text, nullable=False),
    # In billionths of a dollar, with its children's.
    Column("cost", BigInteger, nullable=False),
    partial_index("sessions_on_trial", "version", where=IS_TRIAL),
    partial_index("sessions_due", "due_at", where="due_at IS NOT NULL"),
    Index("sessions_newest", "environment", "created_at", "id"),
    Index("sessions_by_workflow", "environment", "workflow", "created_at", "id"),
    Index("sessions_by_status", "environment", "status", "created_at", "id"),
    partial_index("sessions_parked", *("environment", "workflow"), where=IS_PARKED),
    partial_index("sessions_by_key", "environment", "key", where="key IS NOT NULL"),
    partial_index("sessions_by_parent", "parent", where="parent IS NOT NULL"),
    # Not by `updated_at`, or every step would have to write to every index.
    partial_index("sessions_ended", *("created_at", "id"), where=IS_ENDED_ROOT),
)

# By naming the statuses, each can be served by an index.
IS_FINISHED = sessions.c.status.in_(sorted(status.value for status in FINISHED))
IS_UNFINISHED = sessions.c.status.in_([status.value for status in Status if status not in FINISHED])

inbox = Table(
    "inbox",
    metadata,
    Column("session", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    Column("delivery", Text),
    Column("item", Text, nullable=False),
    partial_index("inbox_by_delivery", "delivery", where="delivery IS NOT NULL"),
)

events = Table(
    "events",
    metadata,
    Column("session", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("type", Text, nullable=False),
    Column("data", Text, nullable=False),
)

past_turns = Table(
    "past_turns",
    metadata,
    Column("session", Text, primary_key=True),
    Column("turn", Integer, primary_key=True),
    Column("snapshot", Text, nullable=False),
)

file_contents = Table(
    "file_contents",
    metadata,
    Column("session", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    # The effects of the session's open step. Its rows go when the step ends.
    Column("session", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("entry", Text, nullable=False),
)

session_attributes = Table(
    "session_attributes",
    metadata,
    Column("session", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Index("attributes_by_value", "name", "value"),
)

pii_tokens = Table(
    "pii_tokens",
    metadata,
    # The root of the family.
    Column("session", Text, primary_key=True),
    Column("word", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("sealed", Text, nullable=False),
)

shared_files = Table(
    "shared_files",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("session", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Index("shares_by_session", "session"),
    Index("shares_by_expiry", "expires_at"),
)

budgets = Table(
    "budgets",
    metadata,
    # Amounts are in billionths of a dollar.
    Column("id", Text, primary_key=True),
    # NULL for a session's own.
    Column("day", Text),
    Column("spent", BigInteger, nullable=False),
    # What people have raised the cap to, or 0.
    Column("ceiling", BigInteger, nullable=False),
)

reservations = Table(
    "reservations",
    metadata,
    Column("budget", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("session", Text, nullable=False),
    Column("epoch", BigInteger, nullable=False),
    Column("amount", BigInteger, nullable=False),
    Index("reservations_by_session", "session"),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("session", Text, nullable=False),
    Column("environment", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("question", Text, nullable=False),
    Column("votes", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("age", BigInteger, nullable=False),
    Column("closed_at", BigInteger),
    # When a reminder, an escalation, its expiry or the notices of its cancelling are due.
    Column("due_at", BigInteger),
    partial_index("decisions_due", "due_at", where="due_at IS NOT NULL"),
    Index("decisions_by_session", "session"),
    Index("decisions_newest", "environment", "created_at", "id"),
    Index("decisions_by_status", "environment", "status", "created_at", "id"),
)

decision_links = Table(
    "decision_links",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("decision", Text, nullable=False),
    Column("approver", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("channel", Text),
    Column("renewed_at", BigInteger),
    Index("links_by_decision", "decision"),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Text, primary_key=True),
    Column("session", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    Column("due_at", BigInteger),
    Column("created_at", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    # A session's letters of one kind and destination go in this order.
    Column("position", BigInteger, nullable=False),
    Column("destination", Text, nullable=False),
    # The channel's names for the messages that it became, by which they are updated.
    Column("receipts", Text, nullable=False),
    Index("outbox_by_status", "status", "created_at", "id"),
    Index("outbox_by_session", "session"),
    partial_index("outbox_due", "due_at", where="due_at IS NOT NULL"),
)

announcements = Table(
    "announcements",
    metadata,
    Column("session", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("event", Text, nullable=False),
)
