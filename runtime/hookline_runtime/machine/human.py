"""A human state: it opens a decision, and moves as people answer."""

from hookline.core.actions import ActionFailed
from hookline.core.decisions import MAX_BRIEF, Choice, Evidence, Question
from hookline.core.inbox import Answer
from hookline.core.values import excerpt, to_json
from hookline.definitions import paths
from hookline.definitions.references import (
    Unresolved,
    look_up,
    named_variables,
    sole_reference,
    substitute,
)
from hookline.definitions.signatures import is_email
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools.workspace import kept_file

MAX_APPROVERS = 50


async def ask(context: Context) -> None:
    session = context.session
    if not context.begin_park():
        return
    try:
        question = await _question(context)
    except Unresolved as error:
        context.fail_state(str(error))
        return
    session.ask(question, context.approvals.channels_for(session.workflow, context.slug))


def decide(context: Context, answer: Answer) -> None:
    session = context.session
    result = {"choice": answer.choice, "votes": session.take_answer(answer)}
    session.set_variables({"last_decision": result}, {"last_decision": "host"})
    _settle_what_was_shown(context, answer.choice)
    context.move(answer.choice, "human", answer.votes[-1].comment)


def _settle_what_was_shown(context: Context, choice: str) -> None:
    """Or a firing that ends a later wait could swap the amount between the yes and the payment."""
    state, progress = context.state, context.progress
    if any(edge.to == choice and edge.type in ("reject", "refine") for edge in state.transitions):
        progress.approved = []
    else:
        progress.approved = sorted({*progress.approved, *named_variables(state.instructions or "")})


async def _question(context: Context) -> Question:
    session, state, workflow = context.session, context.state, context.workflow
    variables = session.variables()
    brief = substitute(state.instructions or "", variables).strip()
    if len(brief) > MAX_BRIEF:
        # Cutting it short could hide the very part that matters.
        raise Unresolved(
            f"the brief has more than {MAX_BRIEF:,} characters. Use `evidence` for long text."
        )
    shown = (
        paths.normalise(path) or path for path in (*state.evidence, *context.progress.evidence)
    )
    return Question(
        kind="review",
        workflow=workflow.title or session.workflow,
        version=session.snapshot.version,
        state=context.slug,
        title=state.title or context.slug.replace("-", " ").capitalize(),
        subject=session.title,
        brief=brief,
        approvers=_approvers(context),
        choices=[
            Choice(edge.to, edge.type, workflow.describe(edge), workflow.states[edge.to].title)
            for edge in state.transitions
        ],
        evidence=[await _evidence(context, path) for path in dict.fromkeys(shown)],
    )


async def _evidence(context: Context, path: str) -> Evidence:
    try:
        file = await kept_file(context, path)
    except ActionFailed as failure:
        # To call it missing could mislead the approver.
        raise Unresolved(f"the evidence cannot be read: {failure}") from None
    return Evidence(path, file.digest, file.size) if file else Evidence(path, None)


def _approvers(context: Context) -> list[str]:
    variables = context.session.variables()
    by_mail = context.approvals.channels_for(context.session.workflow, context.slug)
    approvers: dict[str, str] = {}
    for template in context.state.approvers:
        for name in named_variables(template):
            if name in variables and not context.session.is_vouched(name):
                raise Unresolved(
                    f"{name} cannot name an approver: no firing set it and no code state locked it"
                )
        path = sole_reference(template)
        found = look_up(path, variables) if path else substitute(template, variables)
        for approver in found if isinstance(found, list) else [found]:
            if not (
                isinstance(approver, str)
                and 0 < len(approver.strip()) <= 254
                and approver.strip().isprintable()
            ):
                raise Unresolved(
                    f"{excerpt(to_json(approver))} is not an approver's name or address"
                )
            if by_mail and not is_email(approver.strip()):
                raise Unresolved(f"{excerpt(to_json(approver))} is not a mail address")
            approvers.setdefault(approver.strip().casefold(), approver.strip())
    # With nobody named, the decision would be open to whoever gets its link.
    if context.state.approvers and not 0 < len(approvers) <= MAX_APPROVERS:
        raise Unresolved(
            f"there must be 1 to {MAX_APPROVERS} approvers, but there are {len(approvers)}"
        )
    return list(approvers.values())
