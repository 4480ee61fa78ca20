"""Where a call is made from, and the skills, mounts and paths that are within reach there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from hookline.core.texts import excerpt
from hookline.definitions.governance import paths
from hookline.definitions.governance.grants import MountGrant
from hookline.definitions.governance.tool_names import Access
from hookline.definitions.workflow import Kind, State, Workflow


class Above(NamedTuple):
    """A workflow that called this one, directly or not."""

    slug: str
    workflow: Workflow
    variables: Mapping[str, Any]


class Denials(NamedTuple):
    source: str
    entries: Sequence[Any]
    workflow: Workflow
    variables: Mapping[str, Any]
    """What its references stand for. A child's variables must not steer an ancestor's denial."""


@dataclass(frozen=True, slots=True)
class Scope:
    workflow: Workflow
    slug: str
    variables: Mapping[str, Any]
    mounts: Mapping[str, bool] = field(default_factory=dict)
    """The environment's, and whether it lets each be written."""
    ancestors: Sequence[Above] = ()
    script: Literal["hook", "eval"] | None = None
    """Set for a script that is not the state's own. A hook has the whole workflow's authority."""

    @property
    def state(self) -> State:
        return self.workflow.states[self.slug]

    @property
    def caller(self) -> str:
        return self.script or self.state.type

    def denials(self, kind: Kind) -> Iterator[Denials]:
        workflow, variables = self.workflow, self.variables
        source = f"{kind}.forbid_always"
        yield Denials(source, getattr(workflow, kind).forbid_always, workflow, variables)
        for above in self.ancestors:
            entries = getattr(above.workflow, kind).forbid_always
            inherited = f"{source} of the calling workflow {above.slug}"
            yield Denials(inherited, entries, above.workflow, above.variables)
        if self.script != "hook":
            own = getattr(self.state, kind).forbid
            yield Denials(f"states.{self.slug}.{kind}.forbid", own, workflow, variables)

    def skill_fault(self, skill: str) -> str | None:
        granted = (*(self.workflow.skills.allow_always or ()), *(self.state.skills.allow or ()))
        return self._fault("skills", skill, self.script == "hook" or skill in granted)

    def mount_fault(self, mount: str, access: Access) -> str | None:
        anywhere = self._mount_grants(mount, list(self.workflow.states))
        here = anywhere if self.script == "hook" else self._mount_grants(mount, [self.slug])
        if (fault := self._fault("mounts", mount, bool(here))) or access == "read":
            return fault
        if not self.mounts[mount]:
            return f"hookline.yaml has the mount {mount} read-only"
        if all(grant.access != "read_write" for _, grant in anywhere):
            return f"the mount {mount} is read-only: no `mounts` list grants it as read_write"
        narrowing = [source for source, grant in here if grant.access == "read"]
        if narrowing and self.script != "hook":
            return f"{narrowing[0]} has the mount {mount} read-only"
        return None

    def mount_of(self, path: str) -> str | None:
        """The innermost mount that holds a normalised path."""
        holding = (mount for mount in self.mounts if paths.within(path, mount))
        return max(holding, key=len, default=None)

    def path_fault(self, written: str, access: Access) -> str | None:
        """Why no grant of a tool can open this path."""
        shown = repr(excerpt(written))
        if len(written) > paths.MAX_PATH:
            return f"a path has at most {paths.MAX_PATH} characters"
        if (path := paths.normalise(written)) is None:
            return f"{shown} leaves the workspace"
        first, *rest = path.split("/")
        if first in paths.CLOSED_FOLDERS:
            return f"{first}/ is closed"
        mount = self.mount_of(path)
        # Another system may read such a path as a different one.
        if (self.workflow.contract == 3 or mount) and paths.is_deceptive(written):
            return f"{shown} holds a backslash, an invisible character or a space beside a slash"
        if self.workflow.contract == 3 and first == self.variables.get("session"):
            return "paths start at the workspace's root, not at the session's id"
        if access == "write" and first in paths.READ_ONLY:
            return f"{shown} is read-only"
        if first == paths.SKILLS and rest:
            return self.skill_fault(rest[0])
        return self.mount_fault(mount, access) if mount else None

    def _fault(self, kind: Kind, name: str, is_granted: bool) -> str | None:
        what = f"the {kind[:-1]} {excerpt(name)}"
        for denials in self.denials(kind):
            if name in denials.entries:
                return f"{what} is forbidden by {denials.source}"
        if is_granted:
            return None
        lists = f"neither {kind}.allow_always nor states.{self.slug}.{kind}.allow"
        return f"the state {self.slug} lacks {what}: {lists} names it"

    def _mount_grants(self, mount: str, slugs: list[str]) -> list[tuple[str, MountGrant]]:
        lists = {f"states.{s}.mounts.allow": self.workflow.states[s].mounts.allow for s in slugs}
        lists["mounts.allow_always"] = self.workflow.mounts.allow_always
        return [
            (source, grant)
            for source, grants in lists.items()
            for grant in grants or ()
            if grant.mount == mount
        ]
