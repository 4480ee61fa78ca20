"""Hookline's own tools, and the list that a model is offered."""

from collections.abc import Mapping

from hookline.core.actions import ToolSpec
from hookline.definitions.bundles import Bundle
from hookline.definitions.governance.judge import grants, is_offered
from hookline.definitions.governance.scopes import Scope
from hookline.definitions.governance.tool_names import DELEGATION_PREFIX, SEND, TAKES_URL
from hookline.definitions.workflow import MANUAL
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools import (  # noqa: F401
    archives,
    controls,
    delegation,
    evaluation,
    files,
    memory,
    messages,
    search,
    sessions,
    transfers,
    variables,
)
from hookline_runtime.machine.tools.tool import TOOLS, spec_of


def own_tools(bundles: Mapping[str, Bundle]) -> list[ToolSpec]:
    """With one for each workflow that can be called."""
    callable = (bundle for bundle in bundles.values() if MANUAL in bundle.workflow.starts)
    return [*map(spec_of, TOOLS.values()), *map(delegation.spec_for, callable)]


async def offered(context: Context) -> list[ToolSpec]:
    scope = context.scope()
    known = dict.fromkeys([*TOOLS, *(entry.tool for entry in context.workflow.tool_grants)])
    names = [name for name in known if is_offered(scope, name)]
    specs = [spec_of(TOOLS[name]) for name in names if name in TOOLS]
    specs += (
        delegation.spec_for(context.bundles[name.removeprefix(DELEGATION_PREFIX)])
        for name in names
        if name.startswith(DELEGATION_PREFIX)
    )
    if others := [n for n in names if n not in TOOLS and not n.startswith(DELEGATION_PREFIX)]:
        specs += await context.effects.describe_tools(
            {name: grants(scope.workflow, scope.slug, name)[1][0].connection for name in others}
        )
    specs = [_with_channels(context, spec) if spec.name == SEND else spec for spec in specs]
    return [_with_connections(scope, spec) if spec.name in TAKES_URL else spec for spec in specs]


def _with_channels(context: Context, spec: ToolSpec) -> ToolSpec:
    channel = {"type": "string", "enum": list(context.config.channels)}
    properties = spec.parameters["properties"] | ({"channel": channel} if channel["enum"] else {})
    return spec._replace(parameters=spec.parameters | {"properties": properties})


def _with_connections(scope: Scope, spec: ToolSpec) -> ToolSpec:
    """A model learns only of those that its state is granted."""
    entries = grants(scope.workflow, scope.slug, spec.name)[1]
    properties = {k: v for k, v in spec.parameters["properties"].items() if k != "connection"}
    description = spec.description
    if named := sorted({entry.connection for entry in entries if entry.connection}):
        properties["connection"] = {"type": "string", "enum": named}
        description += (
            f" Through the connection {' or '.join(named)}, `url` is a path such as /a/b."
        )
    return ToolSpec(spec.name, description, spec.parameters | {"properties": properties})
