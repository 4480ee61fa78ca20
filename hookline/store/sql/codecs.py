"""Stored JSON, read back into records."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import structlog
from sqlalchemy import Row

from hookline.core.decisions import Question, Vote
from hookline.core.deliveries import Firing, Verdict
from hookline.core.errors import UnknownFormat
from hookline.core.events import Event
from hookline.core.inbox import Item
from hookline.core.letters import Message
from hookline.core.records import Reader
from hookline.core.snapshots import Snapshot

EVENT = Reader[Event](Event)
FIRING = Reader[Firing](Firing)
ITEM = Reader[Item](Item)
MESSAGE = Reader[Message](Message)
QUESTION = Reader[Question](Question)
SNAPSHOT = Reader[Snapshot](Snapshot)
RECEIPTS = Reader[list[str]](list[str])
STRINGS = Reader[dict[str, str]](dict[str, str])
VERDICTS = Reader[list[Verdict]](list[Verdict])
VOTES = Reader[list[Vote]](list[Vote])

Value = TypeVar("Value")
log = structlog.get_logger()


def readable(rows: Iterable[Row[Any]], read: Callable[[Row[Any]], Value]) -> Iterator[Value]:
    """For a queue of work, which one row that is left for a newer release must not hold up."""
    for row in rows:
        try:
            yield read(row)
        except UnknownFormat as error:
            log.error("record passed over", id=row.id, cause=str(error))
