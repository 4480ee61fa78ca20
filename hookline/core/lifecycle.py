"""What other systems are told of a session, as CloudEvents. No variable or message is in them."""

from collections.abc import Iterator
from typing import Any

from hookline.core.clock import rfc3339
from hookline.core.events import Decided, DecisionOpened, Event, Finished, Triggered, Waiting
from hookline.core.sessions import Session


def lifecycle_events(session: Session) -> Iterator[tuple[int, dict[str, Any]]]:
    """Those of the step that is about to be committed, each with its place in the log."""
    snapshot = session.snapshot
    for seq in session.changes.events:
        if not (change := _change(event := session.log[seq])):
            continue
        kind, details = change
        data = {
            "session": session.id,
            "environment": session.environment,
            "workflow": session.workflow,
            "version": snapshot.version,
            "key": session.key,
            "parent": session.parent,
            "turn": snapshot.turn,
            "state": snapshot.state,
        }
        cloud_event = {
            "specversion": "1.0",
            "id": f"{session.incarnation}.{seq}",
            "source": f"/hookline/{session.environment}/{session.workflow}",
            "type": f"hookline.session.{kind}",
            "subject": session.id,
            "time": rfc3339(event.at),
            "sequence": f"{seq:012}",
            "datacontenttype": "application/json",
            "data": data | details,
        }
        yield seq, cloud_event | ({"traceparent": snapshot.trace} if snapshot.trace else {})


def _change(event: Event) -> tuple[str, dict[str, Any]] | None:
    match event:
        case Triggered():
            details = {"state": event.state, "trigger": event.trigger, "delivery": event.delivery}
            return "resumed" if event.resumed else "started", details
        case Waiting():
            return "awaiting_input", {"until": event.until}
        case DecisionOpened():
            status = "escalated" if event.kind == "escalation" else "awaiting_decision"
            return status, {"decision": event.decision}
        case Decided():
            details = {"decision": event.decision, "choice": event.choice}
            return "decided", details | ({"expired": True} if event.expired else {})
        case Finished():
            return event.status, {"error": event.error and event.error.code}
    return None
