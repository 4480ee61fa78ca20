"""Checks a package by itself, with the readers that an environment uses, and finds its needs."""

import re
from dataclasses import dataclass, field
from importlib.metadata import version as installed_version

from hookline.definitions import agents
from hookline.definitions.bundles import read_bundle, read_script_bundle
from hookline.definitions.checks.resources import delegations
from hookline.definitions.pipeline_files import read_pipeline
from hookline.definitions.reading.documents import read_document
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import KeyPath, Problem, Report, did_you_mean
from hookline.definitions.reading.strict import load
from hookline.definitions.skills import Skill, read_skill
from hookline.definitions.workflow import Workflow
from hookline_deployments.packages import ranges
from hookline_deployments.packages.contents import PAYLOAD, payload_of
from hookline_deployments.packages.manifest import (
    KINDS,
    MANIFEST,
    NAME_ADVICE,
    Manifest,
    Need,
    Type,
    folder_of,
    is_name,
    read_manifest,
)
from hookline_deployments.versions import directories

_PRIVATE_KEY = re.compile(rb"\s*-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----")


@dataclass
class Findings:
    """Only `problems` can be relied on while it holds an error."""

    manifest: Manifest | None = None
    id: str = ""
    needs: dict[str, Need] = field(default_factory=dict)
    agent_ids: set[str] = field(default_factory=set)
    """Those by which a pipeline's steps name their agents."""
    problems: list[Problem] = field(default_factory=list)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


def lint(source: Folder) -> Findings:
    found, report = Findings(), source.report(MANIFEST)
    if MANIFEST in source.files:
        found.manifest = read_manifest(source.files[MANIFEST], report)
    else:
        report.error((), "this file is missing")
    if found.manifest:
        _check_manifest(found.manifest, found, report)
        _Payload(source, found.manifest, found).check()
    for path, content in source.files.items():
        if _PRIVATE_KEY.match(content):
            source.report(path).error((), "this is a private key. Move it out of the package.")
    found.problems = sorted([*source.problems, *found.problems], key=lambda problem: problem[:2])
    return found


def _check_manifest(manifest: Manifest, found: Findings, report: Report) -> None:
    for at, name, range, relation in manifest.declared:
        if not is_name(name):
            report.error(at, f"{name!r} {NAME_ADVICE}")
        elif name == manifest.package.name:
            report.error(at, "a package cannot depend on itself")
        elif name in found.needs:
            report.error(at, "this is in another table of dependencies too. Keep one.")
        else:
            found.needs[name] = Need(name=name, range=range, relation=relation)
    # Only a warning, since a package from another platform counts in that platform's versions.
    least, own = manifest.package.min_platform_version, installed_version("hookline")
    if least and ranges.is_version(own) and ranges.compare(least, own) > 0:
        at = ("package", "min_platform_version")
        report.warning(at, f"this is Hookline {own}, so the package may not work here")


class _Payload:
    """Laid out as it would be installed."""

    def __init__(self, source: Folder, manifest: Manifest, found: Findings) -> None:
        self._source, self._found = source, found
        self._type, self._name = manifest.package.type, manifest.package.name
        self._root = f"{folder_of(self._type, self._name)}/"
        payload = payload_of(source.files)
        self._folder = Folder({self._root + path: content for path, content in payload.items()})

    def check(self) -> None:
        kind, files, whole = KINDS[self._type], self._folder.files, self._source.report(PAYLOAD)
        self._found.id = agents.id_of(kind.noun, self._name)
        if sum(map(len, files.values())) > directories.MAX_BYTES:
            limit = directories.MAX_BYTES // 1_000_000
            whole.warning((), f"an environment that holds more than {limit} MB cannot be published")
        entries = [entry for entry in kind.entries if self._root + entry in files]
        if not entries:
            whole.error((), f"this type of package needs {' or '.join(kind.entries)} here")
        elif entries[1:]:
            whole.error((), f"this has {' and '.join(entries)}. Keep one.")
        else:
            self._read(entries[0], self._folder.report(self._root + entries[0]))
        self._found.problems += (
            problem._replace(
                file=problem.file.replace(self._root, PAYLOAD, 1),
                message=problem.message.replace(self._root, PAYLOAD),
            )
            for problem in self._folder.problems
        )

    def _read(self, entry: str, report: Report) -> None:
        match entry:
            case "workflow.json":
                self._pipeline(report)
            case "workflow.yaml" | "workflow.yml":
                self._machine(report)
            case "workflow.mjs":
                read_script_bundle(self._folder, self._name, report.file)
            case "AGENT.md":
                if agent := agents.read_agent(self._folder, self._name)[0]:
                    self._found.id = agent.id or self._found.id
                    self._need_all(agent.competency, "competency", ("competency",), report)
                    self._need_all(agent.skills, "skill", ("skills",), report)
            case "COMPETENCY.md":
                if competency := agents.read_competency(self._folder, self._name)[0]:
                    self._need_all(competency.skills, "skill", ("skills",), report)
            case _:
                read_skill(self._folder, self._name)

    def _pipeline(self, report: Report) -> None:
        if (pipeline := read_pipeline(self._folder.files[report.file], report)) is None:
            return
        required = pipeline.agents_required
        self._need_all(required, "agent-template", ("agents_required",), report)
        if report.doubts(("agents_required",)):
            return
        usual_ids = {agents.id_of("agent", name) for name in required}
        for index, agent in pipeline.calls.items():
            at = ("steps", index, [*pipeline.steps[index].agents][-1])
            if agent.by == "id":
                self._found.agent_ids.add(agent.value.lower())
                if agent.value.lower() not in usual_ids:
                    report.warning(at, "installing fails unless a required agent declares this id")
            elif agent.value not in required:
                hint = did_you_mean(agent.value, required) or " Add it."
                report.error(at, f"{agent.value!r} is not in agents_required.{hint}")

    def _machine(self, report: Report) -> None:
        # A first reading tells which skills it names, and those are then taken to be there.
        aside = Report(report.file)
        document = read_document(self._folder.files[report.file], aside)
        draft = None if document is None else load(Workflow, document, aside)
        named = (*draft.grants("skills"), *draft.denials("skills")) if draft else ()
        skills = {each.entry: Skill("", {}) for each in named}
        if (bundle := read_bundle(self._folder, self._name, report.file, skills, None)) is None:
            return
        for at, _, skill in bundle.workflow.grants("skills"):
            self._need(skill, "skill", at, report)
        for at, callee in delegations(bundle.workflow):
            if (name := agents.name_in(callee) or callee) not in self._found.needs:
                report.warning(at, f"{name} is not a dependency, so the environment must have it")

    def _need_all(self, names: list[str], type: Type, at: KeyPath, report: Report) -> None:
        for index, name in enumerate(names):
            self._need(name, type, (*at, index), report)

    def _need(self, name: str, type: Type, at: KeyPath, report: Report) -> None:
        """The manifest may already have given the range and the relation."""
        if not is_name(name):
            report.error(at, f"{name!r} {NAME_ADVICE}")
            return
        need = self._found.needs.get(name) or Need(name=name)
        if name == self._name or need.type not in (None, type):
            report.error(at, f"{name!r} cannot name two packages. Rename one.")
        else:
            self._found.needs[name] = need.model_copy(update={"type": type})
