"""`approvals` and `tool_approvals` in `hookline.yaml`: the rules that decisions open under."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator

from hookline.core.actions import ToolUse
from hookline.core.decisions import MAX_APPROVERS
from hookline.definitions.governance.grants import CallRule
from hookline.definitions.governance.judge import covers
from hookline.definitions.reading.strict import Duration, NonBlank, Strict, one_or_many, rule
from hookline.definitions.references import Template
from hookline_deployments.routing.expressions import (
    EvaluationError,
    Expression,
    compile_cel,
    seeing,
)

Approvers = Annotated[
    list[Annotated[Template, rule(str.strip, "is blank. Name a person.")]],
    rule(lambda people: 0 < len(people) <= MAX_APPROVERS, f"name 1 to {MAX_APPROVERS} people"),
    one_or_many(str),
]


class Escalate(Strict):
    after: Duration
    """From the decision's opening."""
    to: Approvers
    """They are asked too from then on, and their votes count like the others'."""


class Expire(Strict):
    after: Duration
    """From the decision's opening."""
    to: NonBlank | None = None
    """The target of a transition, never of an `approve` one. By default of the `reject` one."""


class Approval(Strict):
    """A key set to null undoes what `default` says."""

    notify: Annotated[list[str], one_or_many(str)] | None = None
    """The channels that carry the links, or `[]` for the terminal. By default the only channel."""
    quorum: Annotated[int, Field(ge=1, le=MAX_APPROVERS)] | None = None
    """How many different people must approve. By default 1. One refusal ends the vote."""
    sign_in: Literal["required", "none"] | None = None
    """Whether a link works only for its approver, signed in through OIDC. By default `none`."""
    self_approval: Literal["allowed", "refused"] | None = None
    """Whether those who started the session may approve it. By default they may not."""
    link_lifetime: Duration | None = None
    """From when each link is sent. By default `7d`."""
    remind_after: Annotated[list[Duration], one_or_many(Duration)] | None = None
    """One reminder at each of these ages, to those who have not answered."""
    escalate: Escalate | None = None
    """Asks more people when time passes."""
    expire: Expire | None = None
    """Closes the decision when time passes."""

    def over(self, default: "Approval") -> Self:
        inherited = default.model_fields_set - self.model_fields_set
        return self.model_copy(update={key: getattr(default, key) for key in inherited})


def _condition(value: Any) -> Expression:
    with seeing(("args",)):
        return compile_cel(value)


class ToolApproval(CallRule, Approval):
    """Calls that need a person's yes. `*` stands for every tool."""

    when: Annotated[Expression, PlainValidator(_condition, json_schema_input_type=str)] | None = (
        None
    )
    """CEL over `args`. If a field is missing or mistyped, people are asked."""
    workflows: Annotated[list[str], rule(bool, "list one or more"), one_or_many(str)] | None = None
    """By default all. A workflow's sub-workflows are bound as it is."""
    approvers: Approvers | None = None
    """By default the `operators`."""
    title: NonBlank | None = None
    """The heading of the decision's page."""
    instructions: Template | None = None
    """The brief on that page."""

    def applies(self, use: ToolUse, line: list[str], variables: dict[str, Any]) -> bool:
        if self.workflows and not set(self.workflows) & set(line):
            return False
        if not covers(self, use, variables):
            return False
        try:
            return not self.when or self.when.evaluate({"args": use.arguments}) is not False
        except EvaluationError:
            return True
