import hmac
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Provider,
    header,
    require_match,
    require_recent,
    text_field,
)

_SIGNATURE = "stripe-signature"


class Stripe(Provider):
    sender: Literal["stripe"]

    withheld = (_SIGNATURE,)

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        parts = [part.strip().partition("=") for part in header(request, _SIGNATURE).split(",")]
        timestamp = next((value for key, _, value in parts if key == "t"), "")
        given = (value for key, _, value in parts if key == "v1")
        require_match(given, (_signature(timestamp, request, secret) for secret in secrets))
        require_recent(timestamp, now)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        timestamp = str(now // 1000)
        return {_SIGNATURE: f"t={timestamp},v1={_signature(timestamp, request, secret)}"}

    def identify(self, headers: Headers, body: Any) -> Identity:
        return Identity(text_field(body, "id"), text_field(body, "type"))


def _signature(timestamp: str, request: Request, secret: str) -> str:
    # The key is the whole `whsec_…` text: unlike Standard Webhooks, it is not decoded.
    return hmac.digest(secret.encode(), f"{timestamp}.".encode() + request.body, "sha256").hex()
