import hmac
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.core.values import digest_of
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Incoming,
    Provider,
    Reply,
    header,
    peek,
    require_match,
    require_recent,
    text_field,
)
from hookline_deployments.senders.slack import v0

_SIGNATURE, _TIMESTAMP = "x-zm-signature", "x-zm-request-timestamp"
# Zoom's last retry comes 85 minutes late, perhaps under the first timestamp. A captured request
# gains nothing by that, since its id is its content.
_TOLERANCE_SECONDS = 7200


class Zoom(Provider):
    sender: Literal["zoom"]

    withheld = (_SIGNATURE,)

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        given, timestamp = header(request, _SIGNATURE), header(request, _TIMESTAMP)
        require_match([given], (v0(timestamp, request, secret) for secret in secrets))
        require_recent(timestamp, now, _TOLERANCE_SECONDS)

    def handshake(self, request: Incoming, secrets: list[str]) -> Reply | None:
        # Never in `greet`: the answer is a signature of whatever the caller chose.
        body = peek(request)
        if body.get("event") != "endpoint.url_validation":
            return None
        given, timestamp = request.headers[_SIGNATURE], request.headers[_TIMESTAMP]
        secret = next(each for each in secrets if v0(timestamp, request, each) == given)
        token = text_field(body, "payload", "plainToken") or ""
        proof = hmac.digest(secret.encode(), token.encode(), "sha256").hex()
        return Reply.json(plainToken=token, encryptedToken=proof)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        timestamp = str(now // 1000)
        return {_TIMESTAMP: timestamp, _SIGNATURE: v0(timestamp, request, secret)}

    def identify(self, headers: Headers, body: Any) -> Identity:
        return Identity(digest_of(body), text_field(body, "event"))
