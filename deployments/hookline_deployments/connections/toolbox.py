"""The tools that reach beyond a session: `rest__request`, connections' and operators' own."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import structlog

from hookline.core.actions import (
    ActionFailed,
    Asker,
    Download,
    HookUse,
    OutcomeUnknown,
    Prepared,
    Result,
    ToolSpec,
    ToolUse,
)
from hookline.definitions.governance.tool_names import joined, split
from hookline.services.http.addresses import ALLOW_HOSTS, parse_allowed
from hookline.services.http.redaction import Redactor
from hookline.services.plugin_loading import TOOL_NAME, is_reserved, load_plugins
from hookline.services.secrets import Secrets
from hookline_deployments.config.connections import McpConnection
from hookline_deployments.connections import plugin_calls
from hookline_deployments.connections.background import Background
from hookline_deployments.connections.listing import ListedHook, ListedTool, ToolListing, Unlisted
from hookline_deployments.connections.names import REST
from hookline_deployments.versions.version import Version

if TYPE_CHECKING:
    from hookline_deployments.connections.mcp_tools import McpTools
    from hookline_deployments.connections.network_tools import NetworkTools

log = structlog.get_logger()


class Toolbox:
    def __init__(self, secrets: Secrets) -> None:
        """Raises Invalid for a bad HOOKLINE_ALLOW_HOSTS, or a plugin that cannot be loaded."""
        self._secrets = secrets
        self._allowed = parse_allowed(secrets.variables.get(ALLOW_HOSTS, ""))
        self._plugins = load_plugins()
        self._background = Background()
        self._recent_secrets: defaultdict[str, dict[str, None]] = defaultdict(dict)

    async def describe(
        self, version: Version, names: Iterable[str], connections: Mapping[str, str]
    ) -> list[ToolSpec]:
        """For a model's request. Unknown names are left out, and no server is waited for long.

        `connections` has the connection that the state's grant names for a tool.
        """
        found = [self._describe(version, name, connections.get(name)) for name in names]
        return [spec for spec in await asyncio.gather(*found) if spec]

    async def listing(self, version: Version) -> ToolListing:
        connections = version.config.connections
        servers = [name for name, each in connections.items() if isinstance(each, McpConnection)]
        usable = [name for name in connections if name not in servers]
        tools = [ListedTool(**REST._asdict(), source="http", connections=usable)]
        for name, api in version.apis.items():
            tools += [
                ListedTool(
                    name=joined(name, action),
                    description=operation.description,
                    parameters=operation.schema,
                    source="openapi",
                    connection=name,
                    read_only=not operation.writes,
                    idempotent=operation.writes and bool(connections[name].idempotent),
                )
                for action, operation in api.operations.items()
            ]
        unlisted = []
        lists = await asyncio.gather(*(self._mcp_tools(version, name) for name in servers))
        for name, listed in zip(servers, lists, strict=True):
            unlisted += [Unlisted(connection=name, reason=listed.trouble)] if listed.trouble else []
            repeatable = bool(connections[name].idempotent)
            tools += [
                ListedTool(
                    name=joined(name, action),
                    description=tool.description,
                    parameters=tool.parameters,
                    source="mcp",
                    connection=name,
                    read_only=tool.read_only,
                    idempotent=not tool.read_only and (tool.idempotent or repeatable),
                )
                for action, tool in listed.known.items()
            ]
        tools += [
            ListedTool(
                name=name,
                description=plugin.description,
                parameters=plugin.parameters,
                source="plugin",
                read_only=plugin.declared.read_only,
                idempotent=plugin.declared.idempotent and not plugin.declared.read_only,
            )
            for name, plugin in self._plugins.tools.items()
        ]
        kinds = self._plugins.hooks.items()
        hooks = [ListedHook(name=name, description=kind.description) for name, kind in kinds]
        return ToolListing(tools=tools, hooks=hooks, unlisted=unlisted)

    async def prepare(
        self, version: Version, action: ToolUse | HookUse | Download, asker: Asker
    ) -> Prepared:
        """Raises ActionFailed. What it returns raises that or OutcomeUnknown, and nothing else."""
        redactor = self._redactor(version.environment)
        try:
            prepared = await self._prepare(version, action, asker, redactor)
        except ActionFailed as failure:
            raise ActionFailed(redactor.text(str(failure))) from None
        except Exception as error:
            raise ActionFailed(f"the call could not be prepared: {_surprise(error)}") from None

        async def send(key: str) -> Result:
            try:
                return await prepared.send(key)
            except (ActionFailed, OutcomeUnknown) as failure:
                raise type(failure)(redactor.text(str(failure))) from None
            except Exception as error:
                raise OutcomeUnknown(f"the call broke off: {_surprise(error)}") from None

        return prepared._replace(send=send)

    async def close(self) -> None:
        await self._background.close()

    @cached_property
    def _network_tools(self) -> "NetworkTools":
        # A server whose workflows call nothing never loads an HTTP client.
        from hookline_deployments.connections.network_tools import NetworkTools

        return NetworkTools(self._secrets, self._allowed, self._background, self._redactor)

    def _redactor(self, environment: str) -> Redactor:
        return Redactor(self._recent_secrets[environment])

    async def _prepare(
        self, version: Version, use: ToolUse | HookUse | Download, asker: Asker, redactor: Redactor
    ) -> Prepared:
        if isinstance(use, HookUse):
            if not (kind := self._plugins.hooks.get(use.kind)):
                raise ActionFailed(f"no installed plugin provides the hook kind {use.kind!r}")
            return plugin_calls.prepare_hook(kind, use, asker, self._background, redactor)
        if isinstance(use, ToolUse) and not use.connection and use.tool in self._plugins.tools:
            tool = self._plugins.tools[use.tool]
            return plugin_calls.prepare_tool(tool, use.arguments, asker, self._background, redactor)
        return await self._network_tools.prepare(version, use, redactor)

    async def _describe(self, version: Version, name: str, granted: str | None) -> ToolSpec | None:
        if name == REST.name:
            return REST
        if is_reserved(name) or not TOOL_NAME.fullmatch(name):
            return None
        if not granted and (plugin := self._plugins.tools.get(name)):
            return ToolSpec(name, plugin.description, plugin.parameters)
        connection, action = split(name, granted)
        if (api := version.apis.get(connection)) and (operation := api.operations.get(action)):
            return ToolSpec(name, operation.description, operation.schema)
        if not isinstance(version.config.connections.get(connection), McpConnection):
            return None
        listed = await self._mcp_tools(version, connection)
        if tool := listed.known.get(action):
            return ToolSpec(name, tool.description, tool.parameters)
        if not listed.trouble:
            return None
        unknown = f"A tool of {connection}, whose server has not said what it takes."
        return ToolSpec(name, unknown, {"type": "object", "properties": {}})

    async def _mcp_tools(self, version: Version, connection: str) -> "McpTools":
        listed = self._network_tools.mcp_tools(version, connection)
        await listed.glance()
        return listed


def _surprise(error: Exception) -> str:
    """Its type alone, since its message may quote anything."""
    log.error("a tool call met an unexpected error", error=type(error).__name__)
    return type(error).__name__
