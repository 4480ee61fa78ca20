"""The schema. Times are milliseconds since the epoch; JSON is text that no hot query looks into.

Every table that belongs to a session leads with its id, so that they can be sharded by it. There
are no foreign keys, since a session's rows are only written under the lock on its own.
"""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, MetaData, Table, Text, text

metadata = MetaData()

SENDER_MARK = 200
# As text, since a partial index only serves a query that spells its condition out.
IS_WHOLE = text("purged_at IS NULL")
IS_TRIAL = text("substr(version, 1, 4) = 'drf_'")
IS_PARKED = text("status IN ('awaiting_input', 'awaiting_decision', 'escalated')")
IS_ENDED_ROOT = text(
    "parent IS NULL AND due_at IS NULL"
    " AND coalesce(status, '') IN ('', 'completed', 'failed', 'rejected', 'cancelled')"
)


def _partial(name: str, *columns: str, present: str) -> Index:
    condition = text(f"{present} IS NOT NULL")
    return Index(name, *columns, sqlite_where=condition, postgresql_where=condition)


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
    Column("published_at", BigInteger, nullable=False, server_default="0"),
    Column("published_by", Text),
    Index("versions_newest", "environment", "published_at", "id"),
)

version_files = Table(
    "version_files",
    metadata,
    Column("version", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    Column("environment", Text, nullable=False),
    Column("deployment", Text),
    Column("version", Text, nullable=False),
    Column("received_at", BigInteger, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("verdicts", Text, nullable=False),
    Column("event", Text),
    Column("sender_id", Text),
    Column("note", Text),
    Column("replay_of", Text),
    Column("headers", Text),
    Column("query", Text),
    Column("body", LargeBinary),
    Column("source", Text),
    # The start of `sender_id`, which may be too long for an index.
    Column("sender_mark", Text),
    Column("caller_key", Text),
    # A purged row is a remnant: it has no deployment, and only answers repeats.
    Column("purged_at", BigInteger),
    Column("forget_at", BigInteger),
    _partial("deliveries_newest", "environment", "received_at", "id", present="deployment"),
    _partial(
        "deliveries_by_deployment",
        *("environment", "deployment", "received_at", "id"),
        present="deployment",
    ),
    _partial(
        "deliveries_by_sender",
        *("environment", "sender_mark", "received_at", "id"),
        present="sender_mark",
    ),
    Index(
        "deliveries_whole", "received_at", "id", sqlite_where=IS_WHOLE, postgresql_where=IS_WHOLE
    ),
    _partial("deliveries_to_forget", "forget_at", present="forget_at"),
)

repeats = Table(
    "repeats",
    metadata,
    # Each further time that a delivery came.
    Column("delivery", Text, primary_key=True),
    Column("at", BigInteger, primary_key=True),
    Index("repeats_by_age", "at"),
)

refusals = Table(
    "refusals",
    metadata,
    # Requests that failed verification.
    Column("environment", Text, primary_key=True),
    Column("deployment", Text, primary_key=True),
    Column("cause", Text, primary_key=True),
    Column("total", BigInteger, nullable=False),
    Column("first_at", BigInteger, nullable=False),
    Column("last_at", BigInteger, nullable=False),
    Column("samples", Text, nullable=False),
    Index("refusals_by_age", "last_at"),
)

awaited = Table(
    "awaited",
    metadata,
    Column("delivery", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("firing", Text, nullable=False),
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

held = Table(
    "held",
    metadata,
    # Firings that wait at a gate. Ids rise in the order of arrival.
    Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True),
    Column("lane", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("gate", Text, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("is_new", Integer),
    Column("at", BigInteger, nullable=False),
    Column("delivery", Text, nullable=False),
    Column("route", Integer, nullable=False),
    Column("session", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("firing", Text, nullable=False),
    Index("held_in_order", "lane", "rank", "id"),
    Index("held_by_session", "session", "lane"),
    Index("held_by_delivery", "delivery"),
    _partial("held_new", "is_new", "id", present="is_new"),
)

lanes = Table(
    "lanes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("gate", Text, nullable=False),
    Column("passed", Text, nullable=False),
    Column("due_at", BigInteger),
    _partial("lanes_due", "due_at", present="due_at"),
)

slots = Table(
    "slots",
    metadata,
    Column("session", Text, primary_key=True),
    Column("lane", Text, primary_key=True),
    Index("slots_by_lane", "lane"),
)

vacated = Table(
    "vacated",
    metadata,
    # Sessions that have finished, and may have slots to give back.
    Column("id", Text, primary_key=True),
    Column("session", Text, nullable=False),
)

fates = Table(
    "fates",
    metadata,
    # Firings that flow control merged or skipped. A merged one's session id is an alias.
    Column("delivery", Text, primary_key=True),
    Column("route", Integer, primary_key=True),
    Column("session", Text, nullable=False),
    Column("fate", Text, nullable=False),
    Column("into_session", Text),
    Column("into_delivery", Text),
    Index("fates_by_session", "session"),
    _partial("fates_by_survivor", "into_session", present="into_session"),
)

set_aside = Table(
    "set_aside",
    metadata,
    # The record's topic, partition and offset.
    Column("place", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("value", LargeBinary, nullable=False),
    Column("cause", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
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
    Column("received", BigInteger, nullable=False),
    Column("steps", BigInteger, nullable=False),
    Column("owner", Text),
    Column("epoch", BigInteger, nullable=False),
    # When a runtime should claim it: at once, when its timer is due, or when its lease ends.
    Column("due_at", BigInteger),
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    # That of its latest turn. It has no index: `sessions_by_status` finds the unfinished ones.
    Column("version", Text),
    # In billionths of a dollar, with its children's.
    Column("cost", BigInteger),
    Index("sessions_on_trial", "version", sqlite_where=IS_TRIAL, postgresql_where=IS_TRIAL),
    _partial("sessions_due", "due_at", present="due_at"),
    Index("sessions_newest", "environment", "created_at", "id"),
    Index("sessions_by_workflow", "environment", "workflow", "created_at", "id"),
    Index("sessions_by_status", "environment", "status", "created_at", "id"),
    Index(
        "sessions_parked",
        *("environment", "workflow"),
        sqlite_where=IS_PARKED,
        postgresql_where=IS_PARKED,
    ),
    _partial("sessions_by_key", "environment", "key", present="key"),
    _partial("sessions_by_parent", "parent", present="parent"),
    # Not by `updated_at`, or every step would have to write to every index.
    Index(
        "sessions_ended",
        *("created_at", "id"),
        sqlite_where=IS_ENDED_ROOT,
        postgresql_where=IS_ENDED_ROOT,
    ),
)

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
    _partial("inbox_by_delivery", "delivery", present="delivery"),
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

contents = Table(
    "contents",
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

attributes = Table(
    "attributes",
    metadata,
    Column("session", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Index("attributes_by_value", "name", "value"),
)

shares = Table(
    "shares",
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
    Column("age", BigInteger, nullable=False, server_default="0"),
    Column("closed_at", BigInteger),
    # When a reminder, an escalation, its expiry or the notices of its cancelling are due.
    Column("due_at", BigInteger),
    _partial("decisions_due", "due_at", present="due_at"),
    Index("decisions_by_session", "session"),
    Index("decisions_newest", "environment", "created_at", "id"),
    Index("decisions_by_status", "environment", "status", "created_at", "id"),
)

links = Table(
    "links",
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
    Column("kind", Text, nullable=False, server_default="notice"),
    # A session's letters of one kind and lane go in this order.
    Column("position", BigInteger),
    Column("lane", Text, nullable=False, server_default=""),
    # The channel's names for the messages that it became, by which they are updated.
    Column("receipts", Text, nullable=False, server_default="[]"),
    Index("outbox_by_status", "status", "created_at", "id"),
    Index("outbox_by_session", "session"),
    _partial("outbox_due", "due_at", present="due_at"),
)

announcements = Table(
    "announcements",
    metadata,
    Column("session", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("event", Text, nullable=False),
)

admission_states = Table(
    "admission_states",
    metadata,
    # A workflow with no row is active. Publishing changes nothing here.
    Column("environment", Text, primary_key=True),
    Column("workflow", Text, primary_key=True),
    Column("state", Text, nullable=False),
)

memories = Table(
    "memories",
    metadata,
    # A hash of the environment and the agent's name.
    Column("owner", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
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
