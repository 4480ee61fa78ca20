"""Which HTTP headers an author or a caller may set."""

import re

IDEMPOTENCY_KEY = "Idempotency-Key"

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
FRAMING = frozenset(
    {"host", "content-length", "transfer-encoding", "connection", "keep-alive", "upgrade"}
    | {"te", "trailer", "expect", "accept-encoding", "proxy-connection", "proxy-authorization"}
)
"""Hookline sets these itself, or leaves them out."""
OVERRIDES = frozenset(
    {"x-http-method-override", "x-http-method", "x-method-override"}
    | {"x-original-url", "x-rewrite-url"}
)
"""Servers take these for the method or the path, and so would act on what no guard has seen."""


def folded(name: str) -> str:
    """Many servers read an underscore as a hyphen."""
    return name.lower().replace("_", "-")


def is_value(text: str) -> bool:
    return text.isascii() and text.isprintable() and text == text.strip()
