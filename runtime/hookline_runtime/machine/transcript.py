"""The log as a model reads it, and as a script reads it."""

from collections.abc import Iterator, Sequence
from typing import Any

from hookline.core.events import (
    Event,
    Heard,
    Moved,
    Noted,
    Said,
    SentBack,
    ToolAnswered,
    ToolCall,
    Triggered,
)
from hookline.core.sessions import Session, spoken
from hookline.core.trails import trail_of
from hookline.definitions.governance.tool_names import ADVANCE, DELEGATION_PREFIX, NOTE
from hookline_runtime.effects import ModelMessage

_NO_RESULT = "There is no result yet. If one comes, a note will bring it."


def for_model(log: Sequence[Event]) -> list[ModelMessage]:
    """Every call has its result. A note is a call too, so that it never passes for a person."""
    messages: list[ModelMessage] = []
    unanswered: list[ToolCall] = []
    for seq, event in enumerate(log, 1):
        noted = _note(log, seq)
        if isinstance(event, ToolAnswered):
            if any(call.id == event.id for call in unanswered):
                unanswered = [call for call in unanswered if call.id != event.id]
                messages.append(event)
                continue
            # The conversation went on while this call waited for a child or a person.
            kind = "sub-workflow" if event.name.startswith(DELEGATION_PREFIX) else "event"
            noted = kind, f"The call {event.id} of {event.name} has ended: {event.text}"
        if noted or isinstance(event, Heard | Said):
            messages += _without_results(unanswered)
            unanswered = []
        if noted:
            messages += note(f"note_{seq}", *noted)
        elif isinstance(event, Heard):
            messages.append(event)
        elif isinstance(event, Said) and (event.text or event.calls):
            messages.append(event)
            unanswered = event.calls
    return messages + _without_results(unanswered)


def note(id: str, kind: str, text: str) -> list[ModelMessage]:
    return [
        Said("", [ToolCall(id, NOTE, {"kind": kind})]),
        ToolAnswered(id, NOTE, "completed", text),
    ]


def _without_results(calls: list[ToolCall]) -> list[ModelMessage]:
    return [ToolAnswered(call.id, call.name, "failed", _NO_RESULT) for call in calls]


def for_script(log: Sequence[Event]) -> dict[str, Any]:
    return {"messages": list(script_messages(log)), "trail": trail_of(log)}


def overview(session: Session, log: Sequence[Event]) -> dict[str, Any]:
    snapshot = session.snapshot
    return {
        "id": session.id,
        "workflow": session.workflow,
        "status": snapshot.status,
        "state": snapshot.state,
        "variables": session.variables(),
        "attributes": session.attributes(),
        "returns": session.returns(),
        "error": snapshot.error,
    } | for_script(log)


def call_ids(log: Sequence[Event]) -> set[str]:
    return {call.id for event in log if isinstance(event, Said) for call in event.calls}


def has_spoken(log: Sequence[Event]) -> bool:
    """Whether the agent has said something since the last message or note."""
    for seq in range(len(log), 0, -1):
        if spoken(log[seq - 1]):
            return True
        if isinstance(log[seq - 1], Heard) or _note(log, seq):
            break
    return False


def advance_had_message(log: Sequence[Event]) -> bool:
    answers = (e for e in reversed(log) if isinstance(e, ToolAnswered) and e.name == ADVANCE)
    return bool(next(answer for answer in answers if answer.status == "completed").message)


def _note(log: Sequence[Event], seq: int) -> tuple[str, str] | None:
    """The kind and text of what the runtime says about an event."""
    event = log[seq - 1]
    if isinstance(event, Noted):
        return "error", event.text
    if isinstance(event, SentBack):
        return "after", f"A check did not accept your answer, so it was not sent: {event.reason}"
    if isinstance(event, Triggered):
        carried = f" It set the variables: {', '.join(event.variables)}." if event.variables else ""
        if event.resumed:
            return "event", f"The wait has ended, by the trigger {event.trigger!r}.{carried}"
        if seq == len(log) or not isinstance(log[seq], Heard):
            return (
                "event",
                f"The trigger {event.trigger!r} opened a turn in the state {event.state}.{carried}",
            )
    if isinstance(event, Moved):
        if event.kind == "human":
            comment = f" Their comment: {event.reason}" if event.reason else ""
            return "decision", f"A person decided, and the session moved to {event.to}.{comment}"
        if event.kind in ("on_error", "expiry"):
            kind = "error" if event.kind == "on_error" else "decision"
            return kind, f"The session moved to {event.to}, because {event.reason}"
        if event.kind in ("code", "grader"):
            mover = "script" if event.kind == "code" else "grader"
            return event.kind, f"A {mover} moved the session to {event.to}: {event.reason}"
    return None


def script_messages(log: Sequence[Event], after: int = 0) -> Iterator[dict[str, Any]]:
    for seq, event in enumerate(log[after:], after + 1):
        if noted := _note(log, seq):
            yield {"role": "runtime", "note": noted[0], "text": noted[1]}
        elif isinstance(event, Heard):
            yield {"role": "user", "text": event.text}
        elif isinstance(event, Said):
            yield {"role": "assistant", "text": event.text} | (
                {"toolCalls": event.calls} if event.calls else {}
            )
        elif isinstance(event, ToolAnswered):
            yield {"role": "tool", "tool": event.name, "id": event.id, "text": event.text}
