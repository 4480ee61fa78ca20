"""The schema of the first release."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import BigInteger, Integer, LargeBinary, Text

revision = "0100"
down_revision = None


def _key(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True)


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def _index(name: str, columns: str, where: str | None = None, unique: bool = False) -> sa.Index:
    condition = None if where is None else sa.text(where)
    return sa.Index(
        name, *columns.split(), unique=unique, sqlite_where=condition, postgresql_where=condition
    )


def upgrade() -> None:
    op.create_table(
        "api_keys",
        _key("id", Text),
        *_required(Text, "token_hash environment owner role"),
        *_optional(Text, "label"),
        *_required(BigInteger, "created_at"),
        *_optional(BigInteger, "expires_at last_used_at revoked_at"),
        _index("api_keys_by_token", "token_hash", unique=True),
        _index("api_keys_newest", "environment created_at id"),
    )
    op.create_table(
        "sign_ins",
        _key("token_hash", Text),
        *_required(Text, "address groups"),
        *_required(BigInteger, "expires_at"),
        _index("sign_ins_by_expiry", "expires_at"),
    )
    op.create_table(
        "audit",
        _key("id", Text),
        *_required(Text, "environment"),
        *_required(BigInteger, "at"),
        *_required(Text, "action subject actor via"),
        *_optional(Text, "key_id"),
        *_required(Text, "details"),
        _index("audit_by_subject", "environment subject at id"),
        _index("audit_newest", "environment at id"),
    )
    op.create_table(
        "deliveries",
        _key("id", Text),
        *_required(Text, "environment"),
        *_optional(Text, "deployment"),
        *_required(Text, "version"),
        *_required(BigInteger, "received_at"),
        *_required(Text, "outcome verdicts"),
        *_optional(Text, "event sender_id note replay_of headers query"),
        *_optional(LargeBinary, "body"),
        *_optional(Text, "source_type sender_id_start caller_key"),
        *_optional(BigInteger, "purged_at forget_at"),
        _index(
            "deliveries_by_deployment",
            "environment deployment received_at id",
            "deployment IS NOT NULL",
        ),
        _index(
            "deliveries_by_sender",
            "environment sender_id_start received_at id",
            "sender_id_start IS NOT NULL",
        ),
        _index("deliveries_newest", "environment received_at id", "deployment IS NOT NULL"),
        _index("deliveries_to_forget", "forget_at", "forget_at IS NOT NULL"),
        _index("deliveries_whole", "received_at id", "purged_at IS NULL"),
    )
    op.create_table(
        "delivery_repeats",
        _key("delivery", Text),
        _key("at", BigInteger),
        _index("repeats_by_age", "at"),
    )
    op.create_table(
        "refused_requests",
        _key("environment", Text),
        _key("deployment", Text),
        _key("cause", Text),
        *_required(BigInteger, "total first_at last_at"),
        *_required(Text, "samples"),
        _index("refusals_by_age", "last_at"),
    )
    op.create_table(
        "set_aside_records",
        _key("place", Text),
        *_required(Text, "key"),
        *_required(LargeBinary, "value"),
        *_required(Text, "cause"),
        *_required(BigInteger, "at"),
    )
    op.create_table(
        "awaited_firings",
        _key("delivery", Text),
        _key("position", BigInteger),
        *_required(Text, "firing"),
    )
    op.create_table(
        "held_firings",
        _key("id", BigInteger().with_variant(Integer(), "sqlite")),
        *_required(Text, "lane kind gate"),
        *_required(Integer, "rank"),
        *_optional(Integer, "is_new"),
        *_required(BigInteger, "at"),
        *_required(Text, "delivery"),
        *_required(Integer, "route"),
        *_required(Text, "session"),
        *_required(BigInteger, "size"),
        *_required(Text, "firing"),
        _index("held_by_delivery", "delivery"),
        _index("held_by_session", "session lane"),
        _index("held_in_order", "lane rank id"),
        _index("held_new", "is_new id", "is_new IS NOT NULL"),
    )
    op.create_table(
        "lanes",
        _key("id", Text),
        *_required(Text, "gate passed"),
        *_optional(BigInteger, "due_at"),
        _index("lanes_due", "due_at", "due_at IS NOT NULL"),
    )
    op.create_table(
        "slots",
        _key("session", Text),
        _key("lane", Text),
        _index("slots_by_lane", "lane"),
    )
    op.create_table(
        "vacated_sessions",
        _key("id", Text),
        *_required(Text, "session"),
    )
    op.create_table(
        "firing_fates",
        _key("delivery", Text),
        _key("route", Integer),
        *_required(Text, "session fate"),
        *_optional(Text, "into_session into_delivery"),
        _index("fates_by_session", "session"),
        _index("fates_by_survivor", "into_session", "into_session IS NOT NULL"),
    )
    op.create_table(
        "environments",
        _key("name", Text),
        *_required(Text, "version"),
        *_required(BigInteger, "published_at"),
    )
    op.create_table(
        "versions",
        _key("id", Text),
        *_required(Text, "environment vars"),
        *_required(BigInteger, "created_at published_at"),
        *_required(Text, "published_by"),
        _index("versions_newest", "environment published_at id"),
    )
    op.create_table(
        "version_files",
        _key("version", Text),
        _key("path", Text),
        *_required(LargeBinary, "content"),
    )
    op.create_table(
        "draft_files",
        _key("environment", Text),
        _key("path", Text),
        *_optional(LargeBinary, "content"),
        *_optional(Text, "base"),
    )
    op.create_table(
        "admission_states",
        _key("environment", Text),
        _key("workflow", Text),
        *_required(Text, "state"),
    )
    op.create_table(
        "schedules",
        _key("environment", Text),
        _key("name", Text),
        *_required(Text, "plan"),
        *_required(BigInteger, "since cursor"),
        *_required(Integer, "paused"),
    )
    op.create_table(
        "memories",
        _key("environment", Text),
        _key("agent", Text),
        _key("key", Text),
        *_required(Text, "value"),
        *_required(BigInteger, "updated_at"),
    )
    op.create_table(
        "evaluations",
        _key("id", Text),
        *_required(Text, "environment version asked status"),
        *_optional(Text, "error"),
        *_required(Text, "started_by"),
        *_required(BigInteger, "total passed failed skipped cost created_at"),
        *_optional(BigInteger, "finished_at due_at"),
        _index("evaluations_due", "due_at"),
        _index("evaluations_newest", "environment created_at id"),
    )
    op.create_table(
        "evaluated_cases",
        _key("evaluation", Text),
        _key("position", BigInteger),
        *_required(Text, "result"),
    )
    op.create_table(
        "sessions",
        _key("id", Text),
        *_required(Text, "environment workflow"),
        *_optional(Text, "key parent"),
        *_required(Text, "incarnation started_by"),
        *_optional(Text, "status"),
        *_required(Text, "snapshot"),
        *_required(BigInteger, "inbox_total steps"),
        *_optional(Text, "lessee"),
        *_required(BigInteger, "epoch"),
        *_optional(BigInteger, "due_at"),
        *_required(BigInteger, "created_at updated_at"),
        *_required(Text, "version"),
        *_required(BigInteger, "cost"),
        _index("sessions_by_key", "environment key", "key IS NOT NULL"),
        _index("sessions_by_parent", "parent", "parent IS NOT NULL"),
        _index("sessions_by_status", "environment status created_at id"),
        _index("sessions_by_workflow", "environment workflow created_at id"),
        _index("sessions_due", "due_at", "due_at IS NOT NULL"),
        _index(
            "sessions_ended",
            "created_at id",
            "parent IS NULL AND due_at IS NULL"
            " AND coalesce(status, '') IN ('', 'completed', 'failed', 'rejected', 'cancelled')",
        ),
        _index("sessions_newest", "environment created_at id"),
        _index("sessions_on_trial", "version", "substr(version, 1, 4) = 'drf_'"),
        _index(
            "sessions_parked",
            "environment workflow",
            "status IN ('awaiting_input', 'awaiting_decision', 'escalated')",
        ),
    )
    op.create_table(
        "inbox",
        _key("session", Text),
        _key("position", BigInteger),
        *_required(Text, "kind subject"),
        *_required(BigInteger, "at"),
        *_optional(BigInteger, "expires_at"),
        *_optional(Text, "delivery"),
        *_required(Text, "item"),
        _index("inbox_by_delivery", "delivery", "delivery IS NOT NULL"),
    )
    op.create_table(
        "events",
        _key("session", Text),
        _key("seq", BigInteger),
        *_required(Text, "type data"),
    )
    op.create_table(
        "past_turns",
        _key("session", Text),
        _key("turn", Integer),
        *_required(Text, "snapshot"),
    )
    op.create_table(
        "file_contents",
        _key("session", Text),
        _key("digest", Text),
        *_required(LargeBinary, "content"),
    )
    op.create_table(
        "journal",
        _key("session", Text),
        _key("position", BigInteger),
        *_required(Text, "entry"),
    )
    op.create_table(
        "session_attributes",
        _key("session", Text),
        _key("name", Text),
        *_required(Text, "value"),
        _index("attributes_by_value", "name value"),
    )
    op.create_table(
        "pii_tokens",
        _key("session", Text),
        _key("word", Text),
        _key("number", BigInteger),
        *_required(Text, "sealed"),
    )
    op.create_table(
        "shared_files",
        _key("token_hash", Text),
        *_required(Text, "session digest name"),
        *_required(BigInteger, "expires_at"),
        _index("shares_by_expiry", "expires_at"),
        _index("shares_by_session", "session"),
    )
    op.create_table(
        "budgets",
        _key("id", Text),
        *_optional(Text, "day"),
        *_required(BigInteger, "spent ceiling"),
    )
    op.create_table(
        "reservations",
        _key("budget", Text),
        _key("id", Text),
        *_required(Text, "session"),
        *_required(BigInteger, "epoch amount"),
        _index("reservations_by_session", "session"),
    )
    op.create_table(
        "decisions",
        _key("id", Text),
        *_required(Text, "session environment status question votes"),
        *_required(BigInteger, "created_at age"),
        *_optional(BigInteger, "closed_at due_at"),
        _index("decisions_by_session", "session"),
        _index("decisions_by_status", "environment status created_at id"),
        _index("decisions_due", "due_at", "due_at IS NOT NULL"),
        _index("decisions_newest", "environment created_at id"),
    )
    op.create_table(
        "decision_links",
        _key("token_hash", Text),
        *_required(Text, "decision"),
        *_optional(Text, "approver"),
        *_required(BigInteger, "created_at"),
        *_optional(Text, "channel"),
        *_optional(BigInteger, "renewed_at"),
        _index("links_by_decision", "decision"),
    )
    op.create_table(
        "outbox",
        _key("id", Text),
        *_required(Text, "session message status"),
        *_required(Integer, "attempts"),
        *_optional(Text, "error"),
        *_optional(BigInteger, "due_at"),
        *_required(BigInteger, "created_at"),
        *_required(Text, "kind"),
        *_required(BigInteger, "position"),
        *_required(Text, "destination receipts"),
        _index("outbox_by_session", "session"),
        _index("outbox_by_status", "status created_at id"),
        _index("outbox_due", "due_at", "due_at IS NOT NULL"),
    )
    op.create_table(
        "announcements",
        _key("session", Text),
        _key("seq", BigInteger),
        *_required(Text, "event"),
    )
