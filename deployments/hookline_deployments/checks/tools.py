"""Whether something provides each tool, connection and hook kind that the workflows name."""

import posixpath
from collections.abc import Mapping

from hookline.definitions.governance import paths, tool_names
from hookline.definitions.governance.grants import ToolRule
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import KeyPath, Report, did_you_mean, suggest
from hookline.definitions.workflow import Workflow
from hookline.services.plugin_loading import TOOL_NAME, is_reserved, load_plugins
from hookline_deployments.config.config import Config
from hookline_deployments.config.connections import HttpConnection, McpConnection, OpenApiConnection
from hookline_deployments.connections.names import REST
from hookline_deployments.connections.openapi_spec import Api, read_api

_BUILT_IN = sorted(tool_names.BUILT_IN)
_NEVER_GRANTED = (*tool_names.ALWAYS_BLOCKED, tool_names.EVERY_TOOL)


def read_apis(config: Config, folder: Folder, report: Report) -> dict[str, Api]:
    """By connection. One whose file is faulty is left out."""
    apis = {}
    for name, connection in config.connections.items():
        if not isinstance(connection, OpenApiConnection):
            continue
        if (path := paths.composed(posixpath.normpath(connection.spec))) not in folder.files:
            missing = f"this environment has no such file.{did_you_mean(path, folder.files)}"
            report.error(("connections", name, "spec"), missing)
        elif api := read_api(name, connection, folder.files[path], folder.report(path)):
            apis[name] = api
    return apis


def check_provided(
    workflow: Workflow, config: Config, apis: Mapping[str, Api], report: Report
) -> None:
    for at, _, grant in workflow.grants("tools"):
        if grant.connection and grant.connection not in config.connections:
            advice = suggest(grant.connection, config.connections) if config.connections else ""
            missing = f"hookline.yaml has no {grant.connection!r} under `connections`."
            report.blocker((*at, "connection"), f"{missing} {advice or 'Add it.'}")
        elif is_reserved(grant.tool) or grant.tool == tool_names.EVERY_TOOL:
            _check_own(grant, config, at, report)
        else:
            _check_outside(grant, config, apis, at, report)
    for at, _, denial in workflow.denials("tools"):
        if (name := denial.connection) and name not in config.connections:
            advice = did_you_mean(name, config.connections)
            idle = f"there is no connection {name!r}, so this removes nothing.{advice}"
            report.warning((*at, "connection"), idle)


def check_hook_kinds(workflow: Workflow, report: Report) -> None:
    for at, hook in workflow.hooks():
        for kind in hook.host_kinds.keys() & workflow.extensions.hooks:
            if kind not in (known := load_plugins().hooks):
                missing = f"no installed plugin provides this.{did_you_mean(kind, known)}"
                report.blocker((*at, kind), missing)


def _check_own(grant: ToolRule, config: Config, at: KeyPath, report: Report) -> None:
    tool = grant.tool
    if grant.connection and tool not in tool_names.TAKES_URL:
        report.error((*at, "connection"), f"{tool} uses no connection. Remove this key.")
    elif grant.connection and isinstance(config.connections[grant.connection], McpConnection):
        report.error((*at, "connection"), f"{tool} needs a connection with a `base_url`")
    elif tool not in (*_BUILT_IN, *_NEVER_GRANTED) and not tool.startswith(
        tool_names.DELEGATION_PREFIX
    ):
        _warn_unprovided(tool, did_you_mean(tool, _BUILT_IN), at, report)


def _check_outside(
    grant: ToolRule, config: Config, apis: Mapping[str, Api], at: KeyPath, report: Report
) -> None:
    tool, plugins = grant.tool, load_plugins().tools
    name, action = tool_names.split(tool, grant.connection)
    connection = config.connections.get(name)
    if not grant.connection and tool in plugins:
        if connection and not isinstance(connection, HttpConnection):
            report.blocker(
                at, f"a plugin has this tool too. Write `connection: {name}`, or rename."
            )
    elif connection is None:
        guesses = [tool_names.joined(other, action) for other in config.connections if name]
        _warn_unprovided(tool, did_you_mean(tool, [*_BUILT_IN, *plugins, *guesses]), at, report)
    elif isinstance(connection, HttpConnection):
        _warn_unprovided(tool, f" Grant {REST.name} with `connection: {name}`.", at, report)
    elif (api := apis.get(name)) and action in api.unsupported:
        report.error(at, f"{tool} cannot be called: {api.unsupported[action]}")
    elif api and action not in api.operations:
        report.error(at, f"{name} has no operation {action!r}. {suggest(action, api.operations)}")
    elif not TOOL_NAME.fullmatch(tool):
        report.error(
            at, "a tool's name is up to 64 letters, digits, - and _. Write _ for the rest."
        )


def _warn_unprovided(tool: str, advice: str, at: KeyPath, report: Report) -> None:
    report.warning(at, f"no connection provides {tool}, so calls of it will fail.{advice}")
