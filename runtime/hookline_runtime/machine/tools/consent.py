"""Calls that `tool_approvals` names wait for a person's yes."""

from hookline.core.actions import ToolUse
from hookline.core.decisions import Choice, Consent, Question
from hookline.core.values import to_json
from hookline.definitions.references import Unresolved
from hookline_runtime.machine import asking
from hookline_runtime.machine.context import Context

MAX_ARGUMENTS = 100_000

_CHOICES = [
    Choice("allow", "approve", "Make this call, with exactly these arguments.", label="Allow"),
    Choice("deny", "reject", "Do not make it. The workflow is told your comment.", label="Deny"),
]


async def why_withheld(context: Context, use: ToolUse, shown: ToolUse) -> str | None:
    """None when the call needs no yes, or has every one that it needs. `shown` is it as sent."""
    session, lineage = context.session, context.session.snapshot.lineage
    line = [*(above.workflow for above in (lineage.ancestors if lineage else ())), session.workflow]
    try:
        needed = context.config.consents_for(use, line, session.variables())
        questions = [_question(context, consent, shown) for consent in needed]
    except Unresolved as error:
        return f"it needs a person's yes, which cannot be asked for: {error}"
    for question in questions:
        if refusal := await context.effects.seek_consent(question):
            return refusal
    return None


def _question(context: Context, consent: Consent, use: ToolUse) -> Question:
    session = context.session
    if len(to_json(use.arguments)) > MAX_ARGUMENTS:
        raise Unresolved(f"nobody can check arguments of more than {MAX_ARGUMENTS:,} characters")
    approvers, policy = asking.panel(session, consent.approvers, consent.policy)
    return Question(
        kind="tool",
        workflow=session.workflow,
        workflow_title=context.workflow.title,
        version=session.snapshot.version,
        state=context.slug,
        title=consent.title,
        subject=session.title,
        brief=asking.brief_from(session, consent.instructions),
        approvers=approvers,
        choices=_CHOICES,
        policy=policy,
        call=use,
    )
