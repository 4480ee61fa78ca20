"""One query, twice a second, for all the work that time or another process may have brought."""

import asyncio

from sqlalchemy import ColumnElement, Text, bindparam, cast, exists, func, select

from hookline.core import clock
from hookline.core.errors import Unavailable
from hookline.store.hints.signals import Signals
from hookline.store.sql.database import Database
from hookline.store.tables import (
    admission_states,
    announcements,
    decisions,
    environments,
    evaluations,
    held_firings,
    lanes,
    outbox,
    sessions,
    vacated_sessions,
)

LOOK_SECONDS = 0.5


def _is_due(due_at: ColumnElement[int], by: str) -> ColumnElement[bool]:
    first = select(func.min(due_at)).where(due_at.is_not(None)).scalar_subquery()
    return first <= bindparam(by)


_PUBLICATION = environments.c.version + cast(environments.c.published_at, Text)
# Sessions and lanes are told ahead of their time, which they then keep to the millisecond.
_LOOK = select(
    select(func.aggregate_strings(_PUBLICATION, " ")).scalar_subquery(),
    exists().select_from(admission_states),
    _is_due(sessions.c.due_at, "soon"),
    _is_due(lanes.c.due_at, "soon")
    | exists().where(held_firings.c.is_new.is_not(None))
    | exists().select_from(vacated_sessions),
    _is_due(decisions.c.due_at, "now"),
    _is_due(outbox.c.due_at, "now"),
    _is_due(evaluations.c.due_at, "now"),
    exists().select_from(announcements),
)


async def keep_lookout(database: Database, signals: Signals) -> None:
    """Rings the bells until it is cancelled. In an outage it rings all, so that each hears."""
    bells = (
        *(signals.published, signals.admission_set, signals.sessions_due, signals.lanes_due),
        *(signals.decisions_due, signals.outbox_due, signals.evaluations_due, signals.announced),
    )
    known: str | None = None
    while True:
        now = clock.now()
        try:
            soon = now + int(2 * LOOK_SECONDS * clock.SECOND)
            [(versions, *due)] = await database.fetch(_LOOK, now=now, soon=soon)
            news, known = [versions != known, *due], versions
        except Unavailable:
            news, known = [True] * len(bells), None
        for bell, has_news in zip(bells, news, strict=True):
            if has_news:
                bell.ring()
        await asyncio.sleep(LOOK_SECONDS)
