"""`/files/{token}`: a file that a session has shared. The link is the only credential."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from hookline_gateway.gateway import Gateway

# A model or a sender may have written the file, so no browser is to run it on this origin.
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; sandbox",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
}


async def download(gateway: Gateway, request: Request) -> Response:
    return as_download(*await gateway.store.shares.fetch(request.path_params["token"]))


def as_download(name: str, content: bytes) -> Response:
    disposition = {"content-disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(content, headers=_HEADERS | disposition, media_type="application/octet-stream")
