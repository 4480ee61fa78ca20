"""`approvals` and `tool_approvals` in `hookline.yaml`: the rules that decisions open under."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator

from hookline.core.actions import ToolUse
from hookline.core.decisions import MAX_APPROVERS
from hookline.definitions.governance import covers
from hookline.definitions.grants import ToolRule
from hookline.definitions.references import Template
from hookline.definitions.strict import Duration, NonBlank, Strict, one_or_many, rule
from hookline_deployments.expressions import EvaluationError, Expression, compile_cel, seeing

Approvers = Annotated[
    list[Annotated[Template, rule(str.strip, "is blank. Name a person.")]],
    rule(lambda people: 0 < len(people) <= MAX_APPROVERS, f"name 1 to {MAX_APPROVERS} people"),
    one_or_many(str),
]


class Escalate(Strict):
    after: Duration
    to: Approvers
    """They are asked too from then on, and their votes count like the others'."""


class Expire(Strict):
    after: Duration
    to: NonBlank | None = None
    """The target of a transition. By default that of the one of type `reject`."""


class Approval(Strict):
    """A key set to null undoes what `default` says."""

    notify: list[str] | None = None
    """The channels that carry the links. With an empty list they go to the terminal."""
    quorum: Annotated[int, Field(ge=1, le=MAX_APPROVERS)] | None = None
    """How many people must approve. One refusal is always enough."""
    sign_in: Literal["required", "none"] | None = None
    """Whether a link works only for its approver, signed in through OIDC."""
    self_approval: Literal["allowed", "refused"] | None = None
    """Whether those who started the session may approve it. By default they may not."""
    link_lifetime: Duration | None = None
    """7d by default."""
    remind_after: Annotated[list[Duration], one_or_many(Duration)] | None = None
    """One reminder at each of these ages, to those who have not answered."""
    escalate: Escalate | None = None
    expire: Expire | None = None

    def over(self, default: "Approval") -> Self:
        inherited = default.model_fields_set - self.model_fields_set
        return self.model_copy(update={key: getattr(default, key) for key in inherited})


def _condition(value: Any) -> Expression:
    with seeing(("args",)):
        return compile_cel(value)


class ToolApproval(ToolRule, Approval):
    """Calls that need a person's yes. `*` stands for every tool."""

    when: Annotated[Expression, PlainValidator(_condition, json_schema_input_type=str)] | None = (
        None
    )
    """CEL over `args`. Only a clear false spares a call the question."""
    workflows: Annotated[list[str], rule(bool, "list one or more"), one_or_many(str)] | None = None
    """By default all. A workflow's sub-workflows are bound as it is."""
    approvers: Approvers | None = None
    """By default the `operators`."""
    title: NonBlank | None = None
    instructions: Template | None = None

    def applies(self, use: ToolUse, line: list[str], variables: dict[str, Any]) -> bool:
        if self.workflows and not set(self.workflows) & set(line):
            return False
        if not covers(self, use, variables):
            return False
        try:
            return not self.when or self.when.evaluate({"args": use.arguments}) is not False
        except EvaluationError:
            return True
