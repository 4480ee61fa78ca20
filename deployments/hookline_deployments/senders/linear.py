import hmac
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.core.errors import Unauthorized
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Incoming,
    SigningSender,
    header,
    peek,
    present,
    require_match,
    require_recent,
    text_field,
    with_body,
)

_SIGNATURE, _TIMESTAMP = "linear-signature", "webhookTimestamp"
_TOLERANCE_SECONDS = 60


class Linear(SigningSender):
    sender: Literal["linear"]

    is_provider = True

    @property
    def credentials(self) -> tuple[str, ...]:
        return (_SIGNATURE,)

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        expected = (self.sign(request, secret, now)[_SIGNATURE] for secret in secrets)
        require_match([header(request, _SIGNATURE)], expected)
        if type(sent := peek(request).get(_TIMESTAMP)) is not int:
            raise Unauthorized(f"the body has no {_TIMESTAMP} in milliseconds")
        require_recent(str(sent // 1000), now, _TOLERANCE_SECONDS)

    def dress(self, request: Incoming, secret: str, now: int) -> Incoming:
        body = peek(request)
        dated = with_body(request, body | {_TIMESTAMP: now}) if body else request
        return super().dress(dated, secret, now)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return {_SIGNATURE: hmac.digest(secret.encode(), request.body, "sha256").hex()}

    def identify(self, headers: Headers, body: Any) -> Identity:
        event = headers.get("linear-event") or text_field(body, "type")
        return Identity(headers.get("linear-delivery"), event)

    def label(self, identity: Identity) -> Headers:
        return present({"linear-delivery": identity.id, "linear-event": identity.event})
