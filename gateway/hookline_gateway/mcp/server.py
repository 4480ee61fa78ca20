"""The tools as a server of the official SDK, for either transport."""

from functools import cache
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from pydantic import ValidationError

from hookline.core.errors import HooklineError
from hookline.core.texts import excerpt
from hookline.core.values import clean, to_json
from hookline_gateway.mcp.tools import TOOLS, Api

_INSTRUCTIONS = (
    "Hookline runs many agents durably from one script, and starts published workflows. Start a "
    "run, tell the user its runId, and follow it with get_run and a waitMs of about 180000."
)


def create_server(api: Api) -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_listed())

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in TOOLS:
            return _refusal(f"there is no tool {excerpt(call.name)!r}")
        try:
            arguments = clean(call.arguments or {})
            result = await TOOLS[call.name].model_validate(arguments).run(api)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10])
            return _refusal(excerpt("; ".join(faults), 1000))
        except HooklineError as error:
            return _refusal(str(error))
        text = types.TextContent(type="text", text=to_json(result))
        return types.CallToolResult(content=[text], structured_content=result)

    return Server(
        "hookline",
        version=_version(),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


@cache
def _version() -> str:
    return version("hookline")


@cache
def _listed() -> list[types.Tool]:
    schemas = {name: tool.model_json_schema() for name, tool in TOOLS.items()}
    return [
        types.Tool(
            name=name,
            description=schema.pop("description"),
            input_schema=schema,
            annotations=types.ToolAnnotations(read_only_hint=TOOLS[name].is_read_only),
        )
        for name, schema in schemas.items()
    ]


def _refusal(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=True)
