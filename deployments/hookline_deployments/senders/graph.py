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
    peek,
    require_few,
    require_match,
    text_field,
    with_body,
)

_STATE = "clientState"
_FORM = 'a payload of Microsoft Graph reads {"value": [{...}]}'


class Graph(Provider):
    """Microsoft Graph's change notifications. The secret is the subscription's `clientState`."""

    sender: Literal["graph"]

    def greet(self, request: Incoming, secrets: list[str]) -> Reply | None:
        token = request.query.get("validationToken")
        return Reply(token) if token is not None and request.method == "POST" else None

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        if not (items := _items(peek(request))):
            raise Unauthorized(f"the body has no list `value` of items with a {_STATE}")
        for item in items:
            require_match([text_field(item, _STATE) or ""], secrets)

    def split(self, request: Request) -> list[Request]:
        if not (items := _items(peek(request))):
            raise Invalid(_FORM)
        require_few(len(items))
        # A case's sample is not verified, and so may be anything.
        for item in (item for item in items if isinstance(item, dict)):
            item.pop(_STATE, None)
        # The envelope's only other member, `validationTokens`, holds credentials too.
        return [with_body(request, {"value": [item]}) for item in items]

    def dress(self, request: Incoming, secret: str, now: int) -> Incoming:
        items = _items(body := peek(request))
        if not items or not all(isinstance(item, dict) for item in items):
            raise Invalid(_FORM)
        return with_body(request, body | {"value": [item | {_STATE: secret} for item in items]})

    def identify(self, headers: Headers, body: Any) -> Identity:
        item = next(iter(_items(body)), None)
        event = text_field(item, "changeType") or text_field(item, "lifecycleEvent")
        # With neither, two changes to one resource look alike, and the second would be lost.
        mark = field(item, "resourceData", "@odata.etag") or field(item, "id")
        change = [field(item, "subscriptionId"), field(item, "resource"), event, mark]
        return Identity(digest_of(change) if mark else None, event)


def _items(body: Any) -> list[Any]:
    items = field(body, "value")
    return items if isinstance(items, list) else []
