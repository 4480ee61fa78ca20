"""An MCP connection's tools: their list, which is kept briefly, and calls of them."""

import asyncio
import importlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from hookline.core import clock
from hookline.core.actions import ActionFailed, Prepared, Result
from hookline.core.texts import clean_text, excerpt
from hookline.core.values import clean, to_json
from hookline.definitions.reading.problems import suggest
from hookline.services.http.redaction import Redactor
from hookline_deployments.connections.live import LiveConnection
from hookline_deployments.connections.names import action_name

if TYPE_CHECKING:
    from mcp_types import CallToolResult, Tool

FRESH_SECONDS = 30
PATIENCE_SECONDS = 3
"""How long a description waits for a server."""
RETRY_SECONDS = 5


class McpTool(NamedTuple):
    listed: "Tool"
    description: str
    parameters: dict[str, Any]
    read_only: bool
    idempotent: bool


class McpTools:
    def __init__(self, live: LiveConnection, redactor: Callable[[], Redactor]) -> None:
        self._live = live
        self._redactor = redactor
        self._wire: Any = None
        self._listing: asyncio.Task[None] | None = None
        self._asked_at = self._answered_at = 0.0
        self.known: dict[str, McpTool] = {}
        """As last listed, by what follows the connection's prefix in a tool's name."""
        self.trouble: str | None = None
        """Why `known` may be out of date."""

    async def glance(self) -> None:
        """Brings `known` up to date if that is quick. The listing goes on in any case."""
        listing = await self._list(RETRY_SECONDS)
        patience = self._asked_at + PATIENCE_SECONDS - time.monotonic()
        # A server that is known to be in trouble is not waited for again.
        if not listing.done() and not self.trouble:
            await asyncio.wait([listing], timeout=max(patience, 0))
        if not listing.done() and not self.trouble:
            self.trouble = f"the MCP server of {self._live.name} is slow to list its tools"

    async def prepare(self, name: str, action: str, arguments: dict[str, Any]) -> Prepared:
        # Never on an old list: a tool that only read then may write now.
        await asyncio.shield(await self._list(0))
        if self.trouble:
            raise ActionFailed(self.trouble)
        if not (tool := self.known.get(action)):
            advice = suggest(action, self.known)
            raise ActionFailed(f"the connection {self._live.name} has no tool {action!r}. {advice}")

        async def send(key: str) -> Result:
            redactor = self._redactor()
            result = await self._wire.call_tool(
                self._live, redactor, tool.listed, arguments, None if tool.read_only else key
            )
            text = await asyncio.to_thread(_text, result, redactor)
            if result.is_error:
                raise ActionFailed(excerpt(text, 10_000) or f"{name} failed")
            return Result(text)

        shown = clean_text(f"{tool.listed.name} at {self._live.url}\n\n{to_json(arguments)}")
        # A connection's duration is the operator's word on how long a repeat is safe.
        repeatable_for = self._live.connection.idempotent or clock.LONGEST * tool.idempotent
        writes = not tool.read_only
        return Prepared(send, self._redactor().text(shown), writes, repeatable_for * writes)

    async def _list(self, after_failure: float) -> asyncio.Task[None]:
        """The listing that is fresh or under way. Every caller shares it."""
        if not self._wire:
            self._wire = await asyncio.to_thread(importlib.import_module, f"{__package__}.mcp_wire")
        lasts = after_failure if self.trouble else FRESH_SECONDS
        stale = time.monotonic() >= self._answered_at + lasts
        if not self._listing or (self._listing.done() and stale):
            self._asked_at = time.monotonic()
            self._listing = self._live.background.start(self._refresh())
        return self._listing

    async def _refresh(self) -> None:
        redactor = self._redactor()
        try:
            listed = await self._wire.list_tools(self._live, redactor)
            self.known, self.trouble = self._by_action(listed, redactor), None
        except ActionFailed as failure:
            self.trouble = redactor.text(str(failure))
        except Exception:
            self.trouble = f"the MCP server of {self._live.name} lists tools that cannot be read"
        self._answered_at = time.monotonic()

    def _by_action(self, listed: "list[Tool]", redactor: Redactor) -> dict[str, McpTool]:
        found: dict[str, McpTool] = {}
        # Of `a.b` and `a_b`, the one that needs no change keeps its name, in whatever order.
        for tool in sorted(listed, key=lambda tool: (self._action(tool) != tool.name, tool.name)):
            hints = tool.annotations
            described = McpTool(
                tool,
                excerpt(redactor.text(tool.description or tool.title or tool.name), 4000),
                {"properties": {}} | redactor.value(clean(tool.input_schema)) | {"type": "object"},
                read_only=bool(hints and hints.read_only_hint),
                idempotent=bool(hints and hints.idempotent_hint),
            )
            if redactor.text(tool.name) == tool.name:
                found.setdefault(self._action(tool), described)
        return found

    def _action(self, tool: "Tool") -> str:
        return action_name(self._live.name, clean_text(tool.name))


def _text(result: "CallToolResult", redactor: Redactor) -> str:
    parts = []
    for block in result.content:
        text = getattr(getattr(block, "resource", block), "text", None)
        if text is None and block.type == "resource_link":
            text = str(block.uri)
        parts.append(f"[{block.type} content is left out]" if text is None else text)
    if not parts and result.structured_content is not None:
        parts.append(to_json(result.structured_content))
    return redactor.text("\n".join(parts))
