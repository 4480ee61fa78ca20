import base64
import hmac
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Incoming,
    Provider,
    Reply,
    header,
    require_match,
    require_recent,
    text_field,
)


class Standard(Provider):
    """Standard Webhooks, also under Svix's header names."""

    sender: Literal["standard"]

    withheld = ("webhook-signature", "svix-signature")
    labels = Identity("webhook-id", None)

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        verify(request, secrets, now)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return sign(request, secret, now)

    def identify(self, headers: Headers, body: Any) -> Identity:
        return Identity(headers.get("webhook-id", headers.get("svix-id")), text_field(body, "type"))

    def greet(self, request: Incoming, secrets: list[str]) -> Reply | None:
        if (challenge := request.headers.get("webhook-challenge")) is None:
            return None
        # The key is derived, so that no answer can serve as an event's signature.
        key = hmac.digest(_key(secrets[0]), b"wev-v1", "sha256")
        return Reply(
            status=204, headers={"webhook-challenge-response": _v1(key, challenge.encode())}
        )

    def secret_fault(self, secret: str) -> str | None:
        return secret_fault(secret)


def verify(request: Request, secrets: list[str], now: int) -> None:
    given = _header(request, "signature").split()
    timestamp = _header(request, "timestamp")
    require_match(given, (_signature(request, timestamp, secret) for secret in secrets))
    require_recent(timestamp, now)


def sign(request: Request, secret: str, now: int) -> Headers:
    timestamp = str(now // 1000)
    signature = _signature(request, timestamp, secret)
    return {"webhook-timestamp": timestamp, "webhook-signature": signature}


def secret_fault(secret: str) -> str | None:
    try:
        return None if _key(secret) else "it is empty after `whsec_`"
    except ValueError:
        return "a Standard Webhooks secret is `whsec_` and then base64"


def _header(request: Request, name: str) -> str:
    return header(request, f"webhook-{name}", f"svix-{name}")


def _key(secret: str) -> bytes:
    text = secret.removeprefix("whsec_").rstrip("=")
    return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)


def _signature(request: Request, timestamp: str, secret: str) -> str:
    return _v1(_key(secret), f"{_header(request, 'id')}.{timestamp}.".encode() + request.body)


def _v1(key: bytes, signed: bytes) -> str:
    return "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
