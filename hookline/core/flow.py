"""Flow control: the gates that a firing passes before its inbox, and when each lets it through."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from hookline.core.records import Record

MAX_BATCH = 1000
MAX_BATCH_BYTES = 25_000_000
MAX_PRIORITY = 1000

GateKind = Literal["debounce", "batch", "concurrency", "overlap", "throttle"]
"""In the order in which they are passed. `overlap` is a concurrency of one that drops the rest."""


class Gate(Record):
    kind: GateKind
    lane: str
    """The same for all firings of one route and key."""
    key: str | None
    limit: int = 0
    period: int = 0
    longest: int = 0


class Waiter(NamedTuple):
    id: int
    at: int
    size: int


def groups(gate: Gate, waiters: Sequence[Waiter], now: int) -> tuple[list[list[int]], int | None]:
    """For a debounce or a batch: the groups that are complete, and when the open one will be.

    It goes by when each firing came, so the result is the same however late this is asked.
    """
    complete: list[list[int]] = []
    group: list[int] = []
    began = size = due = 0
    for waiter in waiters:
        is_too_big = gate.kind == "batch" and size + waiter.size > MAX_BATCH_BYTES
        if group and (waiter.at >= due or is_too_big):
            complete.append(group)
            group = []
        if not group:
            began, size = waiter.at, 0
        group.append(waiter.id)
        size += waiter.size
        waits = ((waiter.at, gate.period), (began, gate.longest))
        due = min(since + wait for since, wait in waits if wait)
        if len(group) == gate.limit:
            complete.append(group)
            group = []
    if group and due <= now:
        return [*complete, group], None
    return complete, due if group else None


def room_in_window(gate: Gate, passed: list[tuple[int, int]], now: int) -> int:
    """For a throttle. `passed` has times and counts, and loses those that no longer matter."""
    passed[:] = [(at, count) for at, count in passed if at + gate.period > now]
    return max(gate.limit - sum(count for _, count in passed), 0)
