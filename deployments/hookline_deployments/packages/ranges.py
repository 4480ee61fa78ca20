"""Semantic versions, and ranges as npm reads them."""

from functools import cmp_to_key, lru_cache
from typing import Any

import nodesemver

_MAX_LENGTH = 100


def is_version(text: str) -> bool:
    """The library also takes `v1.0.0` and outer spaces, which would give one version two names."""
    is_bare = text.isascii() and text[:1].isdigit() and text == text.strip()
    return is_bare and len(text) <= _MAX_LENGTH and bool(nodesemver.parse(text, loose=False))


def is_range(text: str) -> bool:
    is_short = text.isascii() and text.isprintable() and len(text) <= _MAX_LENGTH
    return is_short and bool(text.strip(" ,|")) and _parse(text) is not None


def allows(range: str | None, version: str) -> bool:
    """No range at all allows any version, a pre-release too."""
    return range is None or bool(_parse(range).test(version))


def compare(one: str, other: str) -> int:
    return int(nodesemver.compare(one, other, loose=False))


def preference(version: str) -> tuple[bool, Any]:
    """A sort key that is highest for the newest version, with every pre-release below the rest."""
    return not nodesemver.parse(version, loose=False).prerelease, cmp_to_key(compare)(version)


@lru_cache(maxsize=1024)
def _parse(range: str) -> Any:
    try:
        return nodesemver.make_range(range.replace(",", " ").replace("==", "="), loose=False)
    except ValueError:
        return None
