"""A code state: one run of its script is one step."""

from typing import Any

from hookline.core.events import Failure, Logged, Said
from hookline.core.scripts import Limits, ToolReply
from hookline.core.snapshots import Status
from hookline.core.values import excerpt
from hookline_runtime.machine.context import Advance, Context, Wait
from hookline_runtime.machine.tools.calls import call_tool, script_name
from hookline_runtime.machine.tools.tool import Caller


async def run(context: Context) -> None:
    session, state, settings = context.session, context.state, context.workflow.settings
    caller = Caller(context, "code")
    failed_calls: list[str] = []

    async def host(name: str, arguments: Any) -> ToolReply:
        result = await call_tool(caller, script_name(name), arguments)
        if result.status != "completed":
            failed_calls.append(f"tools.{excerpt(name)}: {result.text.removeprefix('Error: ')}")
        return ToolReply(result.status == "completed", result.text)

    outcome = await context.effects.run_script(
        context.bundle.scripts[state.script or ""],
        {
            "state": context.slug,
            "trigger": session.snapshot.trigger,
            "variables": session.variables(),
        },
        Limits(
            settings.timeoutMs,
            settings.memoryLimitBytes,
            settings.maxPtcCalls,
            settings.maxResultChars,
        ),
        host,
    )
    if outcome.console:
        session.record(Logged(context.slug, outcome.console))
    # The engine does not tell which rejections nothing handled, so all of them are logged.
    if failed_calls:
        text = excerpt("\n".join(failed_calls), settings.maxResultChars)
        session.record(Logged(context.slug, text))

    exit = context.exit
    failure = outcome.error or context.progress.failure
    if not (failure or exit or state.terminal):
        failure = f"the script ended without advancing to {' or '.join(state.targets)}"
    if failure and not isinstance(exit, Failure):
        context.fail_state(f"{state.script}: {failure}")
        return
    for text in caller.messages:
        session.record(Said(text))
    if isinstance(exit, Failure):
        session.finish(Status.FAILED, exit)
    elif isinstance(exit, Advance):
        context.move(exit.to, "code", exit.reason)
        context.progress.evidence = exit.evidence
    elif isinstance(exit, Wait):
        context.park(exit)
    else:
        context.complete()
