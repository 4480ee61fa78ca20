import hmac
from typing import Literal

from hookline.core.deliveries import Request
from hookline.core.errors import Unauthorized
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Incoming,
    Provider,
    peek,
    require_recent,
    with_body,
)

_SIGNATURE, _TIMESTAMP = "linear-signature", "webhookTimestamp"
_TOLERANCE_SECONDS = 60


class Linear(Provider):
    sender: Literal["linear"]

    signature = _SIGNATURE
    withheld = (_SIGNATURE,)
    labels = Identity("linear-delivery", "linear-event")

    def verify(self, request: Incoming, secrets: list[str], now: int) -> None:
        super().verify(request, secrets, now)
        if type(sent := peek(request).get(_TIMESTAMP)) is not int:
            raise Unauthorized(f"the body has no {_TIMESTAMP} in milliseconds")
        require_recent(str(sent // 1000), now, _TOLERANCE_SECONDS)

    def dress(self, request: Incoming, secret: str, now: int) -> Incoming:
        body = peek(request)
        dated = with_body(request, body | {_TIMESTAMP: now}) if body else request
        return super().dress(dated, secret, now)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return {_SIGNATURE: hmac.digest(secret.encode(), request.body, "sha256").hex()}
