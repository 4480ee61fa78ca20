import base64
import email.utils
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import unquote

from msgspec import structs

from hookline.core.deliveries import Request
from hookline.core.errors import Unreadable
from hookline.core.texts import clean_text
from hookline_deployments.bodies.reading import (
    NotText,
    expand,
    is_textual,
    media_type_of,
    read_body,
    read_content,
)
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Incoming,
    Provider,
    Reply,
    bearer_token,
    field,
    require_few,
    require_match,
    text_field,
    with_body,
)
from hookline_deployments.sources.base import Arrival

_BATCH, _STRUCTURED = "application/cloudevents-batch", "application/cloudevents"
_REQUIRED = ("specversion", "id", "source", "type")
_TOKEN = "access_token"


class CloudEvents(Provider):
    """In any of the three modes, `body` is the event as the JSON format writes it."""

    sender: Literal["cloudevents"]

    withheld = (_TOKEN,)
    labels = Identity("ce-id", "ce-type")

    def greet(self, request: Incoming, secrets: list[str]) -> Reply | None:
        origin = request.headers.get("webhook-request-origin")
        if request.method != "OPTIONS" or not origin:
            return None
        consent = {"webhook-allowed-origin": origin, "webhook-allowed-rate": "*", "allow": "POST"}
        return Reply(headers=consent)

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        require_match([request.query.get(_TOKEN) or bearer_token(request)], secrets)

    def split(self, request: Request) -> list[Request]:
        try:
            events = read_body(request) if media_type_of(request).startswith(_BATCH) else None
        except Unreadable:
            events = None
        if not isinstance(events, list):
            return [request]
        require_few(len(events))
        return [with_body(request, event, f"{_STRUCTURED}+json") for event in events]

    def read(self, request: Request) -> Arrival:
        is_structured = media_type_of(request).startswith(_STRUCTURED)
        event, files = (read_body(request), {}) if is_structured else _from_binary(request)
        if missing := [name for name in _REQUIRED if not text_field(event, name)]:
            raise Unreadable(
                f"the CloudEvent lacks {', '.join(missing)}. Send its attributes in ce- headers, "
                f"or the whole event as {_STRUCTURED}+json, or a list as {_BATCH}+json."
            )
        return self.arrival(request, event, files)

    def dress(self, request: Incoming, secret: str, now: int) -> Incoming:
        headers = {"ce-specversion": "1.0", "ce-source": "hookline-send"} | request.headers
        body = read_body(request) if media_type_of(request) == "application/json" else None
        if "ce-specversion" not in request.headers:
            if field(body, "specversion"):
                headers["content-type"] = f"{_STRUCTURED}+json"
            elif isinstance(body, list) and body and field(body[0], "specversion"):
                headers["content-type"] = f"{_BATCH}+json"
        if headers.get("content-type", "").startswith(_STRUCTURED):
            headers = {name: value for name, value in headers.items() if not name.startswith("ce-")}
        return structs.replace(request, headers=headers | {"authorization": f"Bearer {secret}"})

    def identify(self, headers: Headers, body: Any) -> Identity:
        # An id is unique only for its source, which is a URI and so has no space of its own.
        source = (text_field(body, "source") or "").replace(" ", "%20")
        id = text_field(body, "id")
        return Identity(id and f"{source} {id}", text_field(body, "type"))


def _from_binary(request: Request) -> tuple[dict[str, Any], dict[str, bytes]]:
    event: dict[str, Any] = {
        name.removeprefix("ce-"): clean_text(
            unquote(email.utils.unquote(value) if value.startswith('"') else value)
        )
        for name, value in request.headers.items()
        if name.startswith("ce-")
    }
    if content_type := request.headers.get("content-type"):
        event["datacontenttype"] = content_type
    if is_textual(request):
        with suppress(NotText):
            data, files = read_content(request)
            return event | {"data": data}, files
    return event | {"data_base64": base64.b64encode(expand(request)).decode()}, {}
