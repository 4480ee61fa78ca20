"""A session's chat thread: which one it is, and what a commit sends there."""

from hookline.core.deliveries import Firing
from hookline.core.events import Finished
from hookline.core.letters import Reply
from hookline.core.sessions import Session, spoken
from hookline.core.snapshots import AT_REST, Status, Thread
from hookline_deployments.sources.chat import BOTS
from hookline_deployments.sources.chat.splitting import split_text
from hookline_runtime.privacy.shield import Shield

APOLOGY = "Sorry, something went wrong, and I could not finish that."


def is_intruder(session: Session, firing: Firing) -> bool:
    """Whether a caller has named, as its thread, the key of a session that is not its chat's."""
    thread = session.snapshot.thread
    is_own = thread is not None and thread.deployment == _deployment(firing)
    return firing.is_confined and session.snapshot.turn > 0 and not (is_own or session.parent)


def follow_thread(session: Session, firing: Firing) -> None:
    """Before the firing is taken. A child speaks only through its parent."""
    snapshot = session.snapshot
    if firing.thread is not None and not session.parent:
        turn = snapshot.turn + (not snapshot.in_turn)
        snapshot.thread = Thread(
            _deployment(firing), firing.version, firing.thread, firing.delivery, turn
        )


async def order_replies(session: Session, shield: Shield) -> None:
    """For a session that has stopped working."""
    snapshot, thread = session.snapshot, session.snapshot.thread
    assert thread
    told = set(snapshot.told)
    snapshot.told = [seq for seq in snapshot.said if seq != snapshot.unchecked_answer]
    text = "\n\n".join(spoken(session.log[seq]) for seq in snapshot.told if seq not in told).strip()
    text = text and await shield.for_destination(text, thread.deployment)
    if not text and thread.turn == snapshot.turn and _has_just_failed(session):
        text = APOLOGY
    status = None
    if bot := BOTS.get(thread.address["sender"]):
        parts = list(split_text(text, bot.limit, bot.width))
    else:
        # A front end's stream ends on the status, which it needs even when nothing was said.
        status = snapshot.status if snapshot.status in AT_REST else None
        parts = [text] if text or status else []
    to = session.environment, thread.version, thread.deployment, thread.address
    session.changes.letters += [Reply(*to, part, thread.delivery, status) for part in parts]


def _has_just_failed(session: Session) -> bool:
    has_ended = any(isinstance(session.log[seq], Finished) for seq in session.changes.events)
    return has_ended and session.snapshot.status in (Status.FAILED, Status.REJECTED)


def _deployment(firing: Firing) -> str:
    return firing.started_by.removeprefix("deployment:")
