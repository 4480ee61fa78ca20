"""What a session runs, read and checked: a machine with its files, a pipeline or a script."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from hookline.definitions.checks.resources import check_resources
from hookline.definitions.checks.states import check_states
from hookline.definitions.checks.tools import check_tools
from hookline.definitions.governance import paths
from hookline.definitions.pipelines import Pipeline
from hookline.definitions.reading.documents import read_document
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import KeyPath, Report, suggest
from hookline.definitions.reading.strict import load
from hookline.definitions.script_files import BadScript, ScriptFile, read_script
from hookline.definitions.skills import FRONTMATTER, Skill
from hookline.definitions.workflow import MANUAL, Workflow

SCRIPT_STATE = "script"
"""A script's `state` until it names a phase."""
ARGS = "args"
"""The parameter by which a machine gives a script its `args`."""


@dataclass(frozen=True)
class Bundle:
    slug: str
    workflow: Workflow
    """For the other kinds only an outline: the one way in, and a pipeline's agents."""
    prose: str = ""
    """WORKFLOW.md without its comments, or an agent's prompt."""
    shared_prompt: str | None = None
    """The environment's AGENTS.md."""
    scripts: Mapping[str, str] = field(default_factory=dict)
    skills: Mapping[str, Skill] = field(default_factory=dict)
    mounts: Mapping[str, bool] = field(default_factory=dict)
    """The environment's, and whether it lets each be written."""
    pipeline: Pipeline | None = None
    cast: Mapping[int, str] = field(default_factory=dict)
    """By a pipeline's step, its agent's name."""
    script: ScriptFile | None = None
    kind: Literal["machine", "pipeline", "script"] = "machine"

    @property
    def title(self) -> str | None:
        """For a pipeline or a script, its description."""
        if self.pipeline:
            return self.pipeline.description
        return self.script.meta["description"] if self.script else self.workflow.title


def script_bundle(slug: str, script: ScriptFile | None) -> Bundle:
    """With no script, each start brings its own."""
    trigger = {"description": script.meta["description"]} if script else {}
    states = {SCRIPT_STATE: {"type": "code", "triggers": {MANUAL: trigger}}}
    outline = Workflow.model_validate({"states": states})
    return Bundle(slug, outline, script=script, kind="script")


def read_script_bundle(folder: Folder, slug: str, file: str) -> Bundle | None:
    source, report = folder.text(file) or "", folder.report(file)
    try:
        return None if report.has_errors else script_bundle(slug, read_script(source))
    except BadScript as fault:
        report.add((), "error", fault.message, fault.position)
        return None


def read_bundle(
    folder: Folder,
    slug: str,
    file: str,
    skills: Mapping[str, Skill],
    mounts: Mapping[str, bool] | None,
) -> Bundle | None:
    report = folder.report(file)
    document = read_document(folder.files[file], report)
    workflow = None if document is None else load(Workflow, document, report)
    if workflow is None:
        return None
    check_states(workflow, report)
    check_tools(workflow, report)
    check_resources(workflow, skills, mounts, report)
    root = f"workflows/{slug}/"
    scripts = {
        path: _read_script(folder, root, path, at, report) for at, path in _script_paths(workflow)
    }
    prose = folder.text(root + "WORKFLOW.md") or ""
    if FRONTMATTER.match(prose):
        folder.report(root + "WORKFLOW.md").error(
            (), "frontmatter belongs in workflow.yaml. Move it."
        )
    prose = re.sub(r"<!--.*?(-->|\Z)", "", prose, flags=re.DOTALL).strip()
    shared_prompt = folder.text(paths.SHARED_PROMPT)
    return Bundle(slug, workflow, prose, shared_prompt, scripts, skills, mounts or {})


def _script_paths(workflow: Workflow) -> list[tuple[KeyPath, str]]:
    found: list[tuple[KeyPath, str | None]] = [
        *((("states", slug, "script"), state.script) for slug, state in workflow.states.items()),
        *(((*at, "script"), hook.script) for at, hook in workflow.hooks()),
    ]
    return [(at, path) for at, path in found if path]


def _read_script(folder: Folder, root: str, path: str, at: KeyPath, report: Report) -> str:
    if (file := paths.composed(root + path)) not in folder.files:
        present = [
            name.removeprefix(root)
            for name in folder.files
            if name.startswith(root) and name.endswith((".js", ".mjs"))
        ]
        report.error(
            at,
            f"there is no file {root}{path}. {suggest(path, present) if present else 'Create it.'}",
        )
        return ""
    return folder.script(file)
