"""The MCP server on standard input and output, as a client of a server or of this folder's runs."""

import asyncio
import threading
from pathlib import Path
from typing import Any

from mcp.server.stdio import stdio_server

from hookline.core.errors import Invalid
from hookline.core.launches import OWN_LOOP
from hookline.definitions import ready
from hookline_cli.client.server import LOCAL, Client
from hookline_cli.runs.folder import Setup
from hookline_cli.runs.scripts import script_of
from hookline_gateway.mcp.runs import Json
from hookline_gateway.mcp.server import create_server


async def serve_stdio(setup: Setup, harness: str | None, environment: str | None) -> None:
    api = _Api(setup, harness, environment)
    server = create_server(api)
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        api.close()


class _Api:
    def __init__(self, setup: Setup, harness: str | None, environment: str | None) -> None:
        self._setup, self._harness = setup, harness
        remote = Client(environment, Path(setup.directory))
        self._client = None if remote.variables.get("HOOKLINE_URL", LOCAL) == LOCAL else remote
        if self._client and setup.model:
            raise Invalid("--model is for runs with no server, and HOOKLINE_URL is set")
        self._opening = threading.Lock()

    async def get(self, *path: str, **query: Any) -> Any:
        return await asyncio.to_thread(lambda: self._opened().get(*path, **query))

    async def post(self, *path: str, body: Json) -> Any:
        if path == ("scripts", "sessions") and self._harness and not await self._is_published(body):
            body = {"harness": self._harness} | body
        return await asyncio.to_thread(lambda: self._opened().post_whole(*path, body=body))

    async def script(self, ref: str) -> Json:
        return await asyncio.to_thread(script_of, ref, Path(self._setup.directory), Path.cwd())

    def close(self) -> None:
        with self._opening:
            if self._client:
                self._client.close()

    async def _is_published(self, start: Json) -> bool:
        """Such a script keeps the back end that its environment gives it, and so its governance."""
        if (name := start.get("name")) not in ready.NAMES:
            return name is not None
        return any(each["name"] == name for each in (await self.get("workflows"))["items"])

    def _opened(self) -> Client:
        """At the first call, so that a host which only lists the tools leaves no folder behind."""
        with self._opening:
            if self._client is None:
                from hookline_cli.runs.client import LocalClient

                enabled = [self._harness] if self._harness and self._harness != OWN_LOOP else []
                self._client = LocalClient(self._setup, enabled)
            return self._client
