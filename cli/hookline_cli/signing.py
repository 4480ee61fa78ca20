"""A payload, dressed and signed as its deployment's sender would send it."""

import uuid

from hookline.core import clock
from hookline.core.errors import Invalid
from hookline.services.secrets import Secrets
from hookline_deployments.senders.base import Identity, Incoming, Sender


def signed_headers(
    source: Sender,
    secrets: Secrets,
    environment: str,
    body: bytes,
    event: str | None,
    given: dict[str, str],
) -> dict[str, str]:
    """`given` has the last word, so that it can set the delivery id or spoil the signature."""
    labels = source.label(Identity(str(uuid.uuid4()), event))
    if event and event not in labels.values() and event.encode() not in body:
        raise Invalid(
            "this sender's event type is the `type` in the payload. Set it there, not by --event."
        )
    headers = {"content-type": "application/json"} | labels | given
    if source.secrets:
        secret = source.read_secret(source.secrets[0], secrets, environment)
        headers |= source.sign(Incoming(headers, {}, body), secret, clock.now())
    return headers | given
