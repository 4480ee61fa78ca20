"""The HTTP server, and how it stops without dropping a request."""

import asyncio
import errno
import resource
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hookline.core.errors import Conflict
from hookline.store.hints.signals import Bell, Signals

LAST_CALL_SECONDS = 1
FINISH_SECONDS = 10
OPEN_FILES = 10_240
"""The most that macOS grants."""


class Http(uvicorn.Server):
    """On SIGINT or SIGTERM it serves on for `drain` ms, ending each connection with its answer."""

    def __init__(self, app: ASGIApp, signals: Signals, drain: int, proxies: list[str]) -> None:
        config = uvicorn.Config(
            app,
            http=HttpToolsProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            # An access log would hold approvers' links.
            access_log=False,
            proxy_headers=bool(proxies),
            forwarded_allow_ips=proxies,
            server_header=False,
            # Longer than proxies keep an idle connection, so that none is closed under a request.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=FINISH_SECONDS,
        )
        super().__init__(config)
        self._signals = signals
        self._drain = drain
        self._stopped = Bell()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self.stop)

    def stop(self) -> None:
        self.should_exit = self._signals.stopping = True
        self._stopped.ring()

    async def main_loop(self) -> None:
        # uvicorn's own wakes ten times a second. A tick only has to renew the `date` header.
        while not await self.on_tick(0):
            await self._stopped.wait(1)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.server_state.lame_duck = True
        for connection in list(self.server_state.connections):
            connection.retire(within=0)
        await asyncio.sleep(self._drain / 1000)
        for listener in sockets or ():
            await self._close(listener)
        # uvicorn would close a connection whose request is on its way but not yet read.
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_CALL_SECONDS):
                while self.server_state.connections:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
        await super().shutdown(sockets)

    async def _close(self, listener: socket.socket) -> None:
        """Serves the connections that the kernel has queued, which closing would reset."""
        queued = []
        with listener.dup() as last, suppress(OSError):
            for server in self.servers:
                server.close()
            listener.close()
            while True:
                queued.append(last.accept()[0])
        protocol = partial(
            HttpToolsProtocol,
            config=self.config,
            server_state=self.server_state,
            app_state=self.lifespan.state,
        )
        for connection in queued:
            await asyncio.get_running_loop().connect_accepted_socket(protocol, connection)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # uvicorn would raise the signal again, and end the process before its leases are returned.
        yield


def allow_many_sockets() -> None:
    """Each call to a model holds one, and a shell's usual limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, port), family=family, backlog=2048, dualstack_ipv6=host == "::"
        )
    except (OSError, ValueError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0].lower()
        is_port = getattr(error, "errno", None) in (errno.EADDRINUSE, errno.EACCES)
        advice = f"Choose another with {'--port' if is_port else '--host'}."
        raise Conflict(f"cannot listen on port {port} of {host}: {cause}. {advice}") from None
    listener.setblocking(False)
    return listener
