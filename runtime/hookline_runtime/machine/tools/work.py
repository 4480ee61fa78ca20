"""What several file tools do alike: judging paths that they find, and long computations."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from hookline.definitions.governance.judge import judge
from hookline_runtime.machine.tools.tool import Caller, Refusal, Tool

Value = TypeVar("Value")


async def computed(work: Callable[[], Value], *, is_long: bool = True) -> Value:
    """`work` only computes, so a thread changes nothing but that other sessions go on meanwhile."""
    return await asyncio.to_thread(work) if is_long else work()


async def judge_each(
    caller: Caller, tool: Tool, variants: list[tuple[str, dict[str, Any]]]
) -> None:
    """Judges the call again for each set of arguments, which comes with what a refusal calls it."""
    scope, given = caller.scope, tool.model_dump(exclude_unset=True, exclude_none=True)
    verdicts = ((what, judge(scope, tool.tool_name, given | changed)) for what, changed in variants)
    refusals = ((what, blocked) for what, blocked in verdicts if blocked)
    if first := await computed(lambda: next(refusals, None), is_long=len(variants) > 20):
        what, blocked = first
        if blocked.fails_state:
            caller.context.progress.failure = blocked.reason
        raise Refusal(f"{what} is blocked: {blocked.reason}")
