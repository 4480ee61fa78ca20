import re
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid, Unauthorized
from hookline.core.values import digest_of
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Incoming,
    Provider,
    Reply,
    field,
    header,
    peek,
    require_recent,
    text_field,
)

_SIGNATURE, _TIMESTAMP = "x-signature-ed25519", "x-signature-timestamp"
_TOLERANCE_SECONDS = 900  # Discord retries an event for ten minutes.
_KEY = re.compile(r"[0-9a-fA-F]{64}")
_EVENTS_PING, _PING, _AUTOCOMPLETE = 0, 1, 4
_PONG, _DEFERRED, _CHOICES = 1, 5, 8
_NO_CONTENT = Reply(media_type="application/json", status=204)


class Discord(Provider):
    """Interactions and webhook events. The secret holds the application's public key."""

    sender: Literal["discord"]

    withheld = (_SIGNATURE,)
    is_asymmetric = True

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        given, timestamp = header(request, _SIGNATURE), header(request, _TIMESTAMP)
        if not any(_holds(given, timestamp.encode() + request.body, key) for key in secrets):
            raise Unauthorized("the signature or token does not match")
        require_recent(timestamp, now, _TOLERANCE_SECONDS)

    def handshake(self, request: Incoming, secrets: list[str]) -> Reply | None:
        body = peek(request)
        if body.get("type") == _EVENTS_PING:
            return _NO_CONTENT
        # A webhook event has the type 1 too.
        return Reply.json(type=_PONG) if body.get("type") == _PING and "event" not in body else None

    def acknowledge(self, request: Request) -> Reply | None:
        body = peek(request)
        if "event" in body:
            return _NO_CONTENT
        if body.get("type") == _AUTOCOMPLETE:
            return Reply.json(type=_CHOICES, data={"choices": []})
        return Reply.json(type=_DEFERRED)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        if not _KEY.fullmatch(secret):
            raise Invalid("the private key for Discord is an Ed25519 seed, in 64 hex digits")
        key, timestamp = (
            Ed25519PrivateKey.from_private_bytes(bytes.fromhex(secret)),
            str(now // 1000),
        )
        return {
            _TIMESTAMP: timestamp,
            _SIGNATURE: key.sign(timestamp.encode() + request.body).hex(),
        }

    def identify(self, headers: Headers, body: Any) -> Identity:
        if event := text_field(body, "event", "type"):
            return Identity(digest_of(body), event)
        kind = field(body, "type")
        return Identity(text_field(body, "id"), str(kind) if type(kind) is int else None)

    def secret_fault(self, secret: str) -> str | None:
        return None if _KEY.fullmatch(secret) else "Discord's public key is 64 hex digits"


def _holds(signature: str, signed: bytes, key: str) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(
            bytes.fromhex(signature), signed
        )
    except (InvalidSignature, ValueError):
        return False
    return True
