"""What a step orders to be sent. Gateways take these from the outbox, at least once."""

from typing import Any

from msgspec import Struct


class Notice(Struct, tag="notice"):
    """The order to give one approver a link."""

    decision: str
    approver: str | None
    """None when the state names nobody, so that whoever holds the link may decide."""
    channel: str | None
    """None for the terminal."""


class Ending(Struct, tag="completion"):
    """A turn's end, for the deployments whose source is its completion."""

    environment: str
    details: dict[str, Any]


class Reply(Struct, tag="reply"):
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


Message = Notice | Ending | Reply
