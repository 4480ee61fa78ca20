"""The path that a session took, read from its log."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from hookline.core.events import ChildEnded, Event, Moved, StepEnded, Triggered

Trail = list[dict[str, Any]]


def trail_of(log: Iterable[Event]) -> Trail:
    return list(_steps(log))


def in_words(trail: Trail) -> str:
    """Such as `check (trigger) → review (code)`."""
    kinds = ((step["to"], step.get("workflow") or step["kind"]) for step in trail)
    return " → ".join(f"{to} ({kind})" for to, kind in kinds)


def _steps(log: Iterable[Event]) -> Iterator[dict[str, Any]]:
    for event in log:
        if isinstance(event, Triggered):
            yield {"to": event.state, "kind": "trigger", "reason": event.trigger, "ts": event.at}
        elif isinstance(event, Moved):
            reason = {"reason": event.reason} if event.reason else {}
            yield {"to": event.to, "kind": event.kind, **reason, "ts": event.at}
        elif isinstance(event, ChildEnded):
            ran = {"workflow": event.workflow, "status": event.status}
            yield {"to": event.state, "kind": "sub-workflow", **ran, "ts": event.at}
        elif isinstance(event, StepEnded) and (event.attempts or event.status != "skipped"):
            name = re.sub(r" \(iter \d+\)$", "", event.name)
            yield {"to": name, "kind": "step", "reason": event.status, "ts": event.at}
