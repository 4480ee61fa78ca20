"""Checks on what a workflow names outside itself: skills, mounts and other workflows."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from hookline.definitions.governance.grants import MountGrant
from hookline.definitions.governance.tool_names import DELEGATION_PREFIX
from hookline.definitions.reading.problems import KeyPath, Report, suggest
from hookline.definitions.workflow import MANUAL, Kind, Workflow

MAX_DELEGATION_DEPTH = 3


def check_resources(
    workflow: Workflow, skills: Collection[str], writable: Mapping[str, bool] | None, report: Report
) -> None:
    """`writable` has each mount that the environment declares, or is None if that is unknown."""
    _check_lists(workflow, "skills", skills, report)
    if writable is not None:
        _check_lists(workflow, "mounts", writable, report)
    for at, _, grant in workflow.grants("mounts"):
        if grant.access == "read_write" and (writable or {}).get(grant.mount) is False:
            report.warning(at, f"the mount {grant.mount!r} is read-only")
    for kind in ("tools", "skills", "mounts"):
        for slug, state in workflow.states.items():
            if getattr(state, kind).allow == [] and getattr(workflow, kind).allow_always:
                report.warning(
                    ("states", slug, kind, "allow"), "an empty list removes nothing. Use `forbid`."
                )


def _names(entries: list[str | MountGrant] | None) -> list[str]:
    return [entry if isinstance(entry, str) else entry.mount for entry in entries or ()]


def _check_lists(workflow: Workflow, kind: Kind, known: Collection[str], report: Report) -> None:
    def check(at: KeyPath, entries: list[Any] | None, idle: Mapping[str, str]) -> None:
        for index, name in enumerate(_names(entries)):
            if name not in known:
                report.error(
                    (*at, index), f"there is no {kind[:-1]} {name!r}. {suggest(name, known)}"
                )
            elif name in idle:
                report.warning((*at, index), idle[name])

    def removing_nothing(granted: Collection[str]) -> dict[str, str]:
        return {
            name: "it is not granted, so this removes nothing"
            for name in known
            if name not in granted
        }

    root = getattr(workflow, kind)
    always = _names(root.allow_always)
    if known and kind not in workflow.model_fields_set:
        report.warning(
            (kind,), f"the environment has {kind}, but the workflow has no `{kind}` block"
        )
    cancelled = dict.fromkeys(
        root.forbid_always, f"this grant is cancelled by {kind}.forbid_always"
    )
    anywhere = _names([each.entry for each in workflow.grants(kind)])
    check((kind, "allow_always"), root.allow_always, cancelled)
    # This list also binds sub-workflows and hooks, which need no grant here.
    reached = known if any(workflow.hooks()) or any(delegations(workflow)) else anywhere
    check((kind, "forbid_always"), root.forbid_always, removing_nothing(reached))
    for slug, state in workflow.states.items():
        own, at = getattr(state, kind), ("states", slug, kind)
        narrowed = {entry.mount for entry in own.allow or () if getattr(entry, "access", None)}
        idle = dict.fromkeys(set(always) - narrowed, f"{kind}.allow_always already grants this")
        idle |= dict.fromkeys(own.forbid, "this grant is cancelled by this state's `forbid`")
        check((*at, "allow"), own.allow, idle | cancelled)
        check((*at, "forbid"), own.forbid, removing_nothing(always + _names(own.allow)))


def delegations(workflow: Workflow) -> Iterator[tuple[KeyPath, str]]:
    for at, _, entry in workflow.grants("tools"):
        if entry.tool.startswith(DELEGATION_PREFIX):
            yield at, entry.tool.removeprefix(DELEGATION_PREFIX)


def check_delegations(
    slug: str, workflows: Mapping[str, Workflow | None], report: Report, *, is_pipeline: bool
) -> None:
    """`workflows` has None for one that could not be read."""
    for at, target in _delegations_of(slug, workflows):
        if "/" in target and not is_pipeline:
            report.error(at, "only a pipeline's step or a script can call an agent")
        elif target not in workflows:
            report.error(at, f"there is no workflow {target!r}. {suggest(target, workflows)}")
        elif (callee := workflows[target]) is None:
            continue
        elif MANUAL not in callee.starts:
            report.error(at, f"{target} has no `manual` trigger, which is how a caller enters it")
        elif fault := _chain_fault([slug, target], workflows):
            report.error(at, fault)
        elif callee.disabled:
            report.warning(at, f"{target} is disabled, so calls of it will be refused")


def _delegations_of(
    slug: str, workflows: Mapping[str, Workflow | None]
) -> list[tuple[KeyPath, str]]:
    workflow = workflows.get(slug)
    return list(delegations(workflow)) if workflow else []


def _chain_fault(chain: list[str], workflows: Mapping[str, Workflow | None]) -> str | None:
    if chain[-1] in chain[:-1]:
        return f"these workflows call each other in a cycle: {' → '.join(chain)}"
    if len(chain) - 1 > MAX_DELEGATION_DEPTH:
        return f"calls go more than {MAX_DELEGATION_DEPTH} deep: {' → '.join(chain)}"
    callees = dict.fromkeys(target for _, target in _delegations_of(chain[-1], workflows))
    return next(filter(None, (_chain_fault([*chain, c], workflows) for c in callees)), None)
