"""A request's bytes as a JSON value."""

import gzip
import io
import re
import zlib
from contextlib import suppress
from email.message import Message
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qs

from hookline.core.deliveries import Request
from hookline.core.errors import TooLarge, Unreadable
from hookline.core.texts import clean_text, excerpt
from hookline.core.values import NotJson, clean, parse_json

MAX_EXPANDED = 25_000_000
MAX_FORM_FIELDS = 10_000
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"

CHARSET = re.compile(
    r"(utf[-_]?(8|16|32)|(us-)?ascii|iso|latin|windows-|cp|mac|koi8|tis-|shift|euc|ks_c|gb|big5)"
    r"[\w-]{0,20}",
    re.ASCII | re.IGNORECASE,
)
"""Python has codecs that are no character sets, and some take minutes."""

_JSON, _XML = ("/json", "+json"), ("/xml", "+xml")

Content = tuple[Any, dict[str, bytes]]
"""A body's value, and its files by the paths that stand for them in it."""


class NotText(Unreadable):
    """Bytes that are not in the charset that they claim."""


class PastLimit(Unreadable, TooLarge):
    """A body that was small enough to store, but holds something too large."""


def read_body(request: Request) -> Any:
    """JSON is parsed, forms and XML become mappings, other text stays text, and no body is null."""
    return read_content(request)[0]


def read_content(request: Request) -> Content:
    body, content_type = expand(request), request.headers.get("content-type", "")
    media_type, charset = _content_type(content_type)
    if media_type == MULTIPART and body:
        from hookline_deployments.bodies.multipart import read_multipart

        return read_multipart(body, content_type)
    if media_type.endswith(_XML) and body.strip():
        from hookline_deployments.bodies.xml import read_xml

        # Templates often leave a blank line before the declaration, which XML forbids.
        return read_xml(decode(body, charset).lstrip() if charset else body.lstrip()), {}
    return _from_text(decode(body, charset or "utf-8"), media_type, charset or "utf-8"), {}


def expand(request: Request) -> bytes:
    """The body without its content encoding. No more than the limit is ever unpacked."""
    if (encoding := request.headers.get("content-encoding")) is None:
        return request.body
    if (encoding := encoding.strip().lower()) in ("identity", "") or not request.body:
        return request.body
    if encoding not in ("gzip", "x-gzip", "deflate"):
        raise Unreadable(f"the content encoding {excerpt(encoding)!r} is not supported. Use gzip.")
    try:
        if encoding == "deflate":
            body = _inflate(request.body)
        else:
            body = gzip.GzipFile(fileobj=io.BytesIO(request.body)).read(MAX_EXPANDED + 1)
    except (OSError, EOFError, zlib.error):
        raise Unreadable(f"the body is not whole {encoding} data, as its header says") from None
    if len(body) > MAX_EXPANDED:
        raise PastLimit(f"the body expands past the limit of {MAX_EXPANDED:,} bytes")
    return body


def decode(content: bytes, charset: str, what: str = "the body") -> str:
    with suppress(ValueError, LookupError):
        if CHARSET.fullmatch(charset):
            return content.decode(charset).removeprefix("\N{BYTE ORDER MARK}")
    raise NotText(f"{what} is not text in the charset {excerpt(charset)!r}")


def as_mapping(fields: dict[str, list[str]]) -> Any:
    return clean({name: values if values[1:] else values[0] for name, values in fields.items()})


def media_type_of(request: Request) -> str:
    return _content_type(request.headers.get("content-type", ""))[0]


def is_textual(request: Request) -> bool:
    media_type = media_type_of(request)
    return media_type.startswith(("text/", FORM, MULTIPART)) or media_type.endswith(_JSON + _XML)


@lru_cache(maxsize=64)
def _content_type(header: str) -> tuple[str, str | None]:
    message = Message()
    message["content-type"] = header
    # Not `get_content_charset`, which runs whatever codec a `charset*=` names.
    charset = message.get_param("charset")
    return message.get_content_type(), charset.lower() if isinstance(charset, str) else None


def _inflate(data: bytes) -> bytes:
    # HTTP's deflate has zlib's header, but .NET and others leave it out.
    has_header = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    inflater = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    body = inflater.decompress(data, MAX_EXPANDED + 1)
    if len(body) <= MAX_EXPANDED and (inflater.unused_data or not inflater.eof):
        raise EOFError
    return body


def _from_text(text: str, media_type: str, charset: str) -> Any:
    if not text or text.isspace():
        return None
    # curl calls everything a form unless told otherwise, and many senders call JSON plain text.
    is_form = media_type == FORM
    looks_like_json = text.lstrip().startswith(("{", "["))
    if media_type.endswith(_JSON) or (is_form and looks_like_json):
        return parse_json(text)
    if is_form:
        return _form(text, charset)
    try:
        return parse_json(text) if looks_like_json else clean_text(text)
    except NotJson:
        return clean_text(text)


def _form(text: str, charset: str) -> Any:
    try:
        fields = parse_qs(
            text, keep_blank_values=True, encoding=charset, max_num_fields=MAX_FORM_FIELDS
        )
    except ValueError:
        raise Unreadable(f"the form has more than {MAX_FORM_FIELDS:,} fields") from None
    return as_mapping(fields)
