"""Reading and checking `workflow.json`."""

from collections.abc import Mapping
from typing import Any

from hookline.definitions import agents
from hookline.definitions.bundles import Bundle
from hookline.definitions.governance.tool_names import DELEGATION_PREFIX
from hookline.definitions.pipelines import (
    ERROR_MODES,
    INPUT,
    MAX_GROUP,
    MODES,
    PLACEHOLDER,
    AgentRef,
    Pipeline,
    Step,
    parameters_of,
)
from hookline.definitions.reading.documents import Keys, read_json_document
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import KeyPath, Report, closest, did_you_mean, suggest
from hookline.definitions.reading.strict import load
from hookline.definitions.workflow import MANUAL, Workflow

_PASSED_OVER = ("name", "id", "created_at")
_ALIASES = {"prompt": "prompt_template", "timeout_seconds": "timeout_secs"}
_PARAMETERS = {
    name: (key, mode)
    for key, modes in {"mode": MODES, "error_mode": ERROR_MODES}.items()
    for mode, names in modes.items()
    for name in names
}


def read_pipeline(content: bytes, report: Report) -> Pipeline | None:
    """All that can be checked without its agents."""
    if (document := read_json_document(content, report)) is None:
        return None
    for key in _PASSED_OVER:
        if document.pop(key, None) is not None:
            report.warning((key,), "this is passed over: a pipeline has its folder's name")
    for step in document["steps"] if isinstance(document.get("steps"), list) else ():
        if isinstance(step, Keys):
            _hoist(step, report)
            _drop_unused(step, report)
    if (pipeline := load(Pipeline, document, report)) is None:
        return None
    for index, step in enumerate(pipeline.steps):
        _check_step(step, ("steps", index), report)
        _check_place(pipeline, index, report)
    return pipeline


def pipeline_bundle(
    folder: Folder, slug: str, file: str, ids: Mapping[str, str | None]
) -> Bundle | None:
    """`ids` has each of the environment's agents, with None for one that has errors."""
    report = folder.report(file)
    if (pipeline := read_pipeline(folder.files[file], report)) is None:
        return None
    for index, required in enumerate(pipeline.agents_required):
        _resolve(AgentRef("name", required), ids, ("agents_required", index), report)
    cast = {
        index: name
        for index, agent in pipeline.calls.items()
        for key in [*pipeline.steps[index].agents][-1:]
        if (name := _resolve(agent, ids, ("steps", index, key), report))
    }
    # What routes, callers and spend caps need to know of it, as a machine would say it.
    calls = [DELEGATION_PREFIX + agents.slug_of(name) for name in dict.fromkeys(cast.values())]
    trigger = {"description": pipeline.description} if (pipeline.description or "").strip() else {}
    state = {"type": "code", "triggers": {MANUAL: trigger}, "tools": {"allow": calls}}
    outline = Workflow.model_validate({"states": {"steps": state}})
    report.renamed = {
        ("states", "steps", "tools", "allow", n): ("steps",) for n in range(len(calls))
    }
    return Bundle(slug, outline, pipeline=pipeline, cast=cast, kind="pipeline")


def _resolve(
    agent: AgentRef, ids: Mapping[str, str | None], at: KeyPath, report: Report
) -> str | None:
    for name, id in ids.items():
        if agent.value == name if agent.by == "name" else agent.value.lower() == id:
            return name
    if agent.by == "name":
        missing = f"there is no agents/{agent.value}/AGENT.md.{did_you_mean(agent.value, ids)}"
        report.error(at, missing)
    elif all(ids.values()):
        known = [f"{name} ({id})" for name, id in ids.items()]
        report.error(at, f"no agent has this id. {suggest('', known)}")
    return None


def _hoist(step: Keys, report: Report) -> None:
    """Turns `{"Loop": {"until": …}}` into `"Loop"` with its parameters beside it."""
    for key in [key for key, value in step.items() if value is None]:
        del step[key]
    for key in ("mode", "error_mode"):
        if not (isinstance(mode := step.get(key), dict) and len(mode) == 1):
            continue
        [(step[key], given)] = mode.items()
        at = (*step.path, key, step[key])
        if not isinstance(given, dict | None):
            report.error(at, "expected an object with this mode's parameters")
        elif (known := parameters_of(key, step[key])) is not None:
            _move(given or {}, known, step, at, report)


def _drop_unused(step: Keys, report: Report) -> None:
    """What looks like a misspelt key stays, and is an error: the step would run without it."""
    for key in list(step):
        if (canonical := _ALIASES.get(key)) in step:
            report.warning((*step.path, key), f"this is passed over beside `{canonical}`")
            del step[key]
        elif not closest(key, Step.model_fields):
            report.warning((*step.path, key), "this is passed over: a step has no such key")
            del step[key]


def _move(
    given: dict[str, Any], known: tuple[str, ...], step: Keys, at: KeyPath, report: Report
) -> None:
    for name, value in given.items():
        if name not in known:
            advice = suggest(name, known) if known else "This mode has no parameters."
            report.error((*at, name), f"unknown key. {advice}")
        elif name in step:
            report.error((*at, name), "this also stands beside the mode. Keep one.")
        elif value is not None:
            step[name], report.positions[*step.path, name] = value, report.positions[*at, name]


def _check_step(step: Step, at: KeyPath, report: Report) -> None:
    given = step.model_fields_set
    for name, (key, mode) in _PARAMETERS.items():
        if name in given and getattr(step, key) != mode:
            report.warning((*at, name), f"this is passed over unless `{key}` is {mode}")
    if step.mode == "Collect":
        for key in sorted(given & {"prompt", "prompt_template"}):
            report.warning((*at, key), "this is unused: Collect only joins, and calls no agent")
    elif len(step.agents) > 1:
        report.error((*at, [*step.agents][-1]), "the step names its agent twice. Keep one.")
    elif not (step.agents or report.doubts(at)):
        report.error((*at, "agent"), "this key is required. Add it.")
    if step.mode == "Loop" and not step.until:
        report.warning((*at, "mode"), "an empty `until` matches at once, so this runs one time")


def _check_place(pipeline: Pipeline, index: int, report: Report) -> None:
    step, earlier = pipeline.steps[index], pipeline.steps[:index]
    follows_group = bool(earlier) and earlier[-1].mode == "FanOut"
    if step.mode == "Collect":
        if not follows_group:
            report.warning(("steps", index, "mode"), "no FanOut step is just before this one")
        return
    if not follows_group and len(pipeline.group_at(index)) > MAX_GROUP:
        report.error(("steps", index, "mode"), f"a group has at most {MAX_GROUP} steps")
    while step.mode == "FanOut" and earlier and earlier[-1].mode == "FanOut":
        earlier.pop()
    known = {INPUT, *filter(None, (each.output_var for each in earlier))}
    key = "prompt" if step.prompt_template is None else "prompt_template"
    for name in sorted({*PLACEHOLDER.findall(step.template)} - known):
        unset = (
            f"no earlier step sets {{{{{name}}}}}. Unless it comes as an input, it stays as it is."
        )
        report.warning(("steps", index, key), unset + did_you_mean(name, known))
