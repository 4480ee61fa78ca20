"""What the earlier attempts at a pipeline's step wrote, so that this one repeats none of it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from hookline.core.events import Called, ChildStarted, Event, Said, ToolAnswered
from hookline.definitions.governance.tool_names import SEND
from hookline.store.sessions.sessions import Sessions
from hookline_runtime.performing.journal import LOGGED_CHARACTERS


class EarlierAttempts(NamedTuple):
    writes: list[Called]
    """Those that this attempt has not asked for again."""
    children: list[str]
    messages: list[dict[str, Any]]
    """The arguments of those that were sent to channels."""

    def answering(self, shown: str) -> Called | None:
        """The same call, if the log has the whole of it and of its result."""
        for call in self.writes:
            is_whole = max(len(call.call), len(call.text)) < LOGGED_CHARACTERS
            if is_whole and call.status == "completed" and call.call == shown:
                return call
        return None


async def read_attempts(
    sessions: Sessions, attempts: list[str], own: Iterable[Event]
) -> EarlierAttempts:
    taken_up = {event.key for event in own if isinstance(event, Called)} | {None}
    writes, children, messages, asked = {}, [], [], {}
    for attempt in attempts:
        for event in (await sessions.events(attempt, after=0, limit=2**31 - 1)).values():
            if isinstance(event, Called) and event.status != "failed" and event.key not in taken_up:
                writes[event.key] = event
            elif isinstance(event, ChildStarted) and await sessions.has_written(event.child):
                children.append(event.child)
            elif isinstance(event, Said):
                asked = {call.id: call.args for call in event.calls if call.name == SEND}
            elif isinstance(event, ToolAnswered) and event.status == "completed":
                messages += [asked[event.id]] if event.id in asked else []
    return EarlierAttempts(list(writes.values()), children, messages)
