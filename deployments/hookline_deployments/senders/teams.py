import base64
import hmac
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.definitions.reading.strict import NonBlank
from hookline_deployments.senders.base import Headers, Identity, Provider, Reply, text_field


class Teams(Provider):
    """An outgoing webhook of Microsoft Teams. The secret is its security token."""

    sender: Literal["teams"]
    reply: NonBlank = "Received."
    """What the channel is told at once."""

    signature = "authorization"

    def acknowledge(self, request: Request) -> Reply | None:
        return Reply.json(type="message", text=self.reply)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        digest = hmac.digest(base64.b64decode(secret), request.body, "sha256")
        return {"authorization": f"HMAC {base64.b64encode(digest).decode()}"}

    def identify(self, headers: Headers, body: Any) -> Identity:
        # An activity's id is a time in milliseconds, which is unique only in its conversation.
        id, conversation = text_field(body, "id"), text_field(body, "conversation", "id")
        return Identity(
            f"{conversation}:{id}" if id and conversation else id, text_field(body, "type")
        )

    def secret_fault(self, secret: str) -> str | None:
        try:
            return None if base64.b64decode(secret, validate=True) else "it is empty"
        except ValueError:
            return "the security token of Teams is base64"
