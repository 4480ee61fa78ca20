"""Reading, changing, trying and publishing drafts."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from hookline.core.access import Actor
from hookline.core.errors import Conflict, Invalid, NotFound
from hookline.definitions.reading.problems import Problem
from hookline.services.secrets import DEFAULT_ENVIRONMENT
from hookline.store.access.audit import Entry
from hookline.store.environments.versions import StoredVersion, for_trial
from hookline.store.store import Store
from hookline_deployments.checks.environment import reached_from
from hookline_deployments.checks.secrets import check_secrets
from hookline_deployments.drafts import edits
from hookline_deployments.drafts.shelves import Contents, DatabaseShelf, FolderShelf, Shelf
from hookline_deployments.versions import directories
from hookline_deployments.versions.environments import Environments
from hookline_deployments.versions.version import Version, read_version, version_of


class Draft(NamedTuple):
    version: Version
    """Its files, read as they would be published."""
    current: StoredVersion
    problems: list[Problem]
    """With what this server lacks for it, as blockers."""
    outdated: list[str]
    """Changed files of which another change has been published since."""


class Drafts:
    def __init__(
        self, environments: Environments, store: Store, folder: FolderShelf | None = None
    ) -> None:
        self._environments = environments
        self._store = store
        self._folder = folder
        self._last_read: dict[str, Version] = {}
        self._reading = asyncio.Lock()

    def shelf(self, environment: str) -> Shelf:
        if self._folder and environment == DEFAULT_ENVIRONMENT:
            return self._folder
        return DatabaseShelf(self._store.draft_files)

    async def files(self, environment: str) -> edits.Files:
        return (await self._contents(environment))[1].files

    async def get(self, environment: str) -> Draft:
        current, contents = await self._contents(environment)
        version = await self._read(current, contents.files)
        # The checks add to a version's problems, and a secret may be there the next time.
        checked = replace(version, folder=version.folder.copy())
        check_secrets(checked, self._environments.secrets)
        own = set(version.problems)
        problems = [p if p in own else p._replace(severity="blocker") for p in checked.problems]
        outdated = [
            path
            for path, change in sorted(contents.pending.items())
            if change.base != edits.digest(current.files.get(path))
        ]
        return Draft(version, current, problems, outdated)

    async def save(self, environment: str, asked: Sequence[edits.Edit]) -> edits.Files:
        """All of the edits or none. Returns the files as this left them."""
        return await self._change(environment, lambda _, files: edits.writes_for(files, asked))

    async def discard(self, environment: str, id: str, paths: list[str] | None, by: Actor) -> None:
        """Puts the current version's files back, if the draft is still the one named `id`."""
        undone: edits.Writes = {}

        def undo(current: StoredVersion, files: edits.Files) -> edits.Writes:
            _check_same(version_of(environment, files, current.vars).id, id)
            chosen = {*files, *current.files} if paths is None else paths
            undone.clear()
            undone.update({p: old for p in chosen if (old := current.files.get(p)) != files.get(p)})
            directories.check_nesting(edits.applied(files, undone))
            return undone

        await self._change(environment, undo)
        details = {"files": sorted(undone)}
        await self._store.audit.note_ahead(Entry(environment, by, "discarded", id, details))

    async def publish(self, environment: str, id: str, by: Actor, *, overwrite: bool) -> Version:
        draft = await self.get(environment)
        _check_same(draft.version.id, id)
        if draft.outdated and not overwrite:
            raise Conflict(
                f"another change to {', '.join(draft.outdated)} was published after the draft's "
                "began. Discard the draft's, or overwrite the other."
            )
        stored = draft.version.stored
        # Each save was checked, but not together with what has been published since.
        edits.check_whole(stored.files)
        return await self._environments.publish_checked(
            environment, stored.files, stored.vars, by, replacing=draft.current.id
        )

    async def snapshot(self, environment: str, workflows: Collection[str] | None) -> Version:
        """The draft as a version that serves no traffic. Faults elsewhere do not hinder it."""
        draft = await self.get(environment)
        needed = _reached(draft.version, workflows or ())

        def matters(problem: Problem) -> bool:
            folder, _, rest = problem.file.partition("/")
            if workflows is None or folder not in ("workflows", "deployments"):
                return True
            return folder == "workflows" and rest.partition("/")[0] in needed

        if faults := [p for p in draft.problems if p.severity != "warning" and matters(p)]:
            lines = (str(fault._replace(severity="error")) for fault in faults)
            raise Invalid("\n".join(["the draft cannot run yet:", *lines]))
        stored = for_trial(draft.version.stored)
        await self._store.versions.keep(stored)
        return replace(draft.version, stored=stored)

    async def _change(
        self, environment: str, decide: Callable[[StoredVersion, edits.Files], edits.Writes]
    ) -> edits.Files:
        while True:
            current, seen = await self._contents(environment)
            writes = await asyncio.to_thread(decide, current, seen.files)
            if not writes or await self.shelf(environment).write(current, seen, writes):
                return edits.applied(seen.files, writes)

    async def _contents(self, environment: str) -> tuple[StoredVersion, Contents]:
        # From the database, since this replica may lag. Twice, since a publish changes both.
        while id := (await self._store.versions.current()).get(environment):
            current = (await self._environments.pinned(id)).stored
            contents = await self.shelf(environment).read(current)
            if (await self._store.versions.current())[environment] == id:
                return current, contents
        raise NotFound(f"there is no environment {environment!r}")

    async def _read(self, current: StoredVersion, files: edits.Files) -> Version:
        environment = current.environment
        async with self._reading:
            last = self._last_read.get(environment)
            if last is None or (last.stored.files, last.stored.vars) != (files, current.vars):
                stored = version_of(environment, files, current.vars)
                self._last_read[environment] = last = await asyncio.to_thread(read_version, stored)
        return last


def _reached(version: Version, workflows: Collection[str]) -> set[str]:
    outlines = {slug: bundle.workflow for slug, bundle in version.runnables.items()}
    starts = [version.slug_for(each) for each in workflows]
    found = {each for slug in starts for each in reached_from(slug, outlines)}
    # A script names its agents only as it runs.
    if any(bundle.script for slug, bundle in version.bundles.items() if slug in found):
        found.update(each for agent in version.agents for each in reached_from(agent, outlines))
    return found


def _check_same(actual: str, expected: str) -> None:
    if actual != expected:
        raise Conflict("the draft has changed since it was shown. Look at its changes again.")
