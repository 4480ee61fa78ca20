"""What a step's commit orders to be sent, because of how the step has left its session."""

from collections.abc import Iterable

from hookline.core.events import Finished
from hookline.core.letters import Ending
from hookline.core.sessions import Session
from hookline_deployments.version import Version


def order_completion(session: Session, versions: Iterable[Version | None]) -> None:
    """Only if one of `versions` watches for it, since most turns end unwatched."""
    snapshot = session.snapshot
    if not any(isinstance(session.log[seq], Finished) for seq in session.changes.events):
        return
    if not any(each and each.watchers(session.workflow, snapshot.status) for each in versions):
        return
    details = {
        "id": f"{session.incarnation}.{snapshot.turn}",
        "depth": snapshot.depth,
        "session": session.id,
        "workflow": session.workflow,
        "key": session.key,
        "status": snapshot.status,
        "returns": session.returns(),
        "reply": session.reply(),
        "output": None,
        "error": snapshot.error,
    }
    session.changes.letters.append(Ending(session.environment, details))
