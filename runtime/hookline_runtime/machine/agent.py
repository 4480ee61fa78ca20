"""An agent state: its hooks, model calls and batches of tool calls. Each is one step."""

from hookline.core.events import Failure, Noted, Said, SentBack, ToolAnswered, ToolCall
from hookline.core.sessions import spoken
from hookline.core.snapshots import Status
from hookline.core.texts import excerpt
from hookline.core.values import digest_of
from hookline_runtime.effects import (
    ModelAnswer,
    ModelFailed,
    ModelOverflowed,
    ModelTimedOut,
    ModelUnusable,
    OutOfTime,
)
from hookline_runtime.machine import answers, endings, hooks, prompt, transcript, window
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.progress import Advance, FailedCall, Reset, Wait
from hookline_runtime.machine.tools.built_in import offered
from hookline_runtime.machine.tools.calls import Answer, call_tools
from hookline_runtime.machine.tools.tool import Caller

MAX_BAD_ANSWERS = 4


async def step(context: Context) -> None:
    progress = context.progress
    if progress.owes_before_hooks:
        await _check_entry(context)
    elif progress.pending:
        await _answer_calls(context)
    elif context.session.snapshot.unchecked_answer:
        await _check_answer(context)
    elif _within_budget(context):
        await _ask(context)


async def _check_entry(context: Context) -> None:
    context.progress.owes_before_hooks = False
    if objection := await hooks.check(context, context.slug, "before"):
        if not objection.is_error:
            context.session.record(Said(objection.reason))
        context.fail_state(objection.reason)


async def _check_answer(context: Context) -> None:
    session = context.session
    answer, session.snapshot.unchecked_answer = session.snapshot.unchecked_answer, None
    if (objection := await hooks.check(context, context.slug, "after")) is None:
        if answer and spoken(session.log[answer]):
            session.snapshot.said.append(answer)
        await endings.complete(context)
    elif objection.fails_state:
        context.fail_state(objection.reason)
    else:
        session.record(SentBack(objection.reason))


def _within_budget(context: Context) -> bool:
    progress, limit = context.progress, context.state.budget.maxTurns
    overall = context.workflow.budget.maxModelCalls
    if progress.bad_answers >= MAX_BAD_ANSWERS:
        context.fail_state(f"the model's last {MAX_BAD_ANSWERS} answers were cut off or malformed")
    elif limit and progress.state_calls >= limit:
        key = "max_model_calls" if context.is_agent else "budget.maxTurns"
        context.fail_state(f"it used its {limit} model calls ({key})")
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
    request = prompt.working_request(context, log, await offered(context))
    request = await window.compacted(context, request)
    try:
        answer = await context.effects.ask_model(request)
    except ModelFailed as failure:
        if isinstance(failure, ModelOverflowed) and window.narrow(context, request):
            return
        if isinstance(failure, OutOfTime):
            session.finish(Status.FAILED, Failure("timeout", str(failure)))
        elif isinstance(failure, ModelTimedOut) or context.state.on_error:
            context.fail_state(str(failure))
        else:
            is_unusable = context.is_agent and isinstance(failure, ModelUnusable)
            code = "no-model" if is_unusable else "turn-error"
            session.finish(Status.FAILED, Failure(code, str(failure)))
        return
    progress.state_calls += 1
    progress.model_calls += 1
    calls, refusals = answers.read_calls(answer, transcript.call_ids(log), session.snapshot.seq + 1)
    if answer.ending != "finished" or refusals:
        _refuse(context, answer, calls, refusals)
        return
    if context.is_agent:
        # Its output is its last answer alone.
        session.snapshot.said = []
    seq = session.record(Said(answer.text, calls, answer.usage))
    if calls:
        progress.pending = seq
    elif failure_text := progress.failure or next((c.reason for c in progress.failed_calls), None):
        context.fail_state(failure_text)
    elif context.state.terminal and context.state.after:
        # It joins the reply once the hooks have accepted it.
        session.snapshot.unchecked_answer = seq
        session.snapshot.said = [each for each in session.snapshot.said if each != seq]
    else:
        await endings.complete(context)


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
    said = (await context.effects.read_log())[(progress.pending or 0) - 1]
    assert isinstance(said, Said)
    caller, results = Caller(context, "agent"), []
    async for index, result in call_tools(caller, [(c.name, c.args) for c in said.calls]):
        call, message = said.calls[index], "\n\n".join(caller.messages) or None
        text = await window.fitted_result(context, call, result.text)
        session.record(ToolAnswered(call.id, call.name, result.status, text, message))
        results.append(result)
        caller.messages.clear()
    progress.pending = None
    progress.bad_answers = progress.bad_answers + 1 if all(r.malformed for r in results) else 0
    _account_for_children(context, results)
    await _leave(context)


def _account_for_children(context: Context, results: list[Answer]) -> None:
    """A failed call stands against the state until that workflow succeeds in a later step."""
    standing, new = context.progress.failed_calls, []
    for result, dispatch in ((each, each.dispatch) for each in results if each.dispatch):
        call = FailedCall(dispatch.workflow, digest_of(dispatch.arguments), "")
        if result.status != "completed":
            call.reason = excerpt(result.text.removeprefix("Error: "), 1000)
            new.append(call)
        elif alike := [each for each in standing if each.workflow == call.workflow]:
            standing.remove(next((e for e in alike if e.arguments == call.arguments), alike[0]))
    context.progress.failed_calls = [] if context.exit else standing + new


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
        progress.evidence, progress.owes_before_hooks = exit.evidence, False
        if context.state.type == "human" and progress.heard and not told:
            progress.owes = "handoff"
    elif isinstance(exit, Wait):
        if progress.heard and not transcript.has_spoken(await context.effects.read_log()):
            progress.owes, progress.wait = "handoff", exit
        else:
            context.park(exit)
