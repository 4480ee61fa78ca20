"""Whether each entry of `tool_approvals` can match. One that cannot lets calls through unasked."""

from collections.abc import Collection, Mapping

from hookline.definitions.governance import tool_names
from hookline.definitions.governance.judge import second_name
from hookline.definitions.reading.problems import KeyPath, Report, did_you_mean, suggest
from hookline.services.plugin_loading import load_plugins
from hookline_deployments.checks.approvals import Workflows
from hookline_deployments.config.approvals import ToolApproval
from hookline_deployments.config.config import Config
from hookline_deployments.connections.names import METHODS
from hookline_deployments.connections.openapi_spec import Api


def check_tool_approvals(
    config: Config, workflows: Workflows, apis: Mapping[str, Api], report: Report
) -> None:
    for index, entry in enumerate(config.tool_approvals):
        at = ("tool_approvals", index)
        _check_names(entry, config, workflows, at, report)
        if (known := _arguments(entry, apis)) is None:
            continue
        if entry.paths and entry.args is not None:
            report.error((*at, "paths"), "give `paths` or `args`, not both")
        elif entry.paths and not (entry.tool in tool_names.PATH_ARGUMENTS or "file_path" in known):
            report.error((*at, "paths"), f"{entry.tool} takes no file's path. Use `args`.")
        for name, globs in (entry.args or {}).items():
            if fault := _guard_fault(entry, name, globs, known):
                report.error((*at, "args", name), fault)


def _check_names(
    entry: ToolApproval, config: Config, workflows: Workflows, at: KeyPath, report: Report
) -> None:
    for index, slug in enumerate(entry.workflows or ()):
        if slug not in workflows:
            unknown = f"there is no workflow {slug!r}. {suggest(slug, workflows)}"
            report.error((*at, "workflows", index), unknown)
    if (name := entry.connection) and name not in config.connections:
        unknown = f"there is no connection {name!r}. {suggest(name, config.connections)}"
        if not report.doubts(("connections",)):
            report.error((*at, "connection"), unknown)
    if entry.expire and entry.expire.to not in (None, "deny"):
        report.error((*at, "expire", "to"), "a call that nobody answers is denied. Remove this.")
    if entry.tool in tool_names.ALL_CONTROLS:
        report.error((*at, "tool"), "a control cannot wait for a yes. Use a human state.")
    grants = [grant for each in workflows.values() if each for grant in each.tool_grants]
    names = {grant.tool for grant in grants} | {second_name(g.tool, g.connection) for g in grants}
    names |= {*tool_names.BUILT_IN, tool_names.EVERY_TOOL}
    if entry.tool not in names and all(workflows.values()):
        advice = did_you_mean(entry.tool, sorted(names))
        report.error((*at, "tool"), f"no workflow is granted this tool.{advice}")


def _arguments(entry: ToolApproval, apis: Mapping[str, Api]) -> Collection[str] | None:
    """None where only a call can tell, as of an MCP server's tool."""
    if entry.tool in tool_names.BUILT_IN - tool_names.ALL_CONTROLS:
        return tool_names.arguments_of(entry.tool)
    connection, action = tool_names.split(entry.tool, entry.connection)
    if connection in apis and (operation := apis[connection].operations.get(action)):
        return list(operation.schema["properties"])
    if not entry.connection and (plugin := load_plugins().tools.get(entry.tool)):
        return list(plugin.parameters["properties"])
    return None


def _guard_fault(
    entry: ToolApproval, name: str, globs: list[str], known: Collection[str]
) -> str | None:
    if tool_names.canonical(entry.tool, name) not in known and name.partition(".")[0] not in known:
        return f"{entry.tool} has no such argument. {suggest(name, known)}"
    for glob in globs if entry.tool in tool_names.TAKES_URL else ():
        if name == "method" and glob.isalpha() and glob not in (*METHODS, *map(str.lower, METHODS)):
            return f"no call has this method. {suggest(glob, METHODS)}"
        if name == "url" and entry.connection and "://" in glob:
            return "through a connection, `url` is a path such as /refunds"
    return None
