"""Running JavaScript for a code state, a hook or an agent, with its calls under governance."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from hookline.core.events import Logged
from hookline.core.scripts import Script, ScriptOutcome, ToolReply
from hookline.core.texts import excerpt
from hookline.definitions.governance.tool_names import BUILT_IN, DELEGATION_PREFIX
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools.calls import call_tools
from hookline_runtime.machine.tools.tool import Caller

_TOOL_CALLS = "$toolCalls"
_UNANSWERED = ToolReply(False, "")


async def run(
    caller: Caller,
    input: dict[str, Any],
    *,
    earlier: Sequence[bytes] = (),
    tool_calls: Callable[[Any], ToolReply] | None = None,
) -> ScriptOutcome:
    """`tool_calls` answers a hook's function of that name."""
    context = caller.context
    failed_calls: list[str] = []

    async def host(batch: list[tuple[str, Any]]) -> list[ToolReply]:
        replies, places, calls = [_UNANSWERED] * len(batch), [], []
        for index, (key, arguments) in enumerate(batch):
            if tool_calls and key == _TOOL_CALLS:
                replies[index] = tool_calls(arguments)
            else:
                places.append(index)
                calls.append((_tool_name(context, key), arguments))
        async for number, answer in call_tools(caller, calls):
            index = places[number]
            replies[index] = ToolReply(answer.status == "completed", answer.text)
            if answer.status != "completed":
                why = answer.text.removeprefix("Error: ")
                failed_calls.append(f"tools.{excerpt(batch[index][0])}: {why}")
        return replies

    assert caller.kind in ("code", "hook", "eval")
    limits = context.workflow.settings.limits
    contract = str(context.workflow.contract)
    script = Script(caller.kind, caller.source, input, limits, contract, earlier)
    outcome = await context.effects.run_script(script, host)
    # The engine does not tell which rejections nothing handled, so all of them are logged.
    for text in (outcome.console, "\n".join(failed_calls)):
        if text and caller.kind != "eval":
            context.session.record(Logged(context.slug, excerpt(text, limits.output)))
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
