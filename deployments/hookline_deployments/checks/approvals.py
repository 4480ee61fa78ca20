"""Whether each decision that an environment can open has rules that can be kept."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hookline.core.decisions import Policy, distinct
from hookline.definitions.governance import tool_names
from hookline.definitions.governance.judge import second_name
from hookline.definitions.reading.problems import KeyPath, Report, did_you_mean, suggest
from hookline.definitions.references import named_variables
from hookline.definitions.signatures import is_email
from hookline.definitions.workflow import State, Workflow
from hookline_deployments.config.approvals import Approval, ToolApproval
from hookline_deployments.config.config import Config
from hookline_deployments.connections.names import METHODS, REST, split
from hookline_deployments.connections.openapi_spec import Api

Workflows = Mapping[str, Workflow | None]


class Case(NamedTuple):
    """One kind of decision that can open."""

    name: str
    at: KeyPath
    own: Approval
    """The keys written for it, as against those that it has from `default`."""
    policy: Policy
    approvers: list[str]
    state: State | None = None

    def place(self, key: str) -> KeyPath:
        return (*(self.at if key in self.own.model_fields_set else ("approvals", "default")), key)


def cases(config: Config, workflows: Workflows) -> Iterator[Case]:
    for slug, workflow in workflows.items():
        for name, state in workflow.states.items() if workflow else ():
            if state.type == "human":
                key = f"{slug}/{name}"
                own, policy = config.approvals.get(key, Approval()), config.policy_at(key, state)
                yield Case(key, ("approvals", key), own, policy, state.approvers, state)
    for index, entry in enumerate(config.tool_approvals):
        at, approvers = ("tool_approvals", index), entry.approvers or config.operators
        yield Case(f"calls of {entry.tool}", at, entry, config.policy_of(entry), approvers)
    if config.operators:
        yield Case("the operators", (), Approval(), config.operators_policy(), config.operators)


def check_approvals(config: Config, workflows: Workflows, report: Report) -> None:
    found = list(cases(config, workflows))
    known = ["default", *(case.name for case in found if case.state)]
    for name, approval in config.approvals.items():
        if name not in known and workflows.get(name.partition("/")[0], True) is not None:
            report.error(
                ("approvals", name), f"there is no such human state. {suggest(name, known)}"
            )
        _check_channels(approval, config, ("approvals", name), report)
    for index, entry in enumerate(config.tool_approvals):
        _check_channels(entry, config, ("tool_approvals", index), report)
        _check_tool(entry, config, workflows, ("tool_approvals", index), report)
        if not (entry.approvers or config.operators or report.doubts(("operators",))):
            anyone = "with no `approvers` or `operators`, whoever has the link may decide"
            report.warning(("tool_approvals", index), anyone)
    for case in found:
        _check_people(case, config, report)
        _check_times(case, report)
        if case.state:
            _check_transitions(case, case.state, report)
    for chat in ("slack", "telegram"):
        owners: dict[str, str] = {}
        for name, person in config.people.items():
            if (id := getattr(person, chat)) and owners.setdefault(id, name) != name:
                report.error(("people", name, chat), f"{owners[id]} has this id too")


def _check_channels(approval: Approval, config: Config, at: KeyPath, report: Report) -> None:
    for index, channel in enumerate(approval.notify or ()):
        if channel not in config.channels and not report.doubts(("channels", channel)):
            unknown = f"there is no channel {channel!r}. {suggest(channel, config.channels)}"
            report.error((*at, "notify", index), unknown)


def _check_tool(
    entry: ToolApproval, config: Config, workflows: Workflows, at: KeyPath, report: Report
) -> None:
    """These are errors, since a misspelt entry would let calls through unasked."""
    for index, slug in enumerate(entry.workflows or ()):
        if slug not in workflows:
            unknown = f"there is no workflow {slug!r}. {suggest(slug, workflows)}"
            report.error((*at, "workflows", index), unknown)
    if (name := entry.connection) and name not in config.connections:
        unknown = f"there is no connection {name!r}. {suggest(name, config.connections)}"
        if not report.doubts(("connections",)):
            report.error((*at, "connection"), unknown)
    if entry.expire and entry.expire.to not in (None, "deny"):
        report.error((*at, "expire", "to"), "a call that nobody answers is denied. Remove this.")
    if entry.tool in tool_names.ALL_CONTROLS:
        report.error((*at, "tool"), "a control cannot wait for a yes. Use a human state.")
    grants = [grant for each in workflows.values() if each for grant in each.tool_grants]
    names = {grant.tool for grant in grants} | {second_name(g.tool, g.connection) for g in grants}
    names |= {*tool_names.BUILT_IN, tool_names.EVERY_TOOL}
    if entry.tool not in names and all(workflows.values()):
        advice = did_you_mean(entry.tool, sorted(names))
        report.error((*at, "tool"), f"no workflow is granted this tool.{advice}")


def check_guards(config: Config, apis: Mapping[str, Api], report: Report) -> None:
    """A guard that no call can match would let them all through unasked."""
    for index, entry in enumerate(config.tool_approvals):
        at, (connection, action) = ("tool_approvals", index), split(entry.tool, entry.connection)
        operation = apis[connection].operations.get(action) if connection in apis else None
        schema = REST.parameters if entry.tool == REST.name else operation and operation.schema
        if not schema:
            continue
        if entry.paths:
            report.error((*at, "paths"), f"{entry.tool} takes no file's path. Use `args`.")
        for name, globs in (entry.args or {}).items():
            if fault := _guard_fault(entry, name, globs, schema["properties"]):
                report.error((*at, "args", name), fault)


def _guard_fault(
    entry: ToolApproval, name: str, globs: list[str], known: Mapping[str, object]
) -> str | None:
    if name not in known and name.partition(".")[0] not in known:
        return f"{entry.tool} has no such argument. {suggest(name, known)}"
    for glob in globs if entry.tool == REST.name else ():
        if name == "method" and glob.isalpha() and glob not in (*METHODS, *map(str.lower, METHODS)):
            return f"no call has this method. {suggest(glob, METHODS)}"
        if name == "url" and entry.connection and "://" in glob:
            return "through a connection, `url` is a path such as /refunds"
    return None


def _check_people(case: Case, config: Config, report: Report) -> None:
    policy, people = case.policy, [*case.approvers, *case.policy.escalate_to]
    if not case.approvers:
        needs = {
            "quorum": policy.quorum > 1,
            "sign_in": policy.sign_in,
            "escalate": policy.escalate_to,
        }
        for key in filter(needs.get, needs):
            report.error(case.place(key), f"this needs named `approvers`, for {case.name}")
        return
    fixed = [person for person in people if not named_variables(person)]
    if fixed == people and (count := len(distinct(people))) < policy.quorum:
        report.error(case.place("quorum"), f"only {count} can approve {case.name}")
    channels = [config.channels[name] for name in policy.channels]
    for person in fixed:
        is_further = person in policy.escalate_to
        at = case.place("escalate" if is_further else "notify")
        if policy.sign_in and not is_email(person):
            report.error(case.place("sign_in"), f"{person!r} is not a mail address to sign in with")
        elif "mail" in policy.channels.values() and not is_email(person):
            # A state's own approvers are reported in its workflow's file.
            if is_further or not case.state:
                where = at if is_further else case.place("approvers")
                report.error(where, f"{person!r} is not a mail address")
        elif channels and not any(config.reaches(channel, person) for channel in channels):
            report.warning(at, f"no channel reaches {person}. Give their chat id under `people`.")


def _check_times(case: Case, report: Report) -> None:
    policy = case.policy
    ages = {"remind_after": policy.reminders, "escalate": [policy.escalate_after or 0]}
    for key, given in ages.items():
        if policy.expire_after and any(age >= policy.expire_after for age in given):
            report.warning(case.place(key), f"by then the decision has expired, for {case.name}")


def _check_transitions(case: Case, state: State, report: Report) -> None:
    policy, types = case.policy, {edge.to: edge.type for edge in state.transitions}
    if policy.quorum > 1 and "none" in types.values():
        untyped = f"each transition of {case.name} needs a `type`, or one person could take it"
        report.error(case.place("quorum"), untyped)
    if not policy.expire_after:
        return
    at, ways = case.place("expire"), [to for to, type in types.items() if type != "approve"]
    if policy.expire_to is None:
        report.error(at, f"{case.name} has no `reject` transition. Give `to`.")
    elif types.get(policy.expire_to) == "approve":
        report.error((*at, "to"), "silence is no approval. Name another transition's target.")
    elif policy.expire_to not in types:
        missing = f"{case.name} has no transition to {policy.expire_to!r}."
        report.error((*at, "to"), f"{missing} {suggest(policy.expire_to, ways)}")
