"""A human state: it opens a decision, and moves as people answer."""

from hookline.core.decisions import Choice, Decision, Evidence, Notice, Question
from hookline.core.events import Decided, DecisionOpened
from hookline.core.ids import derived_id
from hookline.core.inbox import Answer
from hookline.core.sessions import HOST_VARIABLES
from hookline.core.snapshots import Park
from hookline.core.values import as_text, excerpt, to_json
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

MAX_APPROVERS = 50
MAX_BRIEF = 20_000
_TERMINAL: list[str | None] = [None]


def ask(context: Context) -> None:
    session = context.session
    try:
        question = _question(context)
    except Unresolved as error:
        context.fail_state(str(error))
        return
    id = derived_id("dec", session.id, session.incarnation, str(session.snapshot.seq))
    session.changes.decisions.append(
        Decision(id, session.id, session.environment, session.now, question)
    )
    channels = [*context.approvals.channels_for(session.workflow, context.slug)] or _TERMINAL
    notices = [Notice(id, person, channel) for person in question.approvers for channel in channels]
    session.changes.notices += notices or [Notice(id, approver=None, channel=None)]
    session.record(DecisionOpened(id, context.slug, question.approvers))
    session.park(Park(session.now, decision=id))


def decide(context: Context, answer: Answer) -> None:
    session = context.session
    votes = [vote.as_json() for vote in answer.votes]
    session.resume()
    session.record(Decided(answer.decision, answer.choice, votes))
    result = {"choice": answer.choice, "votes": votes}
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


def _question(context: Context) -> Question:
    session, state, workflow = context.session, context.state, context.workflow
    variables, files = session.variables(), session.snapshot.files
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
        subject=excerpt(as_text(variables["title"]), 200) if variables.get("title") else None,
        brief=brief,
        approvers=_approvers(context),
        choices=[
            Choice(edge.to, edge.type, workflow.describe(edge), workflow.states[edge.to].title)
            for edge in state.transitions
        ],
        evidence=[
            Evidence(path, files[path].digest, files[path].size)
            if path in files
            else Evidence(path, None)
            for path in dict.fromkeys(shown)
        ],
    )


def _approvers(context: Context) -> list[str]:
    held, variables = context.session.snapshot.variables, context.session.variables()
    by_mail = context.approvals.channels_for(context.session.workflow, context.slug)
    approvers: dict[str, str] = {}
    for template in context.state.approvers:
        for name in set(named_variables(template)).difference(HOST_VARIABLES):
            if name in held and held[name].locker not in ("host", "code"):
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
