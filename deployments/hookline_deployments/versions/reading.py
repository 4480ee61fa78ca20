"""Finding each kind of file in an environment's folder, and reading it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hookline.definitions import agents
from hookline.definitions.bundles import Bundle, read_bundle, read_script_bundle
from hookline.definitions.pipeline_files import pipeline_bundle
from hookline.definitions.reading.documents import Keys, read_document
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import Report
from hookline.definitions.reading.strict import load
from hookline.definitions.skills import Skill, read_skill
from hookline_deployments.checks.approvals import Workflows
from hookline_deployments.checks.environment import check_routes, check_source
from hookline_deployments.checks.names import check_name
from hookline_deployments.config import placeholders
from hookline_deployments.config.config import Config
from hookline_deployments.routing.deployment import Deployment, Routes, names_seen_in
from hookline_deployments.routing.expressions import seeing

TESTS = "tests"
"""The folder for the cases of a workflow or a deployment."""
_NOTE_OR_MISSPELT = re.compile(r"\.(md|ya?ml(\.txt)?)\Z", re.IGNORECASE)
_OTHER_FILES = ("workflow.json", "workflow.mjs")

Values = dict[str, Any] | None
"""For `{var: name}`. None when hookline.yaml is too faulty to say which there are."""


def read_config(
    folder: Folder, overrides: Mapping[str, str], report: Report
) -> tuple[Config, Values]:
    if (document := read_document(folder.files.get(report.file, b""), report)) is None:
        report.mute(())
        return Config(), None
    values = placeholders.resolve_values(document.get("vars"), overrides, report)
    placeholders.fill_in(document, values, report)
    config = load(Config, document, report) or Config()
    return config, None if ("vars",) in report.muted else values


def read_skills(folder: Folder) -> dict[str, Skill]:
    skills = {slug: read_skill(folder, slug) for slug in folder.subfolders("skills")}
    for slug in skills:
        check_name(slug, folder.report(f"skills/{slug}/SKILL.md"))
    return skills


def read_agents(
    folder: Folder, config: Config, skills: dict[str, Skill]
) -> tuple[dict[str, Bundle], dict[str, str | None], dict[str, Report]]:
    """Those that can be read, then the id and the report of each."""
    equipment = agents.Equipment(
        {f"{m.provider}/{m.name}": name for name, m in reversed(config.models.items())}
        | {name: name for name in config.models},
        skills,
        {name: agents.read_competency(folder, name) for name in folder.subfolders("competencies")},
        config.writable_mounts,
    )
    bundles, ids, reports = {}, dict[str, str | None](), {}
    for name in folder.subfolders("agents"):
        slug, (agent, prompt) = agents.slug_of(name), agents.read_agent(folder, name)
        reports[slug] = report = folder.report(f"agents/{name}/AGENT.md")
        check_name(name, report)
        id = (agent.id or agents.id_of("agent", name)) if agent else None
        if id and id in ids.values():
            report.error(("id",), "another agent has this id")
        ids[name] = id
        if agent:
            bundles[slug] = agents.agent_bundle(folder, name, agent, prompt, equipment)
    return bundles, ids, reports


def read_workflows(
    folder: Folder,
    skills: dict[str, Skill],
    mounts: Mapping[str, bool] | None,
    agent_ids: Mapping[str, str | None],
) -> tuple[dict[str, Bundle], dict[str, Report]]:
    """Those that can be read, then the report of each."""
    bundles, reports = {}, {}
    for slug in folder.subfolders("workflows"):
        file = folder.find_yaml(f"workflows/{slug}/workflow")
        for other in (f"workflows/{slug}/{name}" for name in _OTHER_FILES):
            if other in folder.files and file:
                folder.report(other).error((), f"{file} exists too. Keep one.")
            elif other in folder.files:
                file = other
        reports[slug] = report = folder.report(file or f"workflows/{slug}/workflow.yaml")
        check_name(slug, report)
        if file is None:
            report.error((), f"this file is missing, and so are {' and '.join(_OTHER_FILES)}")
            continue
        if file.endswith(".mjs"):
            bundle = read_script_bundle(folder, slug, file)
        elif file.endswith(".json"):
            bundle = pipeline_bundle(folder, slug, file, agent_ids)
        else:
            bundle = read_bundle(folder, slug, file, skills, mounts)
        if bundle:
            bundles[slug] = bundle
    for path in (p for p in folder.files if p.startswith("workflows/") and p.count("/") == 1):
        if path.endswith(".mjs"):
            alone = "only `hookline run` finds this. To serve it: workflows/<slug>/workflow.mjs"
            folder.report(path).warning((), alone)
        elif path.endswith((".yaml", ".yml", ".json")):
            loose = "each workflow has a folder: workflows/<slug>/workflow.yaml"
            folder.report(path).error((), loose)
    return bundles, reports


def outlines(bundles: Mapping[str, Bundle], reports: Mapping[str, Report]) -> Workflows:
    """None for one of which a state or a trigger is unread. Other files refer to nothing else."""

    def is_whole(report: Report) -> bool:
        return not any(at[0] == "states" and at[2:3] in ((), ("triggers",)) for at in report.muted)

    return {
        slug: bundles[slug].workflow if slug in bundles and is_whole(report) else None
        for slug, report in reports.items()
    }


def read_deployments(folder: Folder, values: Values, workflows: Workflows) -> dict[str, Deployment]:
    deployments = {}
    for name, report in _deployment_files(folder):
        if (document := read_document(folder.files[report.file], report)) is None:
            continue
        placeholders.fill_in(document, values, report)
        with seeing(names_seen_in(document)):
            deployment = load(Deployment, document, report)
            routed = deployment or _routes_alone(document, report)
        if deployment:
            deployments[name] = deployment
            check_source(deployment, workflows, report)
        if routed:
            check_routes(
                routed.routes, workflows, report, deployment.source if deployment else None
            )
    return deployments


def _routes_alone(document: Keys, report: Report) -> Routes | None:
    document.pop("source", None)
    return None if report.overwhelmed else load(Routes, document, report)


def _deployment_files(folder: Folder) -> Iterator[tuple[str, Report]]:
    stems = set()
    for path in folder.files:
        if not path.startswith("deployments/") or path.split("/")[2:3] == [TESTS]:
            continue
        if path.endswith((".yaml", ".yml")):
            stems.add(path.rpartition(".")[0])
        elif not _NOTE_OR_MISSPELT.search(path):
            folder.report(path).warning((), "this is passed over: a deployment ends in .yaml")
    for stem in sorted(stems):
        if file := folder.find_yaml(stem):
            name = stem.removeprefix("deployments/")
            check_name(name, folder.report(file))
            yield name, folder.report(file)
