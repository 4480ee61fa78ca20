"""The catalogue of what a workflow can be granted."""

from typing import Any, Literal

from hookline.definitions.governance import tool_names
from hookline_deployments.connections.listing import ListedHook, Unlisted
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Slicing, TheGateway

router = api_router("environments")


class Tool(views.View):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of its arguments, with the options of those that have a fixed set."""
    source: Literal[
        "control", "default", "built_in", "workflow", "http", "openapi", "mcp", "plugin"
    ]
    connection: str | None = None
    connections: list[str] = []
    """Those that a grant of it may name."""
    read_only: bool | None = None
    """This and `idempotent` are null for Hookline's own tools, which are always safe to repeat."""
    idempotent: bool | None = None


class ToolPage(views.Page[Tool]):
    hooks: list[ListedHook]
    """The kinds that plugins provide."""
    unlisted: list[Unlisted]
    """Connections that did not answer. Their tools, if any are shown, are the last known."""


@router.get("/tools")
@needs("viewer")
async def list_tools(part: Slicing, gateway: TheGateway, version: Current) -> ToolPage:
    """Every tool that a workflow can be granted, and the kinds of hook that plugins provide."""
    outside = await gateway.toolbox.listing(version)
    items = [_own(*spec) for spec in gateway.own_tools(version.bundles)]
    items += map(Tool.model_validate, outside.tools)
    return ToolPage(**dict(part.of(items)), hooks=outside.hooks, unlisted=outside.unlisted)


def _own(name: str, description: str, parameters: dict[str, Any]) -> Tool:
    tool = Tool(name=name, description=description, parameters=parameters, source="built_in")
    if name in tool_names.ALL_CONTROLS:
        tool.source = "control"
    elif name in tool_names.DEFAULTS:
        tool.source = "default"
    elif name.startswith(tool_names.DELEGATION_PREFIX):
        tool.source = "workflow"
    return tool
