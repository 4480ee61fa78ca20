"""Ids: hashed where every process must arrive at the same one, otherwise random."""

import hashlib
import secrets
from itertools import accumulate

TRIAL_PREFIX = "drf_"
"""Of a version that is a snapshot of a draft."""


def is_trial(version: str) -> bool:
    return version.startswith(TRIAL_PREFIX)


def derived_id(prefix: str, *parts: str) -> str:
    # Length prefixes keep ("a", "bc") and ("ab", "c") apart.
    text = "".join([f"{len(part)}:{part}" for part in parts])
    return f"{prefix}_{hashlib.sha256(text.encode()).hexdigest()[:32]}"


def random_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(16)}"


def token_hash(token: str) -> str:
    """What is stored of a random token. With 256 bits behind it, it needs no salt or slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()


def child_id(parent: str, number: int) -> str:
    return f"{parent}~{number}"


def line_of(session: str) -> list[str]:
    """Its ancestors from the root down, and then itself."""
    return list(accumulate(session.split("~"), lambda above, number: f"{above}~{number}"))


def parent_of(session: str) -> str | None:
    return session.rpartition("~")[0] or None


def root_of(session: str) -> str:
    return session.partition("~")[0]
