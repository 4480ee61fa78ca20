import hmac
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.core.errors import Unreadable
from hookline_deployments.bodies.reading import FORM, media_type_of
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Incoming,
    Provider,
    Reply,
    form_payload,
    header,
    peek,
    require_match,
    require_recent,
    text_field,
    with_body,
)

_SIGNATURE, _TIMESTAMP = "x-slack-signature", "x-slack-request-timestamp"


class Slack(Provider):
    """Events, slash commands and interactivity. The secret is the app's signing secret."""

    sender: Literal["slack"]

    withheld = (_SIGNATURE,)
    handshakes = ("app_rate_limited",)

    def greet(self, request: Incoming, secrets: list[str]) -> Reply | None:
        is_short_form = media_type_of(request) == FORM and len(request.body) < 1000
        return Reply() if is_short_form and peek(request).get("ssl_check") == "1" else None

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        verify(request, secrets, now)

    def handshake(self, request: Incoming, secrets: list[str]) -> Reply | None:
        body = peek(request)
        if body.get("type") != "url_verification":
            return None
        return Reply.json(challenge=body.get("challenge"))

    def split(self, request: Request) -> list[Request]:
        try:
            body = self.unwrap(peek(request))
        except Unreadable:
            return [request]
        if not isinstance(body, dict) or "token" not in body:
            return [request]
        # The legacy verification token, with which other apps may still be fooled.
        del body["token"]
        return [with_body(request, body)]

    def acknowledge(self, request: Request) -> Reply | None:
        # Slack shows the answer to a command, and reads the one to a form as an instruction.
        return Reply() if media_type_of(request) == FORM else None

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        timestamp = str(now // 1000)
        return {_TIMESTAMP: timestamp, _SIGNATURE: v0(timestamp, request, secret)}

    def identify(self, headers: Headers, body: Any) -> Identity:
        id = text_field(body, "event_id") or text_field(body, "trigger_id")
        event = text_field(body, "event", "type") or text_field(body, "command")
        return Identity(id, event or text_field(body, "type"))

    def unwrap(self, body: Any) -> Any:
        return form_payload(body)


def verify(request: Request, secrets: list[str], now: int) -> None:
    given, timestamp = header(request, _SIGNATURE), header(request, _TIMESTAMP)
    require_match([given], (v0(timestamp, request, secret) for secret in secrets))
    require_recent(timestamp, now)


def v0(timestamp: str, request: Request, secret: str) -> str:
    signed = f"v0:{timestamp}:".encode() + request.body
    return "v0=" + hmac.digest(secret.encode(), signed, "sha256").hex()
