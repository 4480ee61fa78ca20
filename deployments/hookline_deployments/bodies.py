"""A request's bytes as a JSON value."""

from email.message import Message
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qs

from hookline.core.deliveries import Request
from hookline.core.errors import Unreadable
from hookline.core.values import NotJson, clean, clean_text, excerpt, parse_json

MAX_FORM_FIELDS = 10_000
FORM = "application/x-www-form-urlencoded"


def read_body(request: Request) -> Any:
    """JSON is parsed, a form becomes a mapping, other text stays text, and no body is null."""
    if (encoding := request.headers.get("content-encoding", "identity")).lower() != "identity":
        raise Unreadable(f"the content encoding {excerpt(encoding)!r} is not supported")
    media_type, charset = _content_type(request.headers.get("content-type", ""))
    try:
        text = request.body.decode(charset).removeprefix("\N{BYTE ORDER MARK}")
    except (ValueError, LookupError):
        raise Unreadable(f"the body is not text in the charset {excerpt(charset)!r}") from None
    if not text or text.isspace():
        return None
    # curl calls everything a form unless told otherwise, and many senders call JSON plain text.
    is_form = media_type == FORM
    looks_like_json = text.lstrip().startswith(("{", "["))
    if media_type.endswith(("/json", "+json")) or (is_form and looks_like_json):
        return parse_json(text)
    if is_form:
        return _form(text, charset)
    try:
        return parse_json(text) if looks_like_json else clean_text(text)
    except NotJson:
        return clean_text(text)


def media_type_of(request: Request) -> str:
    return _content_type(request.headers.get("content-type", ""))[0]


@lru_cache(maxsize=64)
def _content_type(header: str) -> tuple[str, str]:
    message = Message()
    message["content-type"] = header
    return message.get_content_type(), message.get_content_charset() or "utf-8"


def _form(text: str, charset: str) -> Any:
    try:
        fields = parse_qs(
            text, keep_blank_values=True, encoding=charset, max_num_fields=MAX_FORM_FIELDS
        )
    except ValueError:
        raise Unreadable(f"the form has more than {MAX_FORM_FIELDS:,} fields") from None
    return clean({name: values if values[1:] else values[0] for name, values in fields.items()})
