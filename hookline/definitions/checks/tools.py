"""Checks on the lists that grant and forbid tools."""

from hookline.core.sessions import HOST_VARIABLES
from hookline.definitions.governance import paths, tool_names
from hookline.definitions.governance.grants import ToolRule
from hookline.definitions.governance.judge import denied_as, grants
from hookline.definitions.governance.scopes import Scope
from hookline.definitions.governance.tool_names import (
    ADVANCE,
    BUILT_IN,
    DEFAULTS,
    EVERY_TOOL,
    PATH_ARGUMENTS,
)
from hookline.definitions.reading.problems import KeyPath, Report, did_you_mean
from hookline.definitions.reading.strict import SLUG
from hookline.definitions.references import named_variables
from hookline.definitions.workflow import Workflow


def check_tools(workflow: Workflow, report: Report) -> None:
    for at, slug, entry in workflow.grants("tools"):
        _check_grant(workflow, slug, entry, at, report)
        _check_granted_paths(workflow, slug, entry, at, report)
    for at, slug, entry in workflow.denials("tools"):
        _check_denial(workflow, slug, entry, at, report)
    guaranteed = _guaranteed(workflow)
    for at, _, entry in (*workflow.grants("tools"), *workflow.denials("tools")):
        for name in sorted({n for glob in entry.globs for n in named_variables(glob)} - guaranteed):
            report.warning(at, f"no `requires` guarantees {name!r}. Unset, it fails the state.")
        if entry.args is not None and entry.paths:
            report.warning((*at, "paths"), "`paths` is passed over beside `args`")
    named = {entry.tool for entry in workflow.tools.allow_always or ()}.intersection(DEFAULTS)
    if workflow.contract == 2 and 0 < len(named) < len(DEFAULTS):
        partial = 'under contract "2" the default tools stay on. Use `forbid_always` to remove one.'
        report.warning(("tools", "allow_always"), partial)


def _guaranteed(workflow: Workflow) -> set[str]:
    names = set(HOST_VARIABLES)
    for state in workflow.states.values():
        names.update(state.requires, ["last_decision"] if state.type == "human" else [])
        names.update(
            entry.name for trigger in state.triggers.values() for entry in trigger.requires
        )
    return names


def _check_grant(
    workflow: Workflow, slug: str | None, entry: ToolRule, at: KeyPath, report: Report
) -> None:
    tool = entry.tool
    state = workflow.states[slug] if slug else None
    denials = [("tools.forbid_always", denial) for denial in workflow.tools.forbid_always]
    denials += [
        ("this state's `forbid`", denial) for denial in (state.tools.forbid if state else ())
    ]
    names = denied_as(workflow, tool)
    cancelling = [
        name
        for name, rule in denials
        if rule.tool in names and not (rule.guarded or rule.connection)
    ]
    if tool == EVERY_TOOL:
        report.error(at, "`*` can only be forbidden. Name each tool that is allowed.")
    elif tool in tool_names.ALWAYS_BLOCKED:
        report.error(at, f"{tool} can never be called. Remove the grant.")
    elif tool in tool_names.MEMORY_TOOLS:
        report.error(at, "only an agent has a memory. Remove the grant.")
    elif state and state.type in ("code", "grader") and tool in tool_names.never_for(state.type):
        report.error(at, f"{state.type} states can never call {tool}. Remove the grant.")
    elif cancelling:
        report.warning(at, f"this grant is cancelled by {cancelling[0]}")
    elif not (entry.guarded or entry.connection) and _granted_anyway(workflow, slug, tool):
        report.warning(at, f"{tool} is available without this grant")


def _granted_anyway(workflow: Workflow, slug: str | None, tool: str) -> bool:
    always = workflow.tools.allow_always
    if shared := [entry for entry in always or () if entry.tool == tool and slug]:
        return not all(entry.guarded for entry in shared)
    by_default = bool(slug) and tool in DEFAULTS and (always is None or workflow.contract == 2)
    return by_default or tool in tool_names.ALL_CONTROLS


def _check_granted_paths(
    workflow: Workflow, slug: str | None, entry: ToolRule, at: KeyPath, report: Report
) -> None:
    arguments = PATH_ARGUMENTS.get(entry.tool, {})
    if entry.args is None:
        guards = dict.fromkeys(arguments, entry.globs)
    else:
        guards = {tool_names.canonical(entry.tool, name): g for name, g in entry.args.items()}
    scopes = [Scope(workflow, state, {}) for state in ([slug] if slug else workflow.states)]
    for name, access in arguments.items():
        if not (folders := [paths.tidy(glob).split("/") for glob in guards.get(name, ())]):
            continue
        is_open = entry.tool in tool_names.FILE_TOOLS and access == "write"
        if is_open and all(folder[0] == paths.SCRATCHPAD for folder in folders):
            report.warning(at, "all of scratchpad/ is open to a granted tool, whatever this says")
        skills = [f[1] for f in folders if f[0] == "skills" and f[1:] and SLUG.fullmatch(f[1])]
        if (
            len(skills) == len(folders)
            and all(scope.skill_fault(skill) for scope in scopes for skill in skills)
            and not report.doubts(("skills",), ("states", slug, "skills") if slug else ("states",))
        ):
            report.error(at, f"this path lies in the skill {skills[0]!r}. Grant it under `skills`.")


def _has_effect(workflow: Workflow, slug: str | None, tool: str) -> bool:
    if slug:
        return bool(grants(workflow, slug, tool)[1])
    # The workflow's own list also binds its hooks and its sub-workflows, which need no grant here.
    return (
        any(entry.tool.startswith(tool_names.DELEGATION_PREFIX) for entry in workflow.tool_grants)
        or any(hook.script for _, hook in workflow.hooks())
        or any(grants(workflow, name, tool)[1] for name in workflow.states)
    )


def _check_denial(
    workflow: Workflow, slug: str | None, entry: ToolRule, at: KeyPath, report: Report
) -> None:
    tool = entry.tool
    if tool == ADVANCE and not entry.guarded:
        moving = any(state.transitions for state in workflow.states.values())
        if workflow.contract == 3 or (slug is None and moving):
            report.error(at, f"without {ADVANCE} no transition can be taken. Remove the denial.")
    else:
        check_denial_has_effect(workflow, slug, entry, at, report)


def check_denial_has_effect(
    workflow: Workflow, slug: str | None, entry: ToolRule, at: KeyPath, report: Report
) -> None:
    if (tool := entry.tool) != EVERY_TOOL and not _has_effect(workflow, slug, tool):
        advice = "" if tool in BUILT_IN else did_you_mean(tool, sorted(BUILT_IN))
        report.warning(at, f"{tool} is not granted here, so this removes nothing.{advice}")
