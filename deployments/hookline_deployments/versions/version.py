"""An environment's files, read and checked as a whole."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from hookline.core.errors import Unavailable
from hookline.core.ids import derived_id, is_trial
from hookline.core.launches import INLINE
from hookline.core.values import to_json
from hookline.definitions import agents
from hookline.definitions.bundles import Bundle, script_bundle
from hookline.definitions.checks.resources import check_delegations
from hookline.definitions.governance import paths
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import Problem, Report
from hookline.definitions.references import named_paths
from hookline.definitions.skills import Skill
from hookline.store.environments.versions import StoredVersion
from hookline_deployments.checks.environment import (
    check_against_config,
    check_config,
    check_routed,
)
from hookline_deployments.checks.names import check_spellings
from hookline_deployments.checks.scripts import check_scripts
from hookline_deployments.checks.tool_approvals import check_tool_approvals
from hookline_deployments.checks.tools import check_hook_kinds, check_provided, read_apis
from hookline_deployments.config.config import Config
from hookline_deployments.config.mounts import check_mounts
from hookline_deployments.connections.openapi_spec import Api
from hookline_deployments.routing.deployment import Deployment
from hookline_deployments.sources.completion import Completion
from hookline_deployments.sources.schedule import Schedule
from hookline_deployments.sources.trigger_schedules import schedules_within
from hookline_deployments.versions import reading
from hookline_deployments.versions.reading import outlines

CONFIG = "hookline"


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

    def check_whole(self) -> "Version":
        """Another release may have published it. What this one cannot read may be a quorum."""
        # A trial's draft may have faults in what it cannot reach.
        if self._omissions and not is_trial(self.id):
            cause = self._omissions[0]
            raise Unavailable(f"this release cannot read all of the version {self.id}: {cause}")
        return self

    @cached_property
    def _omissions(self) -> list[Problem]:
        return self.folder.omissions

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
    version = Version(stored, folder := Folder(stored.files))
    check_spellings(folder)
    config, values = reading.read_config(folder, stored.vars, version.config_report)
    version.config, version.skills = config, reading.read_skills(folder)
    version.agents, version.agent_ids, reports = reading.read_agents(folder, config, version.skills)
    mounts = None if version.config_report.doubts(("mounts",)) else config.writable_mounts
    version.bundles, own = reading.read_workflows(folder, version.skills, mounts, version.agent_ids)
    if not own and INLINE not in config.scripts:
        missing = "there is no workflow. Add workflows/<slug>/workflow.yaml."
        folder.report("workflows/").error((), missing)
    version.deployments = reading.read_deployments(folder, values, outlines(version.bundles, own))
    for slug, bundle in version.bundles.items():
        version.deployments |= schedules_within(slug, bundle.workflow, own[slug])
    _check_across(version, reports | own)
    return version


def _check_across(version: Version, reports: dict[str, Report]) -> None:
    """`reports` has one for each workflow and agent, whether it could be read or not."""
    config, own, read = version.config, version.config_report, version.bundles | version.agents
    callees = outlines(read, reports)
    named = {**callees, INLINE: version.runnables[INLINE].workflow}
    version.apis = read_apis(config, version.folder, own)
    check_config(config, named, own)
    check_tool_approvals(config, named, version.apis, own)
    check_mounts(config.mounts, version.stored.files, own)
    if config_is_whole := not own.muted and not own.has_errors:
        check_scripts(config, version.runnables, reports, own)
    routes = [route for deployment in version.deployments.values() for route in deployment.routes]
    for slug, bundle in read.items():
        check_delegations(slug, callees, reports[slug], is_pipeline=bool(bundle.pipeline))
        check_routed(slug, bundle.workflow, routes, reports[slug])
        check_hook_kinds(bundle.workflow, reports[slug])
        if config_is_whole:
            check_against_config(slug, bundle.workflow, config, reports[slug])
            check_provided(bundle.workflow, config, version.apis, reports[slug])
