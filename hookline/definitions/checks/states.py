"""Checks on states, their triggers and their transitions."""

from collections import Counter
from itertools import chain

from hookline.core.sessions import RESERVED_VARIABLES
from hookline.definitions.governance import paths
from hookline.definitions.reading.problems import (
    TOO_MANY_FAULTS,
    KeyPath,
    Report,
    did_you_mean,
    suggest,
)
from hookline.definitions.reading.strict import SLUG, SLUG_ADVICE
from hookline.definitions.references import Unresolved, check_template
from hookline.definitions.workflow import Hook, State, Trigger, Workflow

_UNLOCKABLE = (*RESERVED_VARIABLES, "title")
_NOT_RETURNED = ("trigger", "title", "note")
_PLATFORM_KEYS = {
    "ap": ("type", "piece", "trigger", "event"),
    "schedule": ("type", "cron", "timezone"),
}
_REFUSED_KEYS = {
    "agent": ("script", "approvers"),
    "human": ("script", "before", "after", "locks"),
    "code": ("instructions", "model", "budget", "evidence", "approvers"),
    "grader": ("script", "evidence", "approvers"),
}
_IDLE_KEYS = {
    "agent": ("evidence",),
    "human": ("model", "budget", "requires", "tools", "skills", "mounts"),
}
_ONLY_2 = 'only contract "2" has this key. Remove it, or set `runtime: {version: "2"}`.'
_ONLY_3 = (
    'only contract "3" has this. Set `runtime: {version: "3"}`, which has no hooks or root budget.'
)


def check_states(workflow: Workflow, report: Report) -> None:
    _check_root(workflow, report)
    for place, hook in workflow.hooks() if workflow.contract == 2 else ():
        if not report.overwhelmed:
            _check_hook(workflow, hook, place, report)
    for slug, state in workflow.states.items():
        if report.overwhelmed:
            report.give_up(TOO_MANY_FAULTS)
            return
        at = ("states", slug)
        if not SLUG.fullmatch(slug):
            report.error(at, f"{slug!r} {SLUG_ADVICE}")
        _check_keys(workflow, state, at, report)
        _check_transitions(workflow, slug, report)
        _check_variables(workflow, slug, report)
        if state.type == "human":
            _check_human(slug, state, report)
        for id, trigger in state.triggers.items():
            if not id or workflow.starts[id] != slug:
                taken = (
                    f"the trigger {id!r} also starts {workflow.starts[id]!r}. Give each its own id."
                )
                report.error(
                    (*at, "triggers", id), taken if id else "a trigger's id cannot be empty"
                )
            _check_trigger(workflow, trigger, (*at, "triggers", id), report)


def _check_root(workflow: Workflow, report: Report) -> None:
    if not workflow.starts:
        report.error(
            ("states",), "no state has a trigger. Add `triggers: {manual: }` to the first."
        )
    if workflow.contract == 3:
        for key in workflow.model_fields_set & {"budget", "extensions"}:
            report.error((key,), _ONLY_2)
    if not workflow.instructions and any(s.type == "agent" for s in workflow.states.values()):
        report.warning(("instructions",), "there are none, so agents know only their own state's")
    if workflow.disabled:
        report.warning(("disabled",), "the workflow is disabled and opens no new turns")


def _check_keys(workflow: Workflow, state: State, at: KeyPath, report: Report) -> None:
    written = state.model_fields_set
    for key in written.intersection(_REFUSED_KEYS[state.type]):
        owner = {"script": "code", "approvers": "human", "evidence": "human"}.get(key)
        advice = f"Remove it, or set `type: {owner}`." if owner else "Remove it."
        report.error((*at, key), f"{state.type} states cannot have this key. {advice}")
    for key in written.intersection(_IDLE_KEYS.get(state.type, ())):
        report.warning((*at, key), f"this has no effect in {state.type} states")
    if workflow.contract == 3:
        for key in written & {"before", "after"}:
            report.error((*at, key), _ONLY_2)
    elif state.type in ("code", "grader"):
        report.error((*at, "type"), _ONLY_3)
    if state.type == "code" and not state.script:
        report.error((*at, "script"), "a code state needs one, such as scripts/check.js")
    if state.type in ("human", "grader"):
        if not (state.instructions or "").strip():
            report.error(
                (*at, "instructions"), f"a {state.type} state needs them, to say what to decide"
            )
        if state.terminal:
            report.error(
                (*at, "transitions"), f"a {state.type} state needs them: they are its choices"
            )
    elif state.type == "agent" and len(state.transitions) > 1 and not state.instructions:
        report.warning(
            (*at, "instructions"), "the state has several transitions but no instructions"
        )
    if state.type == "grader" and state.budget.maxParks:
        report.error((*at, "budget", "maxParks"), "a grader cannot wait. Remove it.")
    if state.model and state.model == workflow.settings.model:
        report.warning((*at, "model"), "this is already `settings.model`")


