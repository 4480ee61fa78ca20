"""A payload's file as a request."""

from pathlib import Path

import msgspec

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid
from hookline_deployments.bodies import FORM

_TYPES = {".xml": "application/xml", ".form": FORM, ".txt": "text/plain", ".csv": "text/csv"}
_OF_THE_CONNECTION = ("host", "content-length", "transfer-encoding", "connection", "expect")


class _Stored(msgspec.Struct):
    headers: dict[str, str] = {}
    query: dict[str, str] = {}


def read_payload(path: Path, body: bytes) -> tuple[Request, bool]:
    """The request, and whether a `NAME.request.json` beside the payload had a say in it."""
    headers = {}
    beside = path.with_suffix(".request.json")
    if path.suffix.lower() == ".gz":
        path, headers = path.with_suffix(""), {"content-encoding": "gzip"}
        beside = beside if beside.is_file() else path.with_suffix(".request.json")
    headers["content-type"] = _TYPES.get(path.suffix.lower(), "application/json")
    if not beside.is_file():
        return Request(headers, {}, body), False
    try:
        stored = msgspec.json.decode(beside.read_text("utf-8-sig"), type=_Stored)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise Invalid(f"{beside} must hold `headers` and `query`, as mappings: {error}") from None
    for name, value in stored.headers.items():
        if name.lower() not in _OF_THE_CONNECTION:
            # The server reads a header as Latin-1, but the client writes only ASCII.
            headers[name.lower()] = value.encode("ascii", "backslashreplace").decode()
    return Request(headers, stored.query, body), True
