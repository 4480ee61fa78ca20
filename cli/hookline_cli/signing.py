"""A payload, dressed and signed as its deployment's sender would send it."""

import uuid
from urllib.parse import urlencode

from msgspec import structs

from hookline.core import clock
from hookline.core.deliveries import Request
from hookline.core.errors import Invalid, Unreadable
from hookline.services.secrets import Secrets
from hookline_deployments.senders.base import Identity, Incoming, Sender


def signing_key(
    source: Sender, secrets: Secrets, environment: str, private_key: str | None = None
) -> str | None:
    if source.is_asymmetric and private_key is None:
        raise Invalid("this sender signs with a private key. Name its file by --private-key.")
    if source.is_asymmetric:
        return private_key
    if private_key is not None:
        raise Invalid("this sender has no private key. Leave out --private-key.")
    return source.read_secret(source.secrets[0], secrets, environment) if source.secrets else None


def labelled(source: Sender, request: Request, event: str | None, *, new_id: bool) -> Request:
    """`request` with the headers for `event`, and for a new delivery id if it is to have one."""
    labels = source.label(Identity(str(uuid.uuid4()) if new_id else None, event))
    if event and event not in labels.values() and event != identity_of(source, request).event:
        raise Invalid("this sender's event type is in the payload. Set it there, not by --event.")
    return structs.replace(request, headers=request.headers | labels)


def identity_of(source: Sender, request: Request) -> Identity:
    try:
        arrival = source.read(request)
    except (Unreadable, Invalid):
        return Identity(None, None)  # It is sent all the same, and the server says what is wrong.
    return Identity(arrival.id, arrival.event)


def signed(
    source: Sender, request: Request, key: str | None, url: str, given: dict[str, str]
) -> Request:
    """`given` has the last word, so that it can set the delivery id or spoil the signature."""
    url += f"?{urlencode(request.query)}" if request.query else ""
    sent = Incoming(request.headers | given, request.query, request.body, url=url)
    if key is not None:
        sent = source.dress(sent, key, clock.now())
    return structs.replace(sent, headers=sent.headers | given)
