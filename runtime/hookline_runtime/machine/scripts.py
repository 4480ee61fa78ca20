"""Running JavaScript for a code state, a hook or an agent, with its calls under governance."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from hookline.core.events import Logged
from hookline.core.scripts import Limits, Outcome, Script, ToolReply
from hookline.core.values import excerpt
from hookline.definitions.tool_names import BUILT_IN, DELEGATION_PREFIX
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools.calls import call_tools
from hookline_runtime.machine.tools.tool import Caller

_TOOL_CALLS = "$toolCalls"


async def run(
    caller: Caller,
    input: dict[str, Any],
    *,
    earlier: Sequence[bytes] = (),
    tool_calls: Callable[[Any], ToolReply] | None = None,
) -> Outcome:
    """`tool_calls` answers a hook's function of that name."""
    context, settings = caller.context, caller.context.workflow.settings
    failed_calls: list[str] = []

    async def host(batch: list[tuple[str, Any]]) -> list[ToolReply]:
        replies = {
            index: tool_calls(arguments)
            for index, (key, arguments) in enumerate(batch)
            if tool_calls and key == _TOOL_CALLS
        }
        places = [index for index in range(len(batch)) if index not in replies]
        calls = [(_tool_name(context, batch[index][0]), batch[index][1]) for index in places]
        async for number, answer in call_tools(caller, calls):
            index = places[number]
            replies[index] = ToolReply(answer.status == "completed", answer.text)
            if answer.status != "completed":
                why = answer.text.removeprefix("Error: ")
                failed_calls.append(f"tools.{excerpt(batch[index][0])}: {why}")
        return [replies[index] for index in range(len(batch))]

    assert caller.kind in ("code", "hook", "eval")
    limits = Limits(
        settings.timeoutMs, settings.memoryLimitBytes, settings.maxPtcCalls, settings.maxResultChars
    )
    contract = str(context.workflow.contract)
    script = Script(caller.kind, caller.source, input, limits, contract, earlier)
    outcome = await context.effects.run_script(script, host)
    # The engine does not tell which rejections nothing handled, so all of them are logged.
    for text in (outcome.console, excerpt("\n".join(failed_calls), limits.output)):
        if text and caller.kind != "eval":
            context.session.record(Logged(context.slug, text))
    return outcome


def _tool_name(context: Context, key: str) -> str:
    """Scripts may write `readFile` for `read_file`."""
    if key in BUILT_IN:
        return key
    granted = [entry.tool for entry in context.workflow.tool_grants]
    known = [*BUILT_IN, *granted, *(DELEGATION_PREFIX + slug for slug in context.bundles)]
    return key if key in known else next((name for name in known if _camel(name) == key), key)


@lru_cache(4096)
def _camel(name: str) -> str:
    return re.sub(r"[-_]([a-z])", lambda match: match[1].upper(), name)
