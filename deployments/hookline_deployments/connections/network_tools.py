"""All that tools reach over the network. The toolbox imports this when it is first needed."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial

from hookline.core.actions import ActionFailed, Download, Prepared, ToolUse
from hookline.definitions.governance.tool_names import REST, split
from hookline.definitions.reading.problems import suggest
from hookline.services.http import urls
from hookline.services.http.addresses import Allowed
from hookline.services.http.redaction import Redactor
from hookline.services.http.transport import Network
from hookline.services.secrets import Secrets
from hookline_deployments.config.connections import McpConnection
from hookline_deployments.connections.background import Background
from hookline_deployments.connections.http_calls import Passage, prepare_download
from hookline_deployments.connections.live import LiveConnection
from hookline_deployments.connections.mcp_tools import McpTools
from hookline_deployments.connections.openapi_calls import prepare_operation
from hookline_deployments.connections.rest import prepare_rest
from hookline_deployments.versions.version import Version

KEPT_CONNECTIONS = 1000


class NetworkTools:
    def __init__(
        self,
        secrets: Secrets,
        allowed: Sequence[Allowed],
        background: Background,
        redactor: Callable[[str], Redactor],
    ) -> None:
        self._secrets = secrets
        self._network = Network(allowed)
        self._background = background
        self._redactor = redactor
        self._live: OrderedDict[tuple[str, str, str], tuple[LiveConnection, McpTools]] = (
            OrderedDict()
        )

    def mcp_tools(self, version: Version, name: str) -> McpTools:
        return self._in_use(version, name)[1]

    async def prepare(
        self, version: Version, use: ToolUse | Download, redactor: Redactor
    ) -> Prepared:
        if isinstance(use, Download):
            passage = self._passage(version, use.connection, redactor)
            return prepare_download(passage, urls.resolve(use.url, passage.base_url), use.limit)
        if use.tool == REST:
            return prepare_rest(self._passage(version, use.connection, redactor), use.arguments)
        name, action = split(use.tool, use.connection)
        if isinstance(version.config.connections.get(name), McpConnection):
            return await self.mcp_tools(version, name).prepare(use.tool, action, use.arguments)
        if name not in version.apis or action not in version.apis[name].operations:
            raise ActionFailed(f"no connection provides {use.tool}")
        operation = version.apis[name].operations[action]
        return prepare_operation(self._passage(version, name, redactor), operation, use.arguments)

    def _passage(self, version: Version, name: str | None, redactor: Redactor) -> Passage:
        if name is None:
            return Passage(self._network, None, redactor)
        known = version.config.connections
        if name not in known:
            raise ActionFailed(f"there is no connection {name!r}. {suggest(name, known)}")
        if isinstance(known[name], McpConnection):
            raise ActionFailed(f"{name} is an MCP connection. Call its tools by their names.")
        return Passage(self._network, self._in_use(version, name)[0], redactor)

    def _in_use(self, version: Version, name: str) -> tuple[LiveConnection, McpTools]:
        """Versions that declare a connection alike share its token and its list of tools."""
        environment, connection = version.environment, version.config.connections[name]
        if (key := (environment, name, repr(connection))) not in self._live:
            live = LiveConnection(
                environment, name, connection, self._secrets, self._network, self._background
            )
            self._live[key] = live, McpTools(live, partial(self._redactor, environment))
            if len(self._live) > KEPT_CONNECTIONS:
                self._live.popitem(last=False)
        self._live.move_to_end(key)
        return self._live[key]
