"""An environment's files, read and checked as a whole."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hookline.core.ids import derived_id
from hookline.core.launches import INLINE
from hookline.core.values import to_json
from hookline.definitions import agents
from hookline.definitions.bundles import Bundle, read_bundle, read_script_bundle, script_bundle
from hookline.definitions.checks.resources import check_delegations
from hookline.definitions.governance import paths
from hookline.definitions.pipeline_files import pipeline_bundle
from hookline.definitions.reading.documents import Keys, read_document
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import Problem, Report
from hookline.definitions.reading.strict import load
from hookline.definitions.references import named_paths
from hookline.definitions.skills import Skill, read_skill
from hookline.store.environments.versions import StoredVersion
from hookline_deployments.checks.environment import (
    check_against_config,
    check_config,
    check_routed,
    check_routes,
    check_source,
)
from hookline_deployments.checks.names import check_name, check_spellings
from hookline_deployments.checks.scripts import check_scripts
from hookline_deployments.checks.tool_approvals import check_tool_approvals
from hookline_deployments.checks.tools import check_hook_kinds, check_provided, read_apis
from hookline_deployments.config import placeholders
from hookline_deployments.config.config import Config
from hookline_deployments.config.mounts import check_mounts
from hookline_deployments.connections.openapi_spec import Api
from hookline_deployments.routing.deployment import Deployment, Routes, names_seen_in
from hookline_deployments.routing.expressions import seeing
from hookline_deployments.sources.completion import Completion
from hookline_deployments.sources.schedule import Schedule
from hookline_deployments.sources.trigger_schedules import schedules_within

CONFIG = "hookline"
TESTS = "tests"
"""The folder for the cases of a workflow or a deployment."""

_NOTE_OR_MISSPELT = re.compile(r"\.(md|ya?ml(\.txt)?)\Z", re.IGNORECASE)
_OTHER_FILES = ("workflow.json", "workflow.mjs")


@dataclass
class Version:
    """Fit to run only when `problems` holds nothing but warnings."""

    stored: StoredVersion
    folder: Folder
    config: Config = field(default_factory=Config)
    bundles: dict[str, Bundle] = field(default_factory=dict)
    agents: dict[str, Bundle] = field(default_factory=dict)
    """By `agents/<name>`, which is what their sessions have for a workflow."""
    agent_ids: dict[str, str | None] = field(default_factory=dict)
    """By name. None for one that has errors."""
    skills: dict[str, Skill] = field(default_factory=dict)
    deployments: dict[str, Deployment] = field(default_factory=dict)
    apis: dict[str, Api] = field(default_factory=dict)
    """The operations of each `openapi` connection."""

    @property
    def id(self) -> str:
        return self.stored.id

    @property
    def environment(self) -> str:
        return self.stored.environment

    @property
    def problems(self) -> list[Problem]:
        return self.folder.problems

    @property
    def is_publishable(self) -> bool:
        return all(problem.severity == "warning" for problem in self.problems)

    @cached_property
    def digests(self) -> dict[str, str]:
        return _digests(self.stored.files)

    @cached_property
    def runnables(self) -> dict[str, Bundle]:
        """All that a session can be of."""
        built_in = agents.plain_bundle(self.folder), script_bundle(INLINE, None)
        return {bundle.slug: bundle for bundle in built_in} | self.bundles | self.agents

    @cached_property
    def guarded_variables(self) -> set[str]:
        """Those that an agent's guards or an approval may refer to."""
        workflows = [bundle.workflow for bundle in self.agents.values()]
        rules = [rule for w in workflows for rule in (*w.tool_grants, *w.tools.forbid_always)]
        approvals = *self.config.tool_approvals, *self.config.approvals.values()
        written = [each.model_dump_json(exclude={"when"}) for each in (*rules, *approvals)]
        return {path.strip().partition(".")[0] for text in written for path in named_paths(text)}

    @cached_property
    def schedules(self) -> dict[str, Schedule]:
        sources = {name: deployment.source for name, deployment in self.deployments.items()}
        return {name: source for name, source in sources.items() if isinstance(source, Schedule)}

    def slug_for(self, given: str) -> str:
        """A workflow may be named by its id."""
        by_id = (slug for slug in self.bundles if agents.id_of("workflow", slug) == given)
        return given if given in self.bundles else next(by_id, given)

    def watchers(self, workflow: str, status: str) -> list[str]:
        """The deployments whose source is such a completion."""
        return [
            name
            for name, deployment in self.deployments.items()
            if isinstance(source := deployment.source, Completion)
            and source.watches(workflow, status)
        ]

    @property
    def config_report(self) -> Report:
        return self.folder.report(self.folder.find_yaml(CONFIG) or f"{CONFIG}.yaml")


def version_of(
    environment: str, files: Mapping[str, bytes], values: Mapping[str, str]
) -> StoredVersion:
    """The same files and values always make the same version."""
    files = {paths.composed(path): content for path, content in files.items()}
    id = derived_id("ver", environment, to_json(_digests(files)), to_json(sorted(values.items())))
    return StoredVersion(id, environment, files, values)


def _digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: hashlib.sha256(files[path]).hexdigest() for path in sorted(files)}


