"""Bytes as an answer that a browser saves, and never shows."""

from urllib.parse import quote

from starlette.responses import Response

MEDIA_TYPE = "application/octet-stream"

# A model or a sender may have written the file, so no browser is to run it on this origin.
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; sandbox",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
}


def as_download(path: str, content: bytes) -> Response:
    name = quote(path.rpartition("/")[2], safe="")
    disposition = {"content-disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(content, headers=_HEADERS | disposition, media_type=MEDIA_TYPE)
