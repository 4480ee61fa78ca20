"""The console's files, which the package's build puts beside this module."""

from pathlib import Path

from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from hookline.core.errors import NotFound
from hookline_gateway.auth import passes
from hookline_gateway.gateway import Gateway
from hookline_gateway.web import pages

BUNDLE = Path(__file__).with_name("static")

# The source editor writes its own styles, which have its marks as `data:` images.
_HEADERS = pages.HEADERS | {
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; "
    "object-src 'none'; form-action 'none'; frame-ancestors 'none'; base-uri 'none'"
}
# Their names hold a hash of their content.
_ASSET_HEADERS = _HEADERS | {"cache-control": "public, max-age=31536000, immutable"}


def routes() -> list[BaseRoute]:
    return [
        Route("/", _index),
        Route("/assets/{name}", _asset, middleware=[Middleware(GZipMiddleware, compresslevel=5)]),
    ]


def sign_in_link(gateway: Gateway, url: str) -> str:
    """The pass is in the fragment, which browsers send to no server."""
    assert gateway.api_key
    return f"{url}/#key={passes.issue(gateway.api_key.get_secret_value())}"


def _index(request: Request) -> Response:
    if not (index := BUNDLE / "index.html").is_file():
        return pages.page("no_console.html", 200)
    return FileResponse(index, headers=_HEADERS)


def _asset(request: Request) -> Response:
    assets = {file.name: file for file in BUNDLE.glob("assets/*")}
    if not (file := assets.get(request.path_params["name"])):
        raise NotFound("the console has no such file")
    return FileResponse(file, headers=_ASSET_HEADERS)
