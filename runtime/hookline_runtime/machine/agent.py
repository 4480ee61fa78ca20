"""An agent state: model calls and batches of tool calls, in turn. Each is one step."""

from hookline.core.events import Failure, Noted, Said, ToolAnswered, ToolCall
from hookline.core.snapshots import Status
from hookline.core.values import excerpt
from hookline.definitions.tool_names import RAISE
from hookline_runtime.effects import ModelAnswer, ModelFailed, ModelTimedOut
from hookline_runtime.machine import answers, prompt, transcript
from hookline_runtime.machine.context import Advance, Context, Reset, Wait
from hookline_runtime.machine.tools.calls import Result, call_tool
from hookline_runtime.machine.tools.tool import Caller

MAX_BAD_ANSWERS = 4
MAX_RESULT = 60_000


async def step(context: Context) -> None:
    if context.progress.pending:
        await _answer_calls(context)
    elif _within_budget(context):
        await _ask(context)


def _within_budget(context: Context) -> bool:
    progress, limit = context.progress, context.state.budget.maxTurns
    overall = context.workflow.budget.maxModelCalls
    if progress.bad_answers >= MAX_BAD_ANSWERS:
        context.fail_state(f"the model's last {MAX_BAD_ANSWERS} answers were cut off or malformed")
    elif limit and progress.state_calls >= limit:
        context.fail_state(f"it used its {limit} model calls (budget.maxTurns)")
    elif context.workflow.contract == 2 and progress.model_calls >= overall:
        reason = f"the session used its {overall} model calls (budget.maxModelCalls)"
        if progress.overspent:
            context.reject("state-failed", reason)
        else:
            # The state that handles the error needs calls of its own, but only once.
            progress.model_calls, progress.overspent = 0, True
            context.fail_state(reason)
    else:
        return True
    return False


async def _ask(context: Context) -> None:
    session, progress = context.session, context.progress
    log = await context.effects.read_log()
    try:
        answer = await context.effects.ask_model(prompt.working_request(context, log))
    except ModelFailed as failure:
        if isinstance(failure, ModelTimedOut) or context.state.on_error:
            context.fail_state(str(failure))
        else:
            session.finish(Status.FAILED, Failure("turn-error", str(failure)))
        return
    progress.state_calls += 1
    progress.model_calls += 1
    session.snapshot.usage += answer.usage
    calls, refusals = answers.read_calls(answer, transcript.call_ids(log), session.snapshot.seq + 1)
    if answer.ending == "finished" and not refusals:
        seq = session.record(Said(answer.text, calls, answer.usage))
        if calls:
            progress.pending = seq
        elif progress.failure:
            context.fail_state(progress.failure)
        else:
            context.complete()
    else:
        _refuse(context, answer, calls, refusals)


def _refuse(
    context: Context, answer: ModelAnswer, calls: list[ToolCall], refusals: list[str]
) -> None:
    """Runs nothing of an answer that is not whole, and keeps its text out of the reply."""
    session = context.session
    session.record(Said("", calls, answer.usage))
    for call, refusal in zip(calls, refusals, strict=True):
        session.record(ToolAnswered(call.id, call.name, "failed", f"Error: {refusal}"))
    if answer.ending == "refused":
        context.fail_state("the model, or its provider's content filter, refused to answer")
        return
    context.progress.bad_answers += 1
    if not calls:
        session.record(
            Noted("Your last answer was cut off and was discarded. Give it again, more briefly.")
        )


async def _answer_calls(context: Context) -> None:
    session, progress = context.session, context.progress
    log = await context.effects.read_log()
    said = log[(progress.pending or 0) - 1]
    assert isinstance(said, Said)
    results = []
    for call in said.calls:
        caller = Caller(context, "agent")
        if call.name == RAISE and len(said.calls) > 1:
            result = Result("failed", f"{RAISE} rejected: it must be the only call in its message")
        else:
            result = await call_tool(caller, call.name, call.args)
        results.append(result)
        message = "\n\n".join(caller.messages) or None
        session.record(
            ToolAnswered(call.id, call.name, result.status, _fitted(result.text), message)
        )
    progress.pending = None
    progress.bad_answers = progress.bad_answers + 1 if all(r.malformed for r in results) else 0
    await _leave(context)


def _fitted(text: str) -> str:
    if len(text) <= MAX_RESULT:
        return text
    return (
        f"{excerpt(text, MAX_RESULT)}\n[Cut off: there are {len(text):,} characters. Ask for less.]"
    )


async def _leave(context: Context) -> None:
    exit, progress = context.exit, context.progress
    if isinstance(exit, Failure):
        context.session.finish(Status.FAILED, exit)
    elif isinstance(exit, Reset):
        context.start_over()
        context.move(progress.entry, "reset", exit.reason)
    elif isinstance(exit, Advance):
        told = transcript.advance_had_message(await context.effects.read_log())
        context.move(exit.to, "agent", exit.reason)
        progress.evidence = exit.evidence
        if context.state.type == "human" and progress.heard and not told:
            progress.owes = "handoff"
    elif isinstance(exit, Wait):
        if progress.heard and not transcript.has_spoken(await context.effects.read_log()):
            progress.owes, progress.wait = "handoff", exit
        else:
            context.park(exit)
