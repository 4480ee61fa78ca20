"""Pages for people. They run no script, load nothing, and tell no other site their URL."""

import base64
import hashlib
from typing import Any

from starlette.responses import HTMLResponse, Response

from hookline.core.errors import HooklineError
from hookline_gateway.web.problems import headers_of, status_of
from hookline_gateway.web.rendering import render

_STYLE = render("page.css")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
    "content-security-policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
}


def page(template: str, status: int, **values: Any) -> Response:
    return HTMLResponse(render(template, style=_STYLE, status=status, **values), status, HEADERS)


def trouble(template: str, error: HooklineError) -> Response:
    response = page(template, status_of(error), error=error)
    response.headers.update(headers_of(error))
    return response
