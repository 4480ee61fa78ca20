"""A decision in words, as pages, mails and chats put it."""

import json
import re
from typing import Any

from hookline.core import clock
from hookline.core.actions import ToolUse
from hookline.core.decisions import Choice, Decision

_REORDERING = re.compile("[\u061c\u200f\u202a-\u202e\u2066-\u2069]")
_LABELS = {"approve": "Approve", "reject": "Reject", "refine": "Ask for changes"}


def label(choice: Choice) -> str:
    return (
        choice.label
        or _LABELS.get(choice.type)
        or choice.title
        or choice.id.replace("-", " ").capitalize()
    )


def moment(at: int) -> str:
    return f"{clock.to_datetime(at):%d %b %Y, %H:%M} UTC"


def outcome_in_words(decision: Decision) -> str:
    if not (choice := decision.outcome):
        return "This request was cancelled."
    if decision.status == "expired":
        return f"Nobody decided in time, so it ended as: {label(choice)}"
    if (last := decision.votes[-1]).override:
        return f"Decided by {last.by}, with an admin's override: {label(choice)}"
    deciders = " and ".join(vote.by for vote in decision.votes if vote.choice == choice.id)
    return f"Decided by {deciders}: {label(choice)}"


def standing_in_words(decision: Decision) -> str:
    """For one who has just voted."""
    if decision.status != "open":
        return outcome_in_words(decision)
    return f"Your approval is recorded: {len(decision.votes)} of {decision.policy.quorum}."


def call_as_text(call: ToolUse) -> str:
    """Characters that cannot be seen, or that reorder their neighbours, are spelt out."""
    through = f" through the connection {call.connection}" if call.connection else ""
    text = f"{call.tool}{through}\n{json.dumps(call.arguments, indent=2, ensure_ascii=False)}"
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)


def in_order(value: Any) -> Any:
    """Spells out the codes that turn text around. One in a name could show 9001 as 1009."""
    if type(value) is not str:
        return value
    return _REORDERING.sub(lambda found: json.dumps(found[0])[1:-1], value)


def one_line(text: str) -> str:
    """`text` fit for a mail header or a terminal: no line breaks, and no control codes."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
