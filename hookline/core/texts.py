"""Text from outside, made safe to store and short enough to show."""

import re

# PostgreSQL refuses both, UTF-8 has no lone surrogates, and CEL ends a string at a NUL.
UNSAFE = re.compile("[\0\ud800-\udfff]")


def clean_text(text: str) -> str:
    return UNSAFE.sub("\N{REPLACEMENT CHARACTER}", text)


def excerpt(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
