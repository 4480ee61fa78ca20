"""One process that is both gateway and runtime, serving a folder as the environment `default`."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn
import watchfiles
from pydantic import SecretStr

from hookline.core.errors import Conflict, HooklineError
from hookline.services.logs import configure_logs
from hookline.services.secrets import DEFAULT_ENVIRONMENT, Secrets
from hookline.store.store import StoreSettings
from hookline.store.stream import DirectStream
from hookline_cli import local
from hookline_cli.wiring import (
    in_background,
    open_store,
    print_warnings,
    read_settings,
    refuse_unsupported,
)
from hookline_deployments.catalog import Catalog
from hookline_deployments.directories import is_published, read_directory
from hookline_deployments.secret_checks import check_secrets
from hookline_deployments.version import Version
from hookline_gateway.app import create_app
from hookline_gateway.courier import Courier
from hookline_gateway.gateway import Gateway, GatewaySettings
from hookline_runtime.runtime import Runtime

DRAIN_SECONDS = 10


@dataclass
class Server:
    directory: Path
    data: Path
    port: int
    variables: local.Variables
    values: dict[str, str] = field(default_factory=dict)
    terminal_only: bool = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Gateway]:
        """Serves during the block. `stopped` tells it when SIGINT or SIGTERM has come."""
        configure_logs()
        refuse_unsupported(self.variables)
        files = read_directory(self.directory, skip=self.data)
        settings = read_settings(GatewaySettings, self.variables)
        store_settings = read_settings(StoreSettings, self.variables)
        local.prepare_data(self.data)
        with _listening(self.port) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            async with open_store(store_settings, self.data) as store:
                catalog = Catalog(store.versions, Secrets(self.variables))
                await self._publish(catalog, files)
                await catalog.refresh()
                key = settings.api_key or SecretStr(
                    local.saved_key(self.data) or local.make_key(self.data)
                )
                public_url = (settings.public_url or self.url).rstrip("/")
                gateway = Gateway(store, catalog, DirectStream(store.admission), public_url, key)
                http = _Http(gateway)
                courier = Courier(gateway, terminal_only=self.terminal_only)
                async with in_background(
                    Runtime(store, catalog).serve(), courier.serve(), catalog.keep_fresh()
                ):
                    self._serving = asyncio.create_task(http.serve([listener]))
                    # What start-up built lives for good, and need not be traced again.
                    gc.freeze()
                    gc.set_threshold(20_000, 20, 20)
                    try:
                        yield gateway
                    finally:
                        http.stop()
                        await self._serving

    async def stopped(self) -> None:
        await asyncio.shield(self._serving)

    async def watch(self, catalog: Catalog) -> None:
        """Publishes each valid change, until it is cancelled."""
        root, data = self.directory.resolve(), self.data.resolve()

        def matters(_: object, name: str) -> bool:
            parts = Path(name).relative_to(root).parts
            return parts == (".env",) or (
                all(map(is_published, parts)) and not Path(name).is_relative_to(data)
            )

        # The watcher's first quiet second yields too, for a change made before it had started.
        started = False
        async for changes in watchfiles.awatch(
            root, watch_filter=matters, rust_timeout=1000, yield_on_timeout=True
        ):
            if changes or not started:
                await self._republish(catalog)
            started = True

    async def _republish(self, catalog: Catalog) -> None:
        serving = catalog.current(DEFAULT_ENVIRONMENT)
        try:
            self.variables.reload()
            if (files := read_directory(self.directory, skip=self.data)) != serving.stored.files:
                print(f"Published {(await self._publish(catalog, files)).id}.", flush=True)
        except HooklineError as error:
            print(f"{error}\nStill serving {serving.id}.", file=sys.stderr, flush=True)

    async def _publish(self, catalog: Catalog, files: dict[str, bytes]) -> Version:
        version = await catalog.prepare(DEFAULT_ENVIRONMENT, files, self.values)
        check_secrets(version, catalog.secrets)
        await catalog.publish(version)
        print_warnings(version)
        return version


class _Http(uvicorn.Server):
    def __init__(self, gateway: Gateway) -> None:
        config = uvicorn.Config(
            create_app(gateway),
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            # An access log would hold approvers' links.
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(config)
        self._signals = gateway.store.signals
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self.stop)

    def stop(self) -> None:
        self.should_exit = self._signals.stopping = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # uvicorn would raise the signal again, and end the process before its leases are returned.
        yield


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0].lower()
        raise Conflict(
            f"cannot listen on port {port}: {cause}. Choose another with --port."
        ) from None
