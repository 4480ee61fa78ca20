"""A payload, dressed and signed as its deployment's sender would send it."""

from urllib.parse import urlencode

from msgspec import structs

from hookline.core import clock
from hookline.core.deliveries import Request
from hookline.core.errors import Invalid
from hookline.services.secrets import Secrets
from hookline_deployments.senders.base import Incoming, Sender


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


def signed(
    source: Sender, request: Request, key: str | None, url: str, given: dict[str, str]
) -> Request:
    """`given` has the last word, so that it can set the delivery id or spoil the signature."""
    url += f"?{urlencode(request.query)}" if request.query else ""
    sent = Incoming(request.headers | given, request.query, request.body, url=url)
    if key is not None:
        sent = source.dress(sent, key, clock.now())
    return structs.replace(sent, headers=sent.headers | given)
