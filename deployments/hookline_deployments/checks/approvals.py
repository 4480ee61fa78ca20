"""Whether each decision that an environment can open has rules that can be kept."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hookline.core.decisions import Policy, distinct
from hookline.definitions.reading.problems import KeyPath, Report, suggest
from hookline.definitions.references import named_variables
from hookline.definitions.signatures import is_email
from hookline.definitions.workflow import State, Workflow
from hookline_deployments.config.approvals import Approval
from hookline_deployments.config.config import Config

Workflows = Mapping[str, Workflow | None]
"""None stands for one that has errors, against which nothing more is checked."""


class Occasion(NamedTuple):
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


def occasions(config: Config, workflows: Workflows) -> Iterator[Occasion]:
    for slug, workflow in workflows.items():
        for name, state in workflow.states.items() if workflow else ():
            if state.type == "human":
                key = f"{slug}/{name}"
                own, policy = config.approvals.get(key, Approval()), config.policy_at(key, state)
                yield Occasion(key, ("approvals", key), own, policy, state.approvers, state)
    for index, entry in enumerate(config.tool_approvals):
        at, approvers = ("tool_approvals", index), entry.approvers or config.operators
        yield Occasion(f"calls of {entry.tool}", at, entry, config.policy_of(entry), approvers)
    if config.operators:
        yield Occasion("the operators", (), Approval(), config.operators_policy(), config.operators)


def check_approvals(config: Config, workflows: Workflows, report: Report) -> None:
    found = list(occasions(config, workflows))
    known = ["default", *(occasion.name for occasion in found if occasion.state)]
    for name, approval in config.approvals.items():
        if name not in known and workflows.get(name.partition("/")[0], True) is not None:
            report.error(
                ("approvals", name), f"there is no such human state. {suggest(name, known)}"
            )
        _check_channels(approval, config, ("approvals", name), report)
    for index, entry in enumerate(config.tool_approvals):
        _check_channels(entry, config, ("tool_approvals", index), report)
        if not (entry.approvers or config.operators or report.doubts(("operators",))):
            anyone = "with no `approvers` or `operators`, whoever has the link may decide"
            report.warning(("tool_approvals", index), anyone)
    for occasion in found:
        _check_notify(occasion, config, report)
        _check_people(occasion, config, report)
        _check_times(occasion, report)
        if occasion.state:
            _check_transitions(occasion, occasion.state, report)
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


def _check_notify(occasion: Occasion, config: Config, report: Report) -> None:
    if len(config.channels) < 2 or report.doubts(("approvals",), ("tool_approvals",)):
        return
    if occasion.own.over(config.approvals.get("default", Approval())).notify is None:
        which = f"say which channels carry the links for {occasion.name}"
        report.error(occasion.place("notify"), f"{which}: {', '.join(config.channels)}")


def _check_people(occasion: Occasion, config: Config, report: Report) -> None:
    policy, people = occasion.policy, [*occasion.approvers, *occasion.policy.escalate_to]
    if not occasion.approvers:
        needs = {
            "quorum": policy.quorum > 1,
            "sign_in": policy.sign_in,
            "escalate": policy.escalate_to,
        }
        for key in filter(needs.get, needs):
            report.error(occasion.place(key), f"this needs named `approvers`, for {occasion.name}")
        return
    fixed = [person for person in people if not named_variables(person)]
    if fixed == people and (count := len(distinct(people))) < policy.quorum:
        report.error(occasion.place("quorum"), f"only {count} can approve {occasion.name}")
    channels = [config.channels[name] for name in policy.channels]
    for person in fixed:
        is_further = person in policy.escalate_to
        at = occasion.place("escalate" if is_further else "notify")
        if policy.sign_in and not is_email(person):
            report.error(
                occasion.place("sign_in"), f"{person!r} is not a mail address to sign in with"
            )
        elif "mail" in policy.channels.values() and not is_email(person):
            # A state's own approvers are reported in its workflow's file.
            if is_further or not occasion.state:
                where = at if is_further else occasion.place("approvers")
                report.error(where, f"{person!r} is not a mail address")
        elif channels and not any(config.reaches(channel, person) for channel in channels):
            report.warning(at, f"no channel reaches {person}. Give their chat id under `people`.")


def _check_times(occasion: Occasion, report: Report) -> None:
    policy = occasion.policy
    ages = {"remind_after": policy.reminders, "escalate": [policy.escalate_after or 0]}
    for key, given in ages.items():
        if policy.expire_after and any(age >= policy.expire_after for age in given):
            report.warning(
                occasion.place(key), f"by then the decision has expired, for {occasion.name}"
            )


def _check_transitions(occasion: Occasion, state: State, report: Report) -> None:
    policy, types = occasion.policy, {edge.to: edge.type for edge in state.transitions}
    if policy.quorum > 1 and "none" in types.values():
        untyped = f"each transition of {occasion.name} needs a `type`, or one person could take it"
        report.error(occasion.place("quorum"), untyped)
    if not policy.expire_after:
        return
    at, ways = occasion.place("expire"), [to for to, type in types.items() if type != "approve"]
    if policy.expire_to is None:
        report.error(at, f"{occasion.name} has no `reject` transition. Give `to`.")
    elif types.get(policy.expire_to) == "approve":
        report.error((*at, "to"), "silence is no approval. Name another transition's target.")
    elif policy.expire_to not in types:
        missing = f"{occasion.name} has no transition to {policy.expire_to!r}."
        report.error((*at, "to"), f"{missing} {suggest(policy.expire_to, ways)}")
