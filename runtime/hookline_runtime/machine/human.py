"""A human state: it opens a decision, and moves as people answer."""

from hookline.core.actions import ActionFailed
from hookline.core.decisions import Choice, Evidence, Question
from hookline.core.inbox import Answer
from hookline.definitions.governance import paths
from hookline.definitions.references import (
    Unresolved,
    named_variables,
)
from hookline_runtime.machine import asking
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools.workspace import kept_file


async def ask(context: Context) -> None:
    session = context.session
    if not context.begin_park():
        return
    try:
        question = await _question(context)
    except Unresolved as error:
        context.fail_state(str(error))
        return
    session.ask(question)


def decide(context: Context, answer: Answer) -> None:
    session = context.session
    result: dict[str, object] = {"choice": answer.choice, "votes": session.take_answer(answer)}
    result |= {"expired": True} if answer.expired else {}
    session.set_variables({"last_decision": result}, {"last_decision": "host"})
    _settle_what_was_shown(context, answer)
    if answer.expired:
        context.move(answer.choice, "expiry", "nobody decided in time")
    else:
        context.move(answer.choice, "human", answer.comments)


def _settle_what_was_shown(context: Context, answer: Answer) -> None:
    """Or a firing that ends a later wait could swap the amount between the yes and the payment."""
    state = context.state
    refusals = [edge.to for edge in state.transitions if edge.type in ("reject", "refine")]
    if answer.expired or answer.choice in refusals:
        context.note_decision(None)
    else:
        context.note_decision(named_variables(state.instructions or ""))


async def _question(context: Context) -> Question:
    session, state, workflow = context.session, context.state, context.workflow
    policy = context.config.policy_at(f"{session.workflow}/{context.slug}", state)
    approvers, policy = asking.panel(session, state.approvers, policy)
    shown = (
        paths.normalise(path) or path for path in (*state.evidence, *context.progress.evidence)
    )
    return Question(
        kind="review",
        workflow=session.workflow,
        workflow_title=workflow.title,
        version=session.snapshot.version,
        state=context.slug,
        title=state.title or context.slug.replace("-", " ").capitalize(),
        subject=session.title,
        brief=asking.brief_from(session, state.instructions or ""),
        approvers=approvers,
        choices=[
            Choice(edge.to, edge.type, workflow.describe(edge), workflow.states[edge.to].title)
            for edge in state.transitions
        ],
        evidence=[await _evidence(context, path) for path in dict.fromkeys(shown)],
        policy=policy,
    )


async def _evidence(context: Context, path: str) -> Evidence:
    try:
        file = await kept_file(context, path)
    except ActionFailed as failure:
        # To call it missing could mislead the approver.
        raise Unresolved(f"the evidence cannot be read: {failure}") from None
    return Evidence(path, file.digest, file.size) if file else Evidence(path, None)
