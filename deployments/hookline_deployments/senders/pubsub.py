import base64
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.core.errors import Unreadable
from hookline.definitions.reading.strict import NonBlank
from hookline_deployments.bodies.reading import read_body
from hookline_deployments.senders.base import Headers, Identity, field, text_field
from hookline_deployments.senders.jwt import Claims, KeySetUrl, TokenSender


class PubSub(TokenSender):
    """A push subscription of Google Cloud Pub/Sub, with authentication switched on."""

    sender: Literal["pubsub"]
    email: NonBlank
    """The subscription's service account. Anyone can get a token from Google for your audience."""
    jwks_url: KeySetUrl = "https://www.googleapis.com/oauth2/v3/certs"
    """Where the key set is: https, or loopback."""

    is_provider = True
    labels = Identity(None, None)

    @property
    def issuers(self) -> list[str]:
        return ["https://accounts.google.com", "accounts.google.com"]

    @property
    def required(self) -> Claims:
        return {"email": self.email, "email_verified": True}

    def unwrap(self, body: Any) -> Any:
        if not isinstance(field(body, "message"), dict):
            return body
        try:
            content = base64.b64decode(text_field(body, "message", "data") or "", validate=True)
            data = read_body(Request({}, {}, content))
        except (ValueError, Unreadable):
            data = None  # Pub/Sub would send a refused message again without end.
        return {"data": data} | body

    def identify(self, headers: Headers, body: Any) -> Identity:
        # A subscription that unwraps its payloads has the id in a header.
        id = text_field(body, "message", "messageId") or headers.get("x-goog-pubsub-message-id")
        attributes = field(body, "message", "attributes")
        return Identity(id, text_field(attributes, "eventType") or text_field(attributes, "type"))
