"""One HTTP call through the guarded transport, with its redirects and its deadline."""

import asyncio
from collections.abc import Mapping
from contextlib import aclosing
from typing import NamedTuple

import httpx2

from hookline.core.actions import ActionFailed, OutcomeUnknown
from hookline.core.errors import TooLarge
from hookline.services.http.transport import (
    MAX_RESPONSE_BYTES,
    GuardedTransport,
    Network,
    explain,
    is_under,
    same_origin,
)

READS = ("GET", "HEAD")
MAX_REDIRECTS = 5
USER_AGENT = {"User-Agent": "hookline"}

_HARMLESS = ("accept", "accept-language", "range", "user-agent")


class Call(NamedTuple):
    method: str
    url: httpx2.URL
    headers: Mapping[str, str] = {}
    body: bytes | None = None

    @property
    def writes(self) -> bool:
        return self.method not in READS


class Home(NamedTuple):
    """A connection's base URL, and the headers that go nowhere else."""

    url: httpx2.URL
    headers: Mapping[str, str]


class Response(NamedTuple):
    status: int
    headers: httpx2.Headers
    content: bytes = b""
    charset: str | None = None
    lost: str | None = None
    """Why the body of a write's answer is missing."""


async def send(
    network: Network, call: Call, home: Home | None, deadline: float, limit: int | None = None
) -> Response:
    """Raises ActionFailed or OutcomeUnknown. `deadline` is on the event loop's clock."""
    limit = MAX_RESPONSE_BYTES if limit is None else limit
    transport = GuardedTransport(network, home.url if home else None, limit)
    response = None
    try:
        async with asyncio.timeout_at(deadline):
            response = await _follow(transport, call, home)
            async with aclosing(response):
                content = await response.aread()
        return Response(response.status_code, response.headers, content, response.charset_encoding)
    except ActionFailed:
        raise
    except Exception as error:
        if response is not None and call.writes:
            return Response(response.status_code, response.headers, lost=explain(error))
        if not transport.sent:
            raise ActionFailed(f"could not connect to {call.url.netloc.decode()} in time") from None
        outcome = ActionFailed if isinstance(error, TooLarge) else OutcomeUnknown
        raise outcome(explain(error)) from None


async def _follow(transport: GuardedTransport, call: Call, home: Home | None) -> httpx2.Response:
    for _ in range(MAX_REDIRECTS + 1):
        if home and not is_under(call.url, home.url):
            # For good: a stranger must not steer a call that has the credentials.
            home = transport.trusted = None
        headers = httpx2.Headers(USER_AGENT | {"Accept": "*/*"}, encoding="utf-8")
        headers.update(call.headers)
        headers.update(home.headers if home else {})
        request = httpx2.Request(call.method, call.url, headers=headers, content=call.body)
        response = await transport.handle_async_request(request)
        if call.writes or not response.has_redirect_location:
            return response
        await response.aclose()
        call = _redirected(call, response.headers["location"])
    raise ActionFailed(f"the server redirected more than {MAX_REDIRECTS} times")


def _redirected(call: Call, location: str) -> Call:
    try:
        url = call.url.join(location)
    except (httpx2.InvalidURL, ValueError):
        raise ActionFailed("the server redirected to something that is no URL") from None
    stays = same_origin(url, call.url)
    kept = {name: v for name, v in call.headers.items() if stays or name.lower() in _HARMLESS}
    return Call(call.method, url, kept, call.body if stays else None)
