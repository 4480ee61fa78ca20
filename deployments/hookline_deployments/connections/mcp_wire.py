"""One short session with an MCP server, through the official SDK. Slow to import.

The SDK reports a lost answer in the same way as an error that the server sent, and repeats a call
that is redirected. The transport here knows better, since it sees the bytes.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import httpx2
from mcp.client.client import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp_types import CallToolResult, Implementation, Tool

from hookline.core.actions import ActionFailed, OutcomeUnknown
from hookline.core.errors import TooLarge
from hookline.core.texts import excerpt
from hookline.services.http.client import USER_AGENT, Home
from hookline.services.http.redaction import Redactor
from hookline.services.http.transport import (
    MAX_RESPONSE_BYTES,
    GuardedTransport,
    explain,
    is_under,
    mute_loggers,
)
from hookline_deployments.connections.headers import IDEMPOTENCY_KEY
from hookline_deployments.connections.live import LiveConnection

MAX_TOOLS = 2000
MAX_PAGES = 100
FAREWELL_SECONDS = 5

T = TypeVar("T")

# With these a server, or a proxy before it, turns a request away unread.
_REFUSALS = (400, 401, 403, 404, 405, 406, 413, 415, 422, 429)

mute_loggers("mcp.client", "mcp.shared", "client")


async def list_tools(live: LiveConnection, redactor: Redactor) -> list[Tool]:
    return await _in_session(live, redactor, None, _every_tool)


async def call_tool(
    live: LiveConnection, redactor: Redactor, tool: Tool, arguments: dict[str, Any], key: str | None
) -> CallToolResult:
    async def call(client: Client) -> CallToolResult:
        # The SDK copies such arguments into headers only for tools that the session has listed.
        if "x-mcp-header" in str(tool.input_schema):
            await _every_tool(client)
        # Not `client.call_tool`, which calls again after some answers.
        return await client.session.call_tool(tool.name, arguments)

    return await _in_session(live, redactor, key, call)


async def _every_tool(client: Client) -> list[Tool]:
    tools: list[Tool] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if len(tools) > MAX_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return tools
    raise ActionFailed(f"it lists more than {MAX_TOOLS:,} tools or {MAX_PAGES} pages")


async def _in_session(
    live: LiveConnection,
    redactor: Redactor,
    key: str | None,
    work: Callable[[Client], Awaitable[T]],
) -> T:
    loop = asyncio.get_running_loop()
    deadline = loop.time() + live.seconds
    wire = _Wire(live, await live.home(redactor), key)
    outcome: asyncio.Future[T | Exception] = loop.create_future()

    def settle(value: T | Exception) -> None:
        if not outcome.done():
            outcome.set_result(value)

    async def session() -> None:
        try:
            async with (
                asyncio.timeout(None) as farewell,
                httpx2.AsyncClient(transport=wire, headers=USER_AGENT, trust_env=False) as http,
                _client(live.url, http) as client,
            ):
                try:
                    settle(await work(client))
                except Exception as error:
                    settle(error)
                farewell.reschedule(loop.time() + FAREWELL_SECONDS)
        except Exception as error:
            settle(error)

    # In a task of its own, so that the caller need not wait while the session is closed.
    task = live.background.start(session())
    try:
        await asyncio.wait([outcome], timeout=deadline - loop.time())
    finally:
        wire.halt()
        if not outcome.done():
            task.cancel()
    settle(TimeoutError())
    if isinstance(result := outcome.result(), Exception):
        raise wire.judge(result, redactor)
    return result


def _client(url: str, http: httpx2.AsyncClient) -> Client:
    return Client(
        streamable_http_client(url, http_client=http, max_sse_event_size=MAX_RESPONSE_BYTES),
        client_info=Implementation(name="hookline", version="1"),
        cache=None,
        # A write that has happened is not undone by a result that misses its schema.
        validate_tool_results=False,
    )


class _Wire(httpx2.AsyncBaseTransport):
    def __init__(self, live: LiveConnection, home: Home, key: str | None) -> None:
        self._live = live
        self._home = home
        self._key = key
        self._endpoint = home.url
        self._call = GuardedTransport(live.network, home.url)
        self._called = False
        self._status = 0
        self._heard = bytearray()
        self._fault: Exception | None = None

    def halt(self) -> None:
        """The caller is about to be told whether the call was sent, and that must stay true."""
        self._call.halted = True

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers:
            return httpx2.Response(405)  # Nothing here listens for the server's own messages.
        try:
            return await self._forward(request)
        except Exception as error:
            self._note(error)
            raise

    async def _forward(self, request: httpx2.Request) -> httpx2.Response:
        if not is_under(request.url, self._home.url):
            raise ActionFailed("it redirected away from the connection's `url`. Correct that.")
        # Where the handshake was redirected to, the call goes at once.
        if request.url != self._home.url:
            self._endpoint = request.url
        headers = request.headers.copy()
        headers.pop("cookie", None)
        headers.update(self._home.headers)
        transport = GuardedTransport(self._live.network, self._home.url)
        content = await request.aread()
        method = json.loads(content).get("method") if content else None
        if method == "tools/call":
            if self._called:
                raise ActionFailed("it redirected the call, which is never sent twice")
            transport, self._called = self._call, True
            headers.update({IDEMPOTENCY_KEY: self._key} if self._key else {})
        # What is judged is the answer to the call or, before that, to the latest request.
        if judged := method == "tools/call" or (method and not self._called):
            self._status, self._heard = 0, bytearray()
        response = await transport.handle_async_request(
            httpx2.Request(request.method, self._endpoint, headers=headers, content=content)
        )
        if response.status_code == 401:
            self._live.drop_token(self._home.headers)
        if judged and (transport is self._call or not self._called):
            self._status = response.status_code
        body = _Overheard(response, self._heard, self._note)
        return httpx2.Response(response.status_code, headers=response.headers, stream=body)

    def _note(self, error: Exception) -> None:
        self._fault = self._fault or error

    def judge(self, error: Exception, redactor: Redactor) -> ActionFailed | OutcomeUnknown:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        failed = f"the MCP server of {self._live.name} failed"
        if isinstance(error, MCPError) and self._server_sent(error):
            return ActionFailed(f"{failed}: {excerpt(redactor.text(error.message), 2000)}")
        if self._status >= 300 and not self._fault and not isinstance(error, TimeoutError):
            cause = f"it answered with the status {self._status}"
        else:
            cause = explain(self._fault or error)
        arrived = self._call.sent and self._status not in _REFUSALS
        return (OutcomeUnknown if arrived else ActionFailed)(f"{failed}: {cause}")

    def _server_sent(self, error: MCPError) -> bool:
        text = self._heard.decode(errors="replace").replace("\r\n", "\n")
        events = ("\n".join(re.findall(r"(?m)^data:(.*)", event)) for event in text.split("\n\n"))
        for message in (text, *events):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                sent = json.loads(message)["error"]
                if (sent["code"], sent["message"]) == (error.code, error.message):
                    return True
        return False


class _Overheard(httpx2.AsyncByteStream):
    def __init__(
        self, response: httpx2.Response, heard: bytearray, note: Callable[[Exception], None]
    ) -> None:
        self._response = response
        self._heard = heard
        self._note = note

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._response.aiter_raw():
                self._heard += chunk
                # A stream can be resumed without end.
                if len(self._heard) > MAX_RESPONSE_BYTES:
                    raise TooLarge(f"the answer is larger than {MAX_RESPONSE_BYTES:,} bytes")
                yield chunk
        except Exception as error:
            self._note(error)
            raise

    async def aclose(self) -> None:
        await self._response.aclose()
