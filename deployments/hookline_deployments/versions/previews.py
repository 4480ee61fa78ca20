"""What making a version current would change, worked out without I/O."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from hookline.core.launches import HARNESS_PREFIX
from hookline.core.snapshots import Status
from hookline.definitions import agents
from hookline.definitions.reading.descriptions import describe_fields
from hookline.definitions.reading.problems import Problem
from hookline.store.environments.versions import SessionCount, StoredVersion
from hookline_deployments.versions.version import Version

Missing = Literal["workflow", "state"]


class _Shape(BaseModel):
    model_config = ConfigDict(json_schema_extra=describe_fields)


class Difference(_Shape):
    added: list[str]
    changed: list[str]
    removed: list[str]

    @classmethod
    def between(cls, old: Mapping[str, Any], new: Mapping[str, Any]) -> "Difference":
        return cls(
            added=sorted(new.keys() - old.keys()),
            changed=sorted(name for name in new.keys() & old.keys() if new[name] != old[name]),
            removed=sorted(old.keys() - new.keys()),
        )


class Changes(_Shape):
    files: Difference
    vars: Difference
    """The names of the overrides. A new default shows as a change to hookline.yaml."""

    @classmethod
    def between(cls, old: StoredVersion | None, new: StoredVersion) -> "Changes":
        return cls(
            files=Difference.between(old.files if old else {}, new.files),
            vars=Difference.between(old.vars if old else {}, new.vars),
        )


class Diagnostic(_Shape):
    file: str
    line: int
    column: int
    path: str
    severity: Literal["error", "warning"]
    """An error is whatever makes publishing refuse."""
    message: str
    text: str
    """All of that in one line, as publishing words it."""

    @classmethod
    def of(cls, problem: Problem) -> "Diagnostic":
        if problem.severity == "blocker":
            problem = problem._replace(severity="error")
        return cls.model_validate(problem.as_json() | {"text": str(problem)})


class SessionGroup(_Shape):
    version: str
    workflow: str
    state: str | None
    status: Status
    count: int
    missing: Missing | None
    """What the new files no longer have. The sessions end their turn on their own version."""


class Preview(_Shape):
    environment: str
    version: str
    """The id that the files and values would have."""
    current: str | None
    """Null for an environment that does not exist yet."""
    publishable: bool
    changes: Changes
    problems: list[Diagnostic]
    sessions: list[SessionGroup]
    """The unfinished ones that would stay on another version."""


def preview(
    version: Version, current: StoredVersion | None, unfinished: Iterable[SessionCount]
) -> Preview:
    faulty = {problem.file for problem in version.problems if problem.severity == "error"}
    return Preview(
        environment=version.environment,
        version=version.id,
        current=current.id if current else None,
        publishable=version.is_publishable,
        changes=Changes.between(current, version.stored),
        problems=[Diagnostic.of(problem) for problem in version.problems],
        sessions=[
            SessionGroup(
                **group._asdict(), count=group.sessions, missing=_missing(version, group, faulty)
            )
            for group in unfinished
        ],
    )


def _has_workflow(version: Version, slug: str) -> bool:
    """Also one that has errors. A harness is the server's, and in no version's files."""
    return (
        slug in version.runnables
        or slug in version.folder.subfolders("workflows")
        or agents.name_in(slug) in version.agent_ids
        or slug.startswith(HARNESS_PREFIX)
    )


def _missing(version: Version, group: SessionCount, faulty: set[str]) -> Missing | None:
    """A file with errors is read only in part, so what it seems to lack may well be there."""
    slug = group.workflow
    if not _has_workflow(version, slug):
        return "workflow"
    bundle = version.bundles.get(slug)
    # An agent's states are Hookline's own, and a script names its phases as it runs.
    if bundle is None or bundle.script or group.state is None:
        return None
    if any(file.startswith(f"workflows/{slug}/workflow.") for file in faulty):
        return None
    pipeline = bundle.pipeline
    states = [step.name for step in pipeline.steps] if pipeline else bundle.workflow.states
    return None if group.state in states else "state"
