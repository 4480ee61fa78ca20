"""An environment's files, read and checked as a whole."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hookline.core.ids import derived_id
from hookline.core.values import to_json
from hookline.definitions.bundles import Bundle, read_bundle
from hookline.definitions.checks.resources import check_delegations
from hookline.definitions.documents import Keys, read_document
from hookline.definitions.folders import Folder
from hookline.definitions.problems import Problem, Report
from hookline.definitions.strict import Model, load
from hookline.store.versions import StoredVersion
from hookline_deployments import checks, placeholders
from hookline_deployments.config import Config
from hookline_deployments.deployment import Deployment

CONFIG = "hookline"


@dataclass
class Version:
    """Fit to run only when `problems` holds nothing but warnings."""

    stored: StoredVersion
    folder: Folder
    config: Config = field(default_factory=Config)
    bundles: dict[str, Bundle] = field(default_factory=dict)
    deployments: dict[str, Deployment] = field(default_factory=dict)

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
    def config_report(self) -> Report:
        return self.folder.report(self.folder.find_yaml(CONFIG) or f"{CONFIG}.yaml")


def draft(environment: str, files: Mapping[str, bytes], values: Mapping[str, str]) -> StoredVersion:
    """The same files and values always make the same version."""
    digests = {path: hashlib.sha256(files[path]).hexdigest() for path in sorted(files)}
    id = derived_id("ver", environment, to_json(digests), to_json(sorted(values.items())))
    return StoredVersion(id, environment, files, values)


def read_version(stored: StoredVersion) -> Version:
    version = Version(stored, Folder(stored.files))
    folder, config_report = version.folder, version.config_report
    document = read_document(stored.files.get(config_report.file, b""), config_report)
    values = placeholders.resolve_values(
        (document or Keys()).get("vars"), stored.vars, config_report
    )
    version.config = _load(Config, document, values, config_report) or version.config

    reports = _read_workflows(version)
    workflows = {
        slug: version.bundles[slug].workflow
        if slug in version.bundles and not report.muted
        else None
        for slug, report in reports.items()
    }
    for name, report in _deployment_files(folder):
        document = read_document(stored.files[report.file], report)
        if deployment := _load(Deployment, document, values, report):
            version.deployments[name] = deployment
            checks.check_routes(deployment, workflows, report)

    checks.check_config(version.config, workflows, config_report)
    config_is_whole = not config_report.muted and not config_report.has_errors
    routes = [route for deployment in version.deployments.values() for route in deployment.routes]
    for slug, bundle in version.bundles.items():
        check_delegations(slug, workflows, reports[slug])
        checks.check_routed(slug, bundle.workflow, routes, reports[slug])
        if config_is_whole:
            checks.check_against_config(slug, bundle.workflow, version.config, reports[slug])
    return version


def _load(
    model: type[Model], document: Keys | None, values: Mapping[str, Any], report: Report
) -> Model | None:
    if document is None:
        return None
    placeholders.fill_in(document, values, report)
    return load(model, document, report)


def _read_workflows(version: Version) -> dict[str, Report]:
    folder = version.folder
    skills = folder.subfolders("skills")
    for skill in skills:
        checks.check_skill(folder, skill)
    mounts = {name: mount.access == "read_write" for name, mount in version.config.mounts.items()}
    reports = {}
    for slug in folder.subfolders("workflows"):
        file = folder.find_yaml(f"workflows/{slug}/workflow")
        reports[slug] = report = folder.report(file or f"workflows/{slug}/workflow.yaml")
        checks.check_name(slug, report)
        if file is None:
            report.error(
                (), "this file is missing. This release runs no workflow.json or workflow.mjs."
            )
        elif bundle := read_bundle(folder, slug, file, skills, mounts):
            version.bundles[slug] = bundle
    for path in folder.files:
        if (
            path.startswith("workflows/")
            and path.count("/") == 1
            and path.endswith((".yaml", ".yml"))
        ):
            folder.report(path).error(
                (), "each workflow has a folder: workflows/<slug>/workflow.yaml"
            )
    if not reports:
        folder.report("workflows/").error(
            (), "there is no workflow. Add workflows/<slug>/workflow.yaml."
        )
    return reports


def _deployment_files(folder: Folder) -> Iterator[tuple[str, Report]]:
    paths = (path for path in folder.files if path.startswith("deployments/"))
    for stem in sorted(
        {path.rpartition(".")[0] for path in paths if path.endswith((".yaml", ".yml"))}
    ):
        if file := folder.find_yaml(stem):
            name = stem.removeprefix("deployments/")
            checks.check_name(name, folder.report(file))
            yield name, folder.report(file)
