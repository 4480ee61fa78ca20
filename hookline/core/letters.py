"""What a step orders to be sent. Gateways take these from the outbox, at least once."""

from typing import Any, Literal

from msgspec import Struct

from hookline.core.records import Record

Occasion = Literal["asked", "reminded", "escalated", "closed"]


class Notice(Record, tag="notice"):
    """The order to give one approver a link, or to say that the decision has closed."""

    decision: str
    approver: str | None
    """None for a room, and when the state names nobody."""
    channel: str | None
    """None for the terminal."""
    occasion: Occasion = "asked"


class Addressee(Struct, frozen=True):
    channel: str
    person: str | None
    """None for a room or a program."""


class Memo(Record, tag="memo"):
    """A message for a channel: a workflow's own, or a turn's result for its caller."""

    environment: str
    version: str
    session: str
    to: Addressee
    subject: str
    text: str
    result: dict[str, Any] | None = None


class TurnEnded(Record, tag="completion"):
    """A turn's end, for the deployments whose source is its completion."""

    environment: str
    details: dict[str, Any]


class Reply(Record, tag="reply"):
    """One message to a chat's thread."""

    environment: str
    version: str
    deployment: str
    thread: dict[str, Any]
    text: str
    delivery: str = ""
    """The thread's last message that the session had taken."""
    status: str | None = None
    """For a front end: how the session has come to rest. The text may then be empty."""


Message = Notice | Memo | TurnEnded | Reply
