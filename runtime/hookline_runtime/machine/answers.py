"""A model's tool calls, made fit to keep: a broken one could fail every later request."""

import re
from typing import Any

from hookline.core.errors import Unreadable
from hookline.core.events import ToolCall
from hookline.core.texts import excerpt
from hookline.core.values import parse_json
from hookline_runtime.effects import ModelAnswer

_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def read_calls(
    answer: ModelAnswer, used_ids: set[str], seq: int
) -> tuple[list[ToolCall], list[str]]:
    """The calls, and if any is unsound, a refusal for each.

    None runs unless all are whole: some servers report a cut-off answer as finished, and the rest
    of a batch may rest on the call that broke.
    """
    calls: list[ToolCall] = []
    faults: list[str | None] = []
    for index, raw in enumerate(answer.calls):
        id = raw.id if _ID.fullmatch(raw.id) and raw.id not in used_ids else f"call_{seq}_{index}"
        used_ids.add(id)
        arguments, fault = _arguments(raw.arguments)
        calls.append(ToolCall(id, excerpt(raw.name, 200), arguments))
        faults.append(fault)
    if answer.ending != "finished":
        return calls, [
            "your answer was cut off, so no call in it was run. Send less at once."
        ] * len(calls)
    if any(faults):
        return calls, [
            fault or "not run, because another call in this message was malformed"
            for fault in faults
        ]
    return calls, []


def _arguments(text: str) -> tuple[dict[str, Any], str | None]:
    try:
        value = parse_json(text) if text.strip() else {}
    except Unreadable as error:
        return {}, f"the arguments are not valid JSON, so the call was not run: {error}"
    if not isinstance(value, dict):
        return {}, "the arguments are not a JSON object, so the call was not run"
    return value, None