def read_version(stored: StoredVersion) -> Version:
    version = Version(stored, Folder(stored.files))
    folder, config_report = version.folder, version.config_report
    check_spellings(folder)
    values = _read_config(version)
    version.skills = skills = {
        slug: read_skill(folder, slug) for slug in folder.subfolders("skills")
    }
    for skill in skills:
        check_name(skill, folder.report(f"skills/{skill}/SKILL.md"))
    reports = _read_agents(version, skills) | _read_workflows(version, skills)
    read = version.bundles | version.agents
    callees = {
        slug: read[slug].workflow if slug in read and _has_whole_outline(report) else None
        for slug, report in reports.items()
    }
    workflows = {slug: each for slug, each in callees.items() if not agents.name_in(slug)}
    for name, report in _deployment_files(folder):
        if (document := read_document(stored.files[report.file], report)) is None:
            continue
        placeholders.fill_in(document, values, report)
        with seeing(names_seen_in(document)):
            deployment = load(Deployment, document, report)
            routed = deployment or _routes_alone(document, report)
        if deployment:
            version.deployments[name] = deployment
            check_source(deployment, workflows, report)
        if routed:
            check_routes(
                routed.routes, workflows, report, source=deployment.source if deployment else None
            )
    for slug, bundle in version.bundles.items():
        version.deployments |= schedules_within(slug, bundle.workflow, reports[slug])

    inline = {INLINE: version.runnables[INLINE].workflow}
    check_config(version.config, callees | inline, config_report)
    check_mounts(version.config.mounts, stored.files, config_report)
    config_is_whole = not config_report.muted and not config_report.has_errors
    version.apis = read_apis(version.config, folder, config_report)
    check_tool_approvals(version.config, callees | inline, version.apis, config_report)
    routes = [route for deployment in version.deployments.values() for route in deployment.routes]
    if config_is_whole:
        check_scripts(version.config, version.runnables, reports, config_report)
    for slug, bundle in read.items():
        check_delegations(slug, callees, reports[slug], is_pipeline=bool(bundle.pipeline))
        check_routed(slug, bundle.workflow, routes, reports[slug])
        check_hook_kinds(bundle.workflow, reports[slug])
        if config_is_whole:
            check_against_config(slug, bundle.workflow, version.config, reports[slug])
            check_provided(bundle.workflow, version.config, version.apis, reports[slug])
    return version


def _read_config(version: Version) -> dict[str, Any] | None:
    """Sets the version's config, and gives the values for `{var: name}` if they can be known."""
    report = version.config_report
    if (document := read_document(version.stored.files.get(report.file, b""), report)) is None:
        report.mute(())
        return None
    values = placeholders.resolve_values(document.get("vars"), version.stored.vars, report)
    placeholders.fill_in(document, values, report)
    version.config = load(Config, document, report) or version.config
    return None if ("vars",) in report.muted else values


def _has_whole_outline(report: Report) -> bool:
    """Whether every state and trigger was read, which is all that other files refer to."""
    return not any(
        path[0] == "states" and path[2:3] in ((), ("triggers",)) for path in report.muted
    )


def _routes_alone(document: Keys, report: Report) -> Routes | None:
    document.pop("source", None)
    return None if report.overwhelmed else load(Routes, document, report)


def _read_agents(version: Version, skills: dict[str, Skill]) -> dict[str, Report]:
    folder, models, reports = version.folder, version.config.models, {}
    names = folder.subfolders("competencies")
    equipment = agents.Equipment(
        {f"{m.provider}/{m.name}": name for name, m in reversed(models.items())}
        | {name: name for name in models},
        skills,
        {name: agents.read_competency(folder, name) for name in names},
        _writable_mounts(version),
    )
    for name in folder.subfolders("agents"):
        slug, (agent, prompt) = agents.slug_of(name), agents.read_agent(folder, name)
        reports[slug] = report = folder.report(f"agents/{name}/AGENT.md")
        check_name(name, report)
        id = (agent.id or agents.id_of("agent", name)) if agent else None
        if id and id in version.agent_ids.values():
            report.error(("id",), "another agent has this id")
        version.agent_ids[name] = id
        if agent:
            version.agents[slug] = agents.agent_bundle(folder, name, agent, prompt, equipment)
    return reports


def _read_workflows(version: Version, skills: dict[str, Skill]) -> dict[str, Report]:
    folder = version.folder
    mounts = None if version.config_report.doubts(("mounts",)) else _writable_mounts(version)
    reports = {}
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
            bundle = pipeline_bundle(folder, slug, file, version.agent_ids)
        else:
            bundle = read_bundle(folder, slug, file, skills, mounts)
        if bundle:
            version.bundles[slug] = bundle
    for path in (p for p in folder.files if p.startswith("workflows/") and p.count("/") == 1):
        if path.endswith(".mjs"):
            alone = "only `hookline run` finds this. To serve it: workflows/<slug>/workflow.mjs"
            folder.report(path).warning((), alone)
        elif path.endswith((".yaml", ".yml", ".json")):
            folder.report(path).error(
                (), "each workflow has a folder: workflows/<slug>/workflow.yaml"
            )
    if not reports and INLINE not in version.config.scripts:
        folder.report("workflows/").error(
            (), "there is no workflow. Add workflows/<slug>/workflow.yaml."
        )
    return reports


def _writable_mounts(version: Version) -> dict[str, bool]:
    return {name: mount.access == "read_write" for name, mount in version.config.mounts.items()}


def _deployment_files(folder: Folder) -> Iterator[tuple[str, Report]]:
    stems = set()
    for path in folder.files:
        if path.split("/")[2:3] == [TESTS]:
            continue
        if path.startswith("deployments/") and path.endswith((".yaml", ".yml")):
            stems.add(path.rpartition(".")[0])
        elif path.startswith("deployments/") and not _NOTE_OR_MISSPELT.search(path):
            folder.report(path).warning((), "this is passed over: a deployment ends in .yaml")
    for stem in sorted(stems):
        if file := folder.find_yaml(stem):
            name = stem.removeprefix("deployments/")
            check_name(name, folder.report(file))
            yield name, folder.report(file)
