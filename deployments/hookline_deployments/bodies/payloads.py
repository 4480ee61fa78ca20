"""A payload's file as the request that its sender would make."""

import codecs
import uuid
from collections.abc import Callable
from pathlib import PurePath

import msgspec
from msgspec import structs

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid, Unreadable
from hookline.definitions.reading.documents import read_text
from hookline.definitions.reading.problems import Report
from hookline_deployments.bodies.reading import FORM
from hookline_deployments.senders.base import Identity, Sender

_TYPES = {".xml": "application/xml", ".form": FORM, ".txt": "text/plain", ".csv": "text/csv"}
_OF_THE_CONNECTION = ("host", "content-length", "transfer-encoding", "connection", "expect")


class _Stored(msgspec.Struct):
    headers: dict[str, str] = {}
    query: dict[str, str] = {}


def read_payload(
    path: PurePath, body: bytes, read: Callable[[PurePath], bytes | None]
) -> tuple[Request, bool]:
    """The request, and whether a `NAME.request.json` beside the payload had a say in it."""
    headers = {}
    content = read(beside := path.with_suffix(".request.json"))
    if path.suffix.lower() == ".gz":
        path, headers = path.with_suffix(""), {"content-encoding": "gzip"}
        content = content or read(beside := path.with_suffix(".request.json"))
    headers["content-type"] = _TYPES.get(path.suffix.lower(), "application/json")
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        headers["content-type"] += "; charset=utf-16"
    if content is None:
        return Request(headers, {}, body), False
    try:
        stored = msgspec.json.decode(read_text(content, Report(str(beside))) or "", type=_Stored)
    except msgspec.DecodeError as error:
        raise Invalid(f"{beside} must hold `headers` and `query`, as mappings: {error}") from None
    for name, value in stored.headers.items():
        if name.lower() not in _OF_THE_CONNECTION:
            # The server reads a header as Latin-1, but the client writes only ASCII.
            headers[name.lower()] = value.encode("ascii", "backslashreplace").decode()
    return Request(headers, stored.query, body), True


def labelled(source: Sender, request: Request, event: str | None, *, new_id: bool) -> Request:
    """`request` with the headers for `event`, and for a new delivery id if it is to have one."""
    labels = source.label(Identity(str(uuid.uuid4()) if new_id else None, event))
    if event and event not in labels.values() and event != identity_of(source, request).event:
        raise Invalid(
            "this sender's event type is in the payload. Set it there, and name no event."
        )
    return structs.replace(request, headers=request.headers | labels)


def identity_of(source: Sender, request: Request) -> Identity:
    try:
        arrival = source.read(request)
    except (Unreadable, Invalid):
        return Identity(None, None)  # It is sent all the same, and the server says what is wrong.
    return Identity(arrival.id, arrival.event)
