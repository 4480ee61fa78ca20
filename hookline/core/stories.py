"""What a session was given and what it did: enough to play it again somewhere else."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from hookline.core.actions import Exchange
from hookline.core.events import (
    Called,
    Decided,
    Event,
    Failure,
    FileChanged,
    Heard,
    Launched,
    Triggered,
    Usage,
)
from hookline.core.sessions import RESERVED_VARIABLES, Session
from hookline.core.snapshots import Status
from hookline.core.trails import Trail, trail_of

Logs = Mapping[str, Sequence[Event]]
"""Of a session and its descendants, by their ids."""


class Arrived(Struct, tag="arrived", omit_defaults=True):
    trigger: str
    text: str | None = None
    variables: dict[str, Any] = {}
    payload: dict[str, Any] | None = None
    """Its element of `triggers`. By default its text."""
    args: str | None = None
    """A script's, as JSON."""
    files: dict[str, bytes] = {}
    """By their paths in the workspace."""
    way: Literal["message", "restart", "delivery"] = "message"
    """A message does whatever the session's status makes of it. A delivery has to end a wait."""
    delivery: str | None = None


class Answered(Struct, tag="answered"):
    choice: str
    votes: list[dict[str, Any]]
    """Each with its `by`, `choice` and `comment`. The last one decided."""


class TimedOut(Struct, tag="timed_out"):
    """A wait's timer rang, or a decision expired."""


Input = Arrived | Answered | TimedOut


class Story(Struct):
    session: str
    workflow: str
    began: int
    inputs: list[Input]
    calls: list[Exchange]
    """With other systems, by the whole family."""
    trail: Trail
    status: Status
    state: str | None
    error: Failure | None
    returns: dict[str, Any] | None
    output: Any
    variables: dict[str, Any]
    """Those that the workflow set."""
    reply: str
    usage: Usage
    is_protected: bool = False
    """Whether a PII policy has kept some of its values from the models."""


def kept_for(session: Session, logs: Logs) -> set[str]:
    """The digests of the contents that its story needs."""
    calls = (event.exchange for log in logs.values() for event in log if isinstance(event, Called))
    return {*filter(None, calls), *(file.digest for file in session.snapshot.files.values())}


def story_of(session: Session, logs: Logs, contents: Mapping[str, bytes]) -> Story:
    """`contents` is by digest."""
    snapshot, own = session.snapshot, logs[session.id]
    files = {path: contents[file.digest] for path, file in snapshot.files.items()}
    inputs = [
        each for id, log in logs.items() for each in _inputs(log, files, is_own=id == session.id)
    ]
    called = (event for log in logs.values() for event in log if isinstance(event, Called))
    calls = [
        msgspec.json.decode(contents[event.exchange], type=Exchange)
        for event in sorted(called, key=lambda event: event.at)
        if event.exchange
    ]
    return Story(
        session.id, session.workflow, own[0].at,
        [each for _, each in sorted(inputs, key=lambda pair: pair[0])], calls, trail_of(own),
        snapshot.status, snapshot.state, snapshot.error,
        session.returns(), session.output(), own_variables(session), session.reply(),
        snapshot.usage,
    )  # fmt: skip


def own_variables(session: Session) -> dict[str, Any]:
    held = session.snapshot.variables
    own = (name for name in held if not isinstance(session.log[held[name].seq], Triggered))
    return {name: session.value_of(name) for name in own if name not in RESERVED_VARIABLES}


def _inputs(
    log: Sequence[Event], files: Mapping[str, bytes], *, is_own: bool
) -> Iterator[tuple[int, Input]]:
    """Each with its time. A child's count unless they came from its parent."""
    landed: dict[str, bytes] = {}
    for place, event in enumerate(log):
        if isinstance(event, FileChanged) and event.path in files:
            landed[event.path] = files[event.path]
        elif isinstance(event, Decided):
            yield event.at, TimedOut() if event.expired else Answered(event.choice, event.votes)
        elif isinstance(event, Triggered) and event.resumed and event.delivery is None:
            yield event.at, TimedOut()
        elif isinstance(event, Triggered) and (is_own or event.resumed):
            named = msgspec.json.encode([event.variables, event.payload]).decode()
            own = {path: content for path, content in landed.items() if path in named}
            yield event.at, _arrival(event, log[place + 1 : place + 3], own)
        elif isinstance(event, Heard) and is_own and not isinstance(log[place - 1], Triggered):
            yield event.at, Arrived("manual", event.text, event.unapplied)


def _arrival(event: Triggered, after: Sequence[Event], files: dict[str, bytes]) -> Arrived:
    text = after[0].text if after and isinstance(after[0], Heard) else None
    args = next((each.asked.args for each in after if isinstance(each, Launched)), None)
    variables = {} if args else event.variables | event.unapplied
    arrived = Arrived(event.trigger, text, variables, event.payload, args, files)
    arrived.delivery = event.delivery
    if event.resumed or (event.turn > 1 and not event.continued):
        arrived.way = "delivery" if event.resumed else "restart"
    return arrived
