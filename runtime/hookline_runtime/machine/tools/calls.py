"""The one way to a tool: references are resolved, governance judges, and only then does it run."""

import re
from typing import Any, NamedTuple

from pydantic import ValidationError

from hookline.core.events import CallStatus
from hookline.core.values import excerpt
from hookline.definitions import tool_names
from hookline.definitions.governance import is_offered, judge
from hookline.definitions.references import Unresolved, substitute_within
from hookline_runtime.effects import ToolSpec
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools import controls, files, search, variables
from hookline_runtime.machine.tools.tool import Caller, Refusal, Tool, spec_of

TOOLS: dict[str, type[Tool]] = {
    tool.tool_name: tool for module in (controls, variables, files, search) for tool in module.TOOLS
}
_BY_SCRIPT_NAME = {re.sub(r"[-_]([a-z])", lambda m: m[1].upper(), name): name for name in TOOLS}


class Result(NamedTuple):
    status: CallStatus
    text: str
    malformed: bool = False


def script_name(key: str) -> str:
    """Scripts may write `readFile` for `read_file`."""
    return _BY_SCRIPT_NAME.get(key, key)


def offered(context: Context) -> list[ToolSpec]:
    return [
        spec_of(tool)
        for name, tool in TOOLS.items()
        if is_offered(context.workflow, context.slug, name)
    ]


async def call_tool(caller: Caller, name: str, arguments: Any) -> Result:
    context, scope = caller.context, caller.context.scope
    if not isinstance(arguments, dict):
        return _failed(name, "the arguments must be an object", malformed=True)
    # Models write null for an argument that they leave out.
    arguments = {key: value for key, value in arguments.items() if value is not None}
    if caller.kind == "agent":
        try:
            arguments = substitute_within(arguments, scope.variables)
        except Unresolved as error:
            return _failed(name, f"a reference cannot be resolved: {error}")
    if blocked := judge(scope, name, arguments):
        if blocked.fails_state:
            context.progress.failure = blocked.reason
        return Result("rejected", f"{excerpt(name)} blocked: {blocked.reason}")
    if name not in TOOLS:
        return _failed(name, "nothing on this server provides this tool")
    try:
        return Result("completed", await TOOLS[name].model_validate(arguments).run(caller))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10])
        return _failed(
            name, f"invalid arguments. {excerpt('; '.join(faults), 1000)}", malformed=True
        )
    except Refusal as refusal:
        return _failed(name, str(refusal))


def _failed(name: str, why: str, *, malformed: bool = False) -> Result:
    text = f"{name} rejected: {why}" if name in tool_names.ALL_CONTROLS else f"Error: {why}"
    return Result("failed", text, malformed)
