import base64
import hashlib
import hmac
import re
from typing import Any, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from msgspec import structs

from hookline.core.deliveries import Request
from hookline.core.errors import Unauthorized
from hookline_deployments.bodies.reading import FORM, MAX_FORM_FIELDS, media_type_of
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Incoming,
    Provider,
    Reply,
    header,
    require_match,
    text_field,
)
from hookline_deployments.sources.base import Arrival

_SIGNATURE, _ID, _HASH = "x-twilio-signature", "i-twilio-idempotency-token", "bodySHA256"
_EVENT_FIELDS = ("EventType", "MessageStatus", "SmsStatus", "CallStatus")


class Twilio(Provider):
    """It signs the URL too, so HOOKLINE_PUBLIC_URL must be the address that Twilio calls."""

    sender: Literal["twilio"]

    withheld = (_SIGNATURE,)
    labels = Identity(_ID, None)
    methods = ("POST", "GET")

    def verify(self, request: Incoming, secrets: list[str], now: int) -> None:
        given, fields = header(request, _SIGNATURE), _signed_fields(request)
        expected = (
            _signature(request, url + fields, secret)
            for url in _spellings(request.url)
            for secret in secrets
        )
        try:
            require_match([given], expected)
        except Unauthorized:
            raise Unauthorized(
                "the signature does not match. It covers the URL: check HOOKLINE_PUBLIC_URL too."
            ) from None

    def read(self, request: Request) -> Arrival:
        if request.body:
            return super().read(request)
        # A GET has in its query what a POST has in its form.
        return self.arrival(request, request.query, {})

    def acknowledge(self, request: Request) -> Reply | None:
        return Reply("<Response/>", "text/xml")

    def dress(self, request: Incoming, secret: str, now: int) -> Incoming:
        if request.body and (media_type_of(request) != FORM or _HASH in request.query):
            query = request.query | {_HASH: hashlib.sha256(request.body).hexdigest()}
            url = f"{request.url.partition('?')[0]}?{urlencode(query)}"
            request = structs.replace(request, query=query, url=url)
        return super().dress(request, secret, now)

    def sign(self, request: Incoming, secret: str, now: int) -> Headers:
        return {_SIGNATURE: _signature(request, request.url + _signed_fields(request), secret)}

    def identify(self, headers: Headers, body: Any) -> Identity:
        event = next(filter(None, (text_field(body, name) for name in _EVENT_FIELDS)), None)
        # Each status of one message comes under the same SID.
        sid = text_field(body, "MessageSid")
        return Identity(headers.get(_ID) or (sid and f"{sid}:{event or ''}"), event)


def _signed_fields(request: Request) -> str:
    """What follows the URL. Raises `Unauthorized` for a body that the signature would not cover."""
    if _HASH in request.query:
        require_match([request.query[_HASH]], [hashlib.sha256(request.body).hexdigest()])
        return ""
    if request.body and media_type_of(request) != FORM:
        raise Unauthorized(f"a body that is not a form needs the query parameter {_HASH}")
    try:
        text = request.body.decode()
        fields = parse_qsl(text, keep_blank_values=True, max_num_fields=MAX_FORM_FIELDS)
    except ValueError:
        raise Unauthorized("the form cannot be read, so its signature cannot be checked") from None
    return "".join(name + value for name, value in sorted(set(fields)))


def _spellings(url: str) -> tuple[str, str]:
    """With its port and without: Twilio signs either."""
    parts = urlsplit(url)
    host = re.sub(r":\d+$", "", parts.netloc)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return url.replace(parts.netloc, f"{host}:{port}", 1), url.replace(parts.netloc, host, 1)


def _signature(request: Request, signed: str, secret: str) -> str:
    settings = request.headers.get("x-twilio-webhooks-signature-settings", "")
    algorithm = "sha256" if "ALGORITHM=HMAC_SHA256" in settings.upper() else "sha1"
    return base64.b64encode(hmac.digest(secret.encode(), signed.encode(), algorithm)).decode()
