import hmac
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.core.errors import Unauthorized
from hookline.core.values import digest_of
from hookline_deployments.config.secret import Secret
from hookline_deployments.senders.base import (
    MAX_ITEMS,
    Headers,
    Identity,
    Incoming,
    Provider,
    Reply,
    field,
    peek,
    require_few,
    require_match,
    text_field,
    with_body,
)

_SIGNATURE = "x-hub-signature-256"


class Meta(Provider):
    """WhatsApp, Messenger, Instagram and Pages. The secret is the app secret."""

    sender: Literal["meta"]
    verify_token: Secret | None = None
    """What Meta is told to send when it checks the URL. Without it, that check fails."""

    signature = _SIGNATURE
    withheld = (_SIGNATURE, "x-hub-signature", "hub.verify_token")

    @property
    def secrets(self) -> list[Secret]:
        return self.secret + self.secrets_for("GET")

    def secrets_for(self, method: str) -> list[Secret]:
        # The verify token travels in URLs, so it must never pass for a signing key.
        if method != "GET":
            return self.secret
        return [self.verify_token] if self.verify_token else []

    def greet(self, request: Incoming, secrets: list[str]) -> Reply | None:
        if request.method != "GET" or request.query.get("hub.mode") != "subscribe":
            return None
        if not secrets:
            raise Unauthorized("the deployment has no `verify_token`. Add it to its source.")
        require_match([request.query.get("hub.verify_token", "")], secrets)
        return Reply(request.query.get("hub.challenge", ""))

    def split(self, request: Request) -> list[Request]:
        bodies = list(islice(_apart(peek(request), _events_of_entry, "entry"), MAX_ITEMS + 1))
        require_few(len(bodies))
        return [with_body(request, body) for body in bodies] if bodies[1:] else [request]

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return {_SIGNATURE: "sha256=" + hmac.digest(secret.encode(), request.body, "sha256").hex()}

    def identify(self, headers: Headers, body: Any) -> Identity:
        entry = _first(body, "entry")
        for name in ("messaging", "standby"):
            if item := _first(entry, name):
                return Identity(digest_of(item), name)
        change = _first(entry, "changes")
        value, event = field(change, "value"), text_field(change, "field")
        if id := text_field(_first(value, "messages"), "id"):
            return Identity(id, event)
        if id := text_field(status := _first(value, "statuses"), "id"):
            return Identity(f"{id}:{status.get('status')}:{status.get('recipient_id', '')}", event)
        # Without a time, equal content may well be a second event.
        return Identity(digest_of(entry) if field(entry, "time") else None, event)


def _apart(node: Any, inner: Callable[[Any], Iterable[Any]], *names: str) -> Iterator[Any]:
    """`node` once for each event that `inner` finds in its named lists, with that event alone."""
    lists = [name for name in names if isinstance(field(node, name), list) and node[name]]
    if not lists:
        yield node
    for name in lists:
        rest = {key: value for key, value in node.items() if key not in lists}
        yield from (rest | {name: [event]} for item in node[name] for event in inner(item))


def _events_of_entry(entry: Any) -> Iterator[Any]:
    return _apart(entry, _events_of_change, "changes", "messaging", "standby")


def _events_of_change(change: Any) -> Iterator[Any]:
    if not isinstance(field(change, "value"), dict):
        yield change
        return
    for value in _apart(change["value"], lambda item: [item], "messages", "statuses"):
        # Or `contacts[0]` would name the author of the batch's first message.
        author, contacts = field(_first(value, "messages"), "from"), value.get("contacts")
        if author and isinstance(contacts, list):
            own = [contact for contact in contacts if field(contact, "wa_id") == author]
            value = value | {"contacts": own or contacts}
        yield change | {"value": value}


def _first(node: Any, name: str) -> Any:
    items = field(node, name)
    return items[0] if isinstance(items, list) and items else None