def _check_transitions(workflow: Workflow, slug: str, report: Report) -> None:
    state, at = workflow.states[slug], ("states", slug)
    if state.on_error is not None:
        _find_state(workflow, state.on_error, (*at, "on_error"), report)
    for index, transition in enumerate(state.transitions):
        here = (*at, "transitions", index)
        if (target := _find_state(workflow, transition.to, (*here, "to"), report)) is None:
            continue
        if workflow.contract == 2:
            implied = bool(target.instructions)
        else:
            alone = len(state.transitions) == 1 and transition.to != slug
            implied = alone and bool(state.instructions) and target.type == "agent"
        implied |= report.doubts((*at, "instructions"), ("states", transition.to, "instructions"))
        if not transition.description and not (state.type == "agent" and implied):
            report.error((*here, "description"), "say when this transition is to be taken")


def _find_state(workflow: Workflow, slug: str, at: KeyPath, report: Report) -> State | None:
    if slug not in workflow.states and ("states", slug) not in report.muted:
        faulty = (str(path[1]) for path in report.muted if path[:-1] == ("states",))
        known = chain(faulty, workflow.states)
        report.error(at, f"there is no state {slug!r}. {suggest(slug, known)}")
    return workflow.states.get(slug)


def _check_variables(workflow: Workflow, slug: str, report: Report) -> None:
    state, at = workflow.states[slug], ("states", slug)
    for index, name in enumerate(state.locks):
        if name in _UNLOCKABLE:
            report.error((*at, "locks", index), f"{name!r} is reserved and cannot be locked")
        elif name in state.locks[:index]:
            report.error((*at, "locks", index), f"{name!r} is listed twice")
        elif (owner := workflow.owners[name]) != slug:
            report.error(
                (*at, "locks", index), f"the state {owner!r} also locks {name!r}. Keep one."
            )
    for index, name in enumerate(state.requires):
        if name in state.requires[:index]:
            report.warning((*at, "requires", index), f"{name!r} is listed twice")


def _check_hook(workflow: Workflow, hook: Hook, at: KeyPath, report: Report) -> None:
    for kind in hook.host_kinds.keys() - workflow.extensions.hooks:
        if not report.doubts(("extensions",)):
            advice = suggest(kind, ["script", "rubric", *workflow.extensions.hooks])
            report.error(
                (*at, kind), f"{kind!r} is not a hook kind in `extensions.hooks`. {advice}"
            )
    if at[-2] == "before" and (hook.rubric or hook).max_iterations is not None:
        here = (*at, *(["rubric"] if hook.rubric else []), "max_iterations")
        report.error(here, "a `before` hook is never retried. Remove this key.")


def _check_human(slug: str, state: State, report: Report) -> None:
    at = ("states", slug)
    types: Counter[str] = Counter()
    targets = state.targets
    for index, transition in enumerate(state.transitions):
        here = (*at, "transitions", index)
        types[transition.type] += 1
        if transition.to == slug:
            report.error((*here, "to"), "a human state cannot lead to itself")
        elif transition.to in targets[:index]:
            report.error(
                (*here, "to"), "a choice is named by its target, so each needs its own state"
            )
        if transition.type != "none" and types[transition.type] > 1:
            report.error(
                (*here, "type"), f"another transition is already of type {transition.type}"
            )
    for index, path in enumerate(state.evidence):
        if not paths.normalise(path):
            report.error((*at, "evidence", index), f"{path!r} is not a file in the workspace")
    try:
        check_template(state.instructions or "")
    except Unresolved as error:
        report.error((*at, "instructions"), str(error))


def _check_trigger(workflow: Workflow, trigger: Trigger, at: KeyPath, report: Report) -> None:
    for key in trigger.extra:
        if key in ("entry", "name"):
            report.error(
                (*at, key), "a trigger is named by its key and enters at its state. Remove it."
            )
        elif key not in _PLATFORM_KEYS.get(str(trigger.extra.get("type")), ()):
            advice = did_you_mean(key, Trigger.model_fields)
            report.warning((*at, key), f"unknown trigger key, which is passed over.{advice}")
    for key, signature in (("requires", trigger.requires), ("returns", trigger.returns)):
        for index, entry in enumerate(signature):
            if key == "returns" and entry.name in _NOT_RETURNED:
                report.error(
                    (*at, key, index), f"{entry.name!r} is reserved and cannot be returned"
                )
            if workflow.contract == 2:
                for name in entry.rules:
                    report.error((*at, key, index, name), _ONLY_3)
