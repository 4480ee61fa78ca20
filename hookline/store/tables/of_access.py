"""Keys, sign-ins and the audit. A copy of these rows lets nobody in."""

from sqlalchemy import BigInteger, Column, Index, Table, Text

from hookline.store.tables.base import metadata

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("token_hash", Text, nullable=False),
    Column("environment", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("label", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    Column("last_used_at", BigInteger),
    # The row stays, since the audit names its id.
    Column("revoked_at", BigInteger),
    Index("api_keys_by_token", "token_hash", unique=True),
    Index("api_keys_newest", "environment", "created_at", "id"),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("address", Text, nullable=False),
    Column("groups", Text, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Index("sign_ins_by_expiry", "expires_at"),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Text, primary_key=True),
    Column("environment", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("via", Text, nullable=False),
    Column("key_id", Text),
    Column("details", Text, nullable=False),
    Index("audit_newest", "environment", "at", "id"),
    Index("audit_by_subject", "environment", "subject", "at", "id"),
)
