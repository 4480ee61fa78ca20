"""What a step's commit orders to be sent, because it has ended its session's turn."""

from collections.abc import Iterable
from typing import Any

import msgspec

from hookline.core.events import Finished
from hookline.core.ids import is_trial
from hookline.core.letters import Memo, TurnEnded
from hookline.core.sessions import Session
from hookline.core.values import as_text
from hookline_deployments.versions.version import Version


def order_endings(session: Session, versions: Iterable[Version | None]) -> None:
    """A completion is ordered only if one of `versions` watches, since most turns end unwatched."""
    snapshot, letters = session.snapshot, session.changes.letters
    if not any(isinstance(session.log[seq], Finished) for seq in session.changes.events):
        return
    is_watched = any(each and each.watchers(session.workflow, snapshot.status) for each in versions)
    if is_watched and not is_trial(snapshot.version):
        id = f"{session.incarnation}.{snapshot.turn}"
        origin = {"id": id, "depth": snapshot.depth, "starters": snapshot.starters}
        letters.append(TurnEnded(session.environment, origin | _result(session)))
    subject = f"{session.title or session.workflow}: {snapshot.status}" if snapshot.notify else ""
    for to in snapshot.notify:
        about = session.environment, snapshot.version, session.id
        letters.append(Memo(*about, to, subject, _in_words(session), _result(session)))
    snapshot.notify = []


def _result(session: Session) -> dict[str, Any]:
    return {
        "session": session.id,
        "workflow": session.workflow,
        "key": session.key,
        "status": session.snapshot.status,
        "returns": session.returns(),
        "reply": session.reply(),
        "output": session.output(),
        "error": msgspec.to_builtins(session.snapshot.error),
    }


def _in_words(session: Session) -> str:
    returns = (f"{name}: {as_text(value)}" for name, value in (session.returns() or {}).items())
    error = session.snapshot.error
    parts = (
        error.reason if error else "",
        session.reply(),
        "\n".join(returns),
        f"Session {session.id}",
    )
    return "\n\n".join(filter(None, parts))
