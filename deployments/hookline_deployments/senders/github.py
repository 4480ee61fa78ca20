import hmac
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.core.values import parse_json
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    SigningSender,
    header,
    present,
    require_match,
    text_field,
)

_SIGNATURE = "x-hub-signature-256"


class GitHub(SigningSender):
    sender: Literal["github"]

    is_provider = True
    handshakes = ("ping",)

    @property
    def credentials(self) -> tuple[str, ...]:
        return (_SIGNATURE, "x-hub-signature")

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        expected = (self.sign(request, secret, now)[_SIGNATURE] for secret in secrets)
        require_match([header(request, _SIGNATURE)], expected)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return {_SIGNATURE: "sha256=" + hmac.digest(secret.encode(), request.body, "sha256").hex()}

    def identify(self, headers: Headers, body: Any) -> Identity:
        return Identity(headers.get("x-github-delivery"), headers.get("x-github-event"))

    def label(self, identity: Identity) -> Headers:
        return present({"x-github-delivery": identity.id, "x-github-event": identity.event})

    def unwrap(self, body: Any) -> Any:
        # A hook set to send forms puts the JSON in one field.
        payload = text_field(body, "payload")
        return parse_json(payload) if payload and len(body) == 1 else body
