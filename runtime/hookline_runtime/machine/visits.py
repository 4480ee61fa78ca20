"""The log by visits to states, as hooks see it. A visit lasts across turns, until a move."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec

from hookline.core.errors import Unreadable
from hookline.core.events import Event, Moved, Said, ToolAnswered, Triggered
from hookline.core.scripts import ToolReply
from hookline.core.values import parse_json, to_json
from hookline.definitions.governance.tool_names import ALL_CONTROLS


class _Filter(msgspec.Struct, forbid_unknown_fields=True):
    name: str | None = None
    state: str | None = None
    status: Literal["completed", "failed", "rejected", "pending"] | None = None
    visit: int | Literal["current"] | None = None
    last: Annotated[int, msgspec.Meta(ge=0)] | None = None


def current_start(log: Sequence[Event]) -> int:
    """How many events came before this visit."""
    return next((at for at in reversed(range(len(log))) if _entered(log[at])), 0)


def tool_calls(log: Sequence[Event], given: Any) -> ToolReply:
    try:
        wanted = msgspec.convert(given, _Filter)
    except msgspec.ValidationError as error:
        return ToolReply(False, f"the filter for toolCalls is not valid: {error}")
    equal = {key: getattr(wanted, key) for key in ("name", "state", "status")}
    equal["visit"] = None if wanted.visit == "current" else wanted.visit
    since = current_start(log) if wanted.visit == "current" else 0
    found = [
        call
        for at, call in _calls(log)
        if at >= since and all(value in (None, call[k]) for k, value in equal.items())
    ]
    kept = len(found) if wanted.last is None else min(wanted.last, len(found))
    return ToolReply(True, to_json(found[len(found) - kept :]))


def _entered(event: Event) -> str | None:
    if isinstance(event, Triggered) and not (event.resumed or event.continued):
        return event.state
    return event.to if isinstance(event, Moved) else None


def _calls(log: Sequence[Event]) -> Iterator[tuple[int, dict[str, Any]]]:
    answers = {event.id: event for event in log if isinstance(event, ToolAnswered)}
    state, visits = "", Counter[str]()
    for at, event in enumerate(log):
        if entered := _entered(event):
            state = entered
            visits[state] += 1
        for call in event.calls if isinstance(event, Said) else ():
            if call.name in ALL_CONTROLS:
                continue
            answer = answers.get(call.id)
            result: Any = answer and answer.text
            with suppress(Unreadable):
                result = result and parse_json(result)
            made = {"id": call.id, "name": call.name, "args": call.args, "result": result}
            status = answer.status if answer else "pending"
            yield at, made | {"status": status, "state": state, "visit": visits[state]}
