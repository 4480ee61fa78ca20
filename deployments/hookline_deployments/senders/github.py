import hmac
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline_deployments.senders.base import Headers, Identity, Provider, form_payload

_SIGNATURE = "x-hub-signature-256"


class GitHub(Provider):
    sender: Literal["github"]

    signature = _SIGNATURE
    withheld = (_SIGNATURE, "x-hub-signature")
    labels = Identity("x-github-delivery", "x-github-event")
    handshakes = ("ping",)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return {_SIGNATURE: "sha256=" + hmac.digest(secret.encode(), request.body, "sha256").hex()}

    def identify(self, headers: Headers, body: Any) -> Identity:
        return super().identify(headers, None)  # A body's `type` is not the event's.

    def unwrap(self, body: Any) -> Any:
        # A hook set to send forms puts the JSON in one field.
        return form_payload(body)
