"""The one way out for tools: an httpx2 transport that applies the address rule."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing
from functools import cached_property
from ipaddress import ip_address
from typing import Any

import httpx2

from hookline.core.actions import ActionFailed
from hookline.core.errors import TooLarge
from hookline.services.http.addresses import ALLOW_HOSTS, Address, Allowed, literal, may_reach
from hookline.services.http.urls import climbs

MAX_RESPONSE_BYTES = 10_000_000
NEXT_ADDRESS_SECONDS = 3

Resolver = Callable[[str], Awaitable[list[Address]]]

_PORTS = {"http": 80, "https": 443}


def mute_loggers(*names: str) -> None:
    """For libraries that log what servers say, which may hold credentials."""
    for name in names:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


mute_loggers("httpx2", "httpcore2")


async def _ask_dns(host: str) -> list[Address]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


class Network:
    """What a process's calls have in common."""

    def __init__(self, allowed: Sequence[Allowed], resolve: Resolver = _ask_dns) -> None:
        self.allowed = allowed
        self.resolve = resolve

    @cached_property
    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()


def same_origin(one: httpx2.URL, other: httpx2.URL) -> bool:
    return (one.scheme, one.raw_host, one.port) == (other.scheme, other.raw_host, other.port)


def is_under(url: httpx2.URL, base: httpx2.URL) -> bool:
    path, root = (each.raw_path.partition(b"?")[0].decode() for each in (url, base))
    inside = f"{path}/".startswith(root.rstrip("/") + "/")
    return same_origin(url, base) and inside and not climbs(path)


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Raises ActionFailed for a request of which nothing was sent. Bodies come decompressed.

    Each request has a connection of its own. On one that was kept alive, a write that met the
    server's closing of it could not be told from a write that arrived.
    """

    def __init__(
        self, network: Network, trusted: httpx2.URL | None, limit: int = MAX_RESPONSE_BYTES
    ) -> None:
        self._network = network
        self._limit = limit
        self.trusted = trusted
        """A connection's own URL. What lies under it is exempt from the address rule."""
        self.sent = False
        """Whether any request may have arrived."""
        self.halted = False
        """Set from another task, it keeps `sent` as it is. A cancellation could come too late."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        *others, last = await self._addresses(request.url)
        for address in others:
            try:
                return await self._send(request, address, NEXT_ADDRESS_SECONDS)
            except ActionFailed:
                continue
        return await self._send(request, last, None)

    async def _addresses(self, url: httpx2.URL) -> list[Address]:
        host, port = url.raw_host.decode(), _PORTS.get(url.scheme) if url.port is None else url.port
        if url.scheme not in _PORTS or not host or not port or not 0 < port < 2**16:
            raise ActionFailed("only an http or https URL with a host and a valid port is called")
        try:
            addresses = [known] if (known := literal(host)) else await self._network.resolve(host)
        except (OSError, ValueError):
            raise ActionFailed(f"the name {host} could not be resolved") from None
        if (self.trusted and is_under(url, self.trusted)) or all(
            may_reach(host, port, address, self._network.allowed) for address in addresses
        ):
            return addresses
        raise ActionFailed(
            f"{url.netloc.decode()} is refused: it is not a public address. "
            f"Use a connection, or have the operator add it to {ALLOW_HOSTS}."
        )

    async def _send(
        self, request: httpx2.Request, address: Address, patience: float | None
    ) -> httpx2.Response:
        began = False

        async def trace(event: str, _: Any) -> None:
            nonlocal began
            if event.endswith("send_request_headers.started"):
                if self.halted:
                    raise ConnectionAbortedError
                began = self.sent = True

        # The judged address is the one dialled, so a second answer from DNS changes nothing.
        # `Host` is among the headers already, and the certificate is checked against the name.
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=str(address)),
            headers=request.headers,
            stream=request.stream,
            extensions={
                "sni_hostname": request.url.raw_host.decode(),
                "timeout": {"connect": patience},
                "trace": trace,
            },
        )
        pinned.headers.update({"Connection": "close", "Accept-Encoding": "gzip"})
        try:
            transport = httpx2.AsyncHTTPTransport(verify=self._network.tls, trust_env=False)
            response = await transport.handle_async_request(pinned)
        except Exception as error:
            if began:
                raise
            where = request.url.netloc.decode()
            raise ActionFailed(f"could not connect to {where}{_tls_fault(error)}") from None
        headers = response.headers.copy()
        if headers.pop("content-encoding", None):
            headers.pop("content-length", None)
        body = _BoundedBody(response, self._limit)
        return httpx2.Response(response.status_code, headers=headers, stream=body)


class _BoundedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, limit: int) -> None:
        self._response = response
        self._limit = limit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        # httpx2 decompresses a megabyte at a time, so a bomb never goes off whole.
        async with aclosing(self._response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                if (size := size + len(chunk)) > self._limit:
                    raise TooLarge(f"the answer is larger than {self._limit:,} bytes")
                yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


def _tls_fault(error: BaseException | None) -> str:
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    if isinstance(error, ssl.SSLCertVerificationError):
        return f": its certificate is not trusted ({error.verify_message})"
    return ": the TLS handshake failed" if error else ""


def explain(error: BaseException) -> str:
    """Never in the library's words, which quote what the server sent, cut anywhere."""
    if isinstance(error, ActionFailed | TooLarge):
        return str(error)
    if isinstance(error, TimeoutError):
        return "the server did not answer in time"
    if isinstance(error, httpx2.NetworkError | httpx2.RemoteProtocolError):
        return "the server broke off, or did not speak HTTP"
    return "the server's answer could not be read"
