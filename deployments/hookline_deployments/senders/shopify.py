import base64
import hmac
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline_deployments.senders.base import Headers, Identity, Provider, header, require_match

_SIGNATURES = ("x-shopify-hmac-sha256", "shopify-hmac-sha256")


class Shopify(Provider):
    """The secret is the app's client secret. Header names may lack their `X-`."""

    sender: Literal["shopify"]

    withheld = _SIGNATURES
    labels = Identity("x-shopify-webhook-id", "x-shopify-topic")

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        expected = (self.sign(request, secret, now)[_SIGNATURES[0]] for secret in secrets)
        require_match([header(request, *_SIGNATURES)], expected)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        digest = hmac.digest(secret.encode(), request.body, "sha256")
        return {_SIGNATURES[0]: base64.b64encode(digest).decode()}

    def identify(self, headers: Headers, body: Any) -> Identity:
        def named(name: str) -> str | None:
            return headers.get(f"x-shopify-{name}") or headers.get(f"shopify-{name}")

        return Identity(named("webhook-id"), named("topic"))
