"""Instants and durations, both in whole milliseconds."""

import re
import time
from datetime import UTC, datetime, timedelta

DURATION = re.compile(r"([0-9]{1,12})(ms|s|m|h|d)")
SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONGEST = 36_500 * DAY

_UNITS = {"ms": 1, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}
_EPOCH = datetime.fromtimestamp(0, UTC)


def now() -> int:
    return time.time_ns() // 1_000_000


def parse_duration(text: object) -> int:
    match = DURATION.fullmatch(text) if isinstance(text, str) else None
    length = int(match[1]) * _UNITS[match[2]] if match else 0
    if not 0 < length <= LONGEST:
        raise ValueError(
            f"{text!r} is not a duration above zero and within 100 years. "
            "Write one like 500ms, 30s, 5m, 4h or 7d"
        )
    return length


def to_instant(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def to_datetime(instant: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=instant)


def rfc3339(instant: int) -> str:
    return to_datetime(instant).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def brief_rfc3339(instant: int) -> str:
    return rfc3339(instant).replace(".000Z", "Z")


def backoff(attempt: int, *, first: int, longest: int) -> int:
    """The pause after the `attempt`th failure in a row, counted from 1."""
    return min(first << min(attempt - 1, 30), longest)
