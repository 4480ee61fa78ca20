"""What a step adds, as rows. `leases` has checked that the step may be written."""

from msgspec import Struct
from sqlalchemy.ext.asyncio import AsyncConnection

from hookline.core.events import AttributesSet
from hookline.core.inbox import Input
from hookline.core.lifecycle import lifecycle_events
from hookline.core.sessions import Changes, Session
from hookline.core.values import to_json
from hookline.store import tables
from hookline.store.outbox.letters import letter_row
from hookline.store.sessions import inboxes
from hookline.store.sessions.decisions import decision_row
from hookline.store.sessions.families import CANCEL_DECISIONS
from hookline.store.sessions.inboxes import Recipient
from hookline.store.sql import dialects
from hookline.store.sql.bulk import Rows, Write, insert_rows, write
from hookline.store.sql.dialects import among, among_pairs
from hookline.store.tables import decisions, inbox, journal, session_attributes

_FORGET = journal.delete().where(among_pairs(journal.c.session, journal.c.position, "places"))
_CLEAR_ATTRIBUTES = session_attributes.delete().where(among(session_attributes.c.session, "ids"))
_WITHDRAW = CANCEL_DECISIONS.where(among(decisions.c.id, "withdrawn"))


class Encoded(Struct):
    """Encoded by the step's own task, so that the one writer has less to do."""

    session: str
    number: int
    snapshot: str
    changes: Changes
    taken: list[int]
    events: Rows
    announcements: Rows
    attributes: dict[str, str] | None
    size: int


def encode_step(session: Session, number: int, inputs: list[Input], announces: bool) -> Encoded:
    id, changes = session.id, session.changes
    events: Rows = []
    held, size = None, 0
    for seq in changes.events:
        event = session.log[seq]
        kind, data = event.__struct_config__.tag, to_json(event)
        events.append({"session": id, "seq": seq, "type": kind, "data": data})
        size += len(data)
        held = event.attributes if isinstance(event, AttributesSet) else held
    announcements: Rows = []
    for seq, told in lifecycle_events(session) if announces else ():
        announcements.append({"session": id, "seq": seq, "event": to_json(told)})
    for stored in (*changes.contents.values(), *changes.journal.values()):
        size += len(stored)
    taken = [each.position for each in inputs if each.position]
    return Encoded(
        id, number, to_json(session.snapshot), changes, taken, events, announcements, held, size
    )


async def write_steps(
    connection: AsyncConnection, steps: list[Encoded], now: int, *along: Write
) -> None:
    await _write_contents(connection, steps)
    await _write_journals(connection, steps)
    await _write_attributes(connection, [step for step in steps if step.attributes is not None])
    await _write_decisions(connection, steps, now)
    await _write_letters(connection, steps, now)
    turns = [
        {"session": step.session, "turn": turn, "snapshot": snapshot}
        for step in steps
        for turn, snapshot in step.changes.past_turns.items()
    ]
    taken = [{"session": s.session, "position": position} for s in steps for position in s.taken]
    await write(
        connection,
        ("insert", tables.events, [row for step in steps for row in step.events]),
        ("delete", inbox, taken),
        ("insert", tables.past_turns, turns),
        ("insert", tables.announcements, [row for step in steps for row in step.announcements]),
        *along,
    )


async def write_posts(connection: AsyncConnection, steps: list[Encoded], now: int) -> None:
    """Creates the steps' children, and fills other sessions' inboxes."""
    children = []
    for firing, snapshot, _ in (birth for step in steps for birth in step.changes.births):
        children.append(Recipient.unborn(firing, snapshot))
        children[-1].append(firing, now)
    await inboxes.deliver(connection, children)
    await inboxes.post(connection, [post for step in steps for post in step.changes.posts], now)


async def _write_contents(connection: AsyncConnection, steps: list[Encoded]) -> None:
    owned = [(step.session, step.changes.contents) for step in steps]
    owned += ((b.firing.session, b.contents) for step in steps for b in step.changes.births)
    rows = [
        {"session": id, "digest": digest, "content": content}
        for id, contents in owned
        for digest, content in contents.items()
    ]
    if rows:
        keep_once = dialects.insert(connection, tables.file_contents).on_conflict_do_nothing()
        await connection.execute(keep_once, rows)


async def _write_journals(connection: AsyncConnection, steps: list[Encoded]) -> None:
    places = [(s.session, at) for s in steps for at in (*s.changes.cleared, *s.changes.journal)]
    if places:
        await connection.execute(_FORGET, {"places": places})
    rows = [
        {"session": step.session, "position": position, "entry": entry}
        for step in steps
        for position, entry in step.changes.journal.items()
    ]
    await insert_rows(connection, journal, rows)


async def _write_attributes(connection: AsyncConnection, steps: list[Encoded]) -> None:
    if steps:
        await connection.execute(_CLEAR_ATTRIBUTES, {"ids": [step.session for step in steps]})
    rows = [
        {"session": step.session, "name": name, "value": value}
        for step in steps
        for name, value in (step.attributes or {}).items()
    ]
    await insert_rows(connection, session_attributes, rows)


async def _write_decisions(connection: AsyncConnection, steps: list[Encoded], now: int) -> None:
    opened = [decision_row(decision) for step in steps for decision in step.changes.decisions]
    await insert_rows(connection, decisions, opened)
    if withdrawn := [id for step in steps for id in step.changes.withdrawn]:
        await connection.execute(_WITHDRAW, {"withdrawn": withdrawn, "now": now})


async def _write_letters(connection: AsyncConnection, steps: list[Encoded], now: int) -> None:
    letters = [
        letter_row(step.session, message, (step.number << 16) + index, now)
        for step in steps
        for index, message in enumerate(step.changes.letters)
    ]
    await insert_rows(connection, tables.outbox, letters)
