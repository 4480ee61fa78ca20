"""By what a step that is run again knows each of its effects.

A step may be run again by a later release, so these cover what an effect does, and none of
Hookline's own wording or bookkeeping. An action's also goes into its idempotency key.
"""

from hookline.core.actions import Action
from hookline.core.decisions import Question
from hookline.core.values import digest_of
from hookline_runtime.effects import Delegation


def of_action(action: Action) -> str:
    return digest_of(action)


def of_consent(question: Question) -> str:
    """So a yes covers one call, with one set of arguments."""
    return digest_of([question.call, question.approvers])


def of_child(child: Delegation) -> str:
    return digest_of([child.workflow, child.step, child.variables, child.files])
