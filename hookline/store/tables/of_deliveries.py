"""Deliveries, and their firings on the way to an inbox."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text, text

from hookline.store.tables.base import metadata, partial_index

SENDER_ID_START = 200
IS_WHOLE = text("purged_at IS NULL")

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
    Column("source_type", Text),
    # The start of `sender_id`, which may be too long for an index.
    Column("sender_id_start", Text),
    # A hash of the `Idempotency-Key` that its id comes from.
    Column("caller_key", Text),
    # A purged row is a remnant: it has no deployment, and only answers repeats.
    Column("purged_at", BigInteger),
    Column("forget_at", BigInteger),
    partial_index(
        "deliveries_newest", "environment", "received_at", "id", where="deployment IS NOT NULL"
    ),
    partial_index(
        "deliveries_by_deployment",
        *("environment", "deployment", "received_at", "id"),
        where="deployment IS NOT NULL",
    ),
    partial_index(
        "deliveries_by_sender",
        *("environment", "sender_id_start", "received_at", "id"),
        where="sender_id_start IS NOT NULL",
    ),
    partial_index("deliveries_whole", "received_at", "id", where=IS_WHOLE),
    partial_index("deliveries_to_forget", "forget_at", where="forget_at IS NOT NULL"),
)

delivery_repeats = Table(
    "delivery_repeats",
    metadata,
    # Each further time that a delivery came.
    Column("delivery", Text, primary_key=True),
    Column("at", BigInteger, primary_key=True),
    Index("repeats_by_age", "at"),
)

refused_requests = Table(
    "refused_requests",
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

set_aside_records = Table(
    "set_aside_records",
    metadata,
    # The record's topic, partition and offset.
    Column("place", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("value", LargeBinary, nullable=False),
    Column("cause", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
)

awaited_firings = Table(
    "awaited_firings",
    metadata,
    Column("delivery", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("firing", Text, nullable=False),
)

held_firings = Table(
    "held_firings",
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
    partial_index("held_new", "is_new", "id", where="is_new IS NOT NULL"),
)

lanes = Table(
    "lanes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("gate", Text, nullable=False),
    Column("passed", Text, nullable=False),
    Column("due_at", BigInteger),
    partial_index("lanes_due", "due_at", where="due_at IS NOT NULL"),
)

slots = Table(
    "slots",
    metadata,
    Column("session", Text, primary_key=True),
    Column("lane", Text, primary_key=True),
    Index("slots_by_lane", "lane"),
)

vacated_sessions = Table(
    "vacated_sessions",
    metadata,
    # Sessions that have finished, and may have slots to give back.
    Column("id", Text, primary_key=True),
    Column("session", Text, nullable=False),
)

firing_fates = Table(
    "firing_fates",
    metadata,
    # Firings that flow control merged or skipped. A merged one's session id is an alias.
    Column("delivery", Text, primary_key=True),
    Column("route", Integer, primary_key=True),
    Column("session", Text, nullable=False),
    Column("fate", Text, nullable=False),
    Column("into_session", Text),
    Column("into_delivery", Text),
    Index("fates_by_session", "session"),
    partial_index("fates_by_survivor", "into_session", where="into_session IS NOT NULL"),
)
