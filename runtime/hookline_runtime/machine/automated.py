"""Code and grader states. A run of either is one step, whose calls stay out of the transcript."""

from typing import Literal

from hookline.core.events import Failure, Heard, Said, ToolAnswered
from hookline.core.snapshots import Status
from hookline_runtime.effects import ModelFailed, ModelMessage, ModelRequest
from hookline_runtime.machine import answers, endings, prompt, scripts, window
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.progress import Advance, Wait
from hookline_runtime.machine.tools.built_in import offered
from hookline_runtime.machine.tools.calls import call_tools
from hookline_runtime.machine.tools.tool import Caller

GRADER_CALLS = 25
"""For a grader with no `budget.maxTurns`."""


async def run_code(context: Context) -> None:
    session, state = context.session, context.state
    caller = Caller(context, "code", context.bundle.scripts[state.script or ""])
    input = {"state": context.slug, "trigger": session.snapshot.trigger}
    outcome = await scripts.run(caller, input | {"variables": session.variables()})
    failure = outcome.error or context.progress.failure
    if not (failure or context.exit or state.terminal):
        failure = f"the script ended without advancing to {' or '.join(state.targets)}"
    await _conclude(caller, "code", failure and f"{state.script}: {failure}")


async def run_grader(context: Context) -> None:
    caller = Caller(context, "grader")
    try:
        failure = await _deliberate(caller)
    except ModelFailed as error:
        failure = str(error)
    await _conclude(caller, "grader", failure or context.progress.failure)


async def _deliberate(caller: Caller) -> str | None:
    """Returns why it came to no decision."""
    context, budget = caller.context, caller.context.state.budget
    tools, time_left = await offered(context), budget.timeoutMs
    messages: list[ModelMessage] = [Heard("Look at the session with your tools, and decide.")]
    ids: set[str] = set()
    for number in range(limit := budget.maxTurns or GRADER_CALLS):
        if time_left is not None and time_left <= 0:
            return f"it took more than {budget.timeoutMs} ms (budget.timeoutMs)"
        request = ModelRequest(
            context.workflow.model_of(context.state),
            *prompt.for_grader(context, tools),
            messages,
            tools,
            timeout=time_left,
        )
        answer = await context.effects.ask_model(await window.shortened(context, request))
        time_left = answer.time_left
        calls, refusals = answers.read_calls(answer, ids, number)
        if not calls:
            return f"the grader stopped without advancing to {' or '.join(context.state.targets)}"
        messages.append(Said(answer.text, calls))
        for call, refusal in zip(calls, refusals, strict=False):
            messages.append(ToolAnswered(call.id, call.name, "failed", f"Error: {refusal}"))
        batch = [] if refusals else [(call.name, call.args) for call in calls]
        async for index, result in call_tools(caller, batch):
            call = calls[index]
            text = await window.fitted_result(context, call, result.text)
            messages.append(ToolAnswered(call.id, call.name, result.status, text))
        if context.exit:
            return None
    return f"it used its {limit} model calls (budget.maxTurns)"


async def _conclude(caller: Caller, kind: Literal["code", "grader"], failure: str | None) -> None:
    context, exit = caller.context, caller.context.exit
    if failure and not isinstance(exit, Failure):
        context.fail_state(failure)
        return
    for text in caller.messages:
        context.session.record(Said(text))
    if isinstance(exit, Failure):
        context.session.finish(Status.FAILED, exit)
    elif isinstance(exit, Advance):
        context.move(exit.to, kind, exit.reason)
        context.progress.evidence = exit.evidence
    elif isinstance(exit, Wait):
        context.park(exit)
    else:
        await endings.complete(context)
