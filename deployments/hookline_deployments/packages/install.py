"""Installs a package and its cascade. All is fetched and checked before anything is written."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from hookline.core.errors import Conflict, Invalid
from hookline_deployments.packages import disk, ranges, signing, transaction
from hookline_deployments.packages.contents import payload_of
from hookline_deployments.packages.lock import (
    LOCK,
    Locked,
    entry_for,
    fingerprint,
    lock_bytes,
    read_lock,
)
from hookline_deployments.packages.manifest import KINDS, Need, folder_of
from hookline_deployments.packages.package import Package, Release
from hookline_deployments.packages.registry import Catalog
from hookline_deployments.packages.resolution import resolve


@dataclass
class Outcome:
    packages: list[dict[str, str | None]] = field(default_factory=list)
    """The cascade, with what became of each package."""
    warnings: list[str] = field(default_factory=list)


def install(
    wanted: Need, directory: Path, catalog: Catalog, trusted: list[str], force: bool
) -> Outcome:
    with _held(directory):
        was_interrupted = transaction.recover(directory)
        plan = _Plan(directory, catalog, trusted, force)
        if was_interrupted:
            plan.outcome.warnings.append("an earlier install was interrupted, and has been undone")
        plan.make(wanted)
        if plan.writes:
            transaction.apply(directory, plan.writes, plan.removals)
    return plan.outcome


@contextmanager
def _held(directory: Path) -> Iterator[None]:
    """Makes the folder if need be, but leaves no empty one behind."""
    missing = [each for each in (directory, *directory.parents) if not each.exists()]
    if not (missing or directory.is_dir()):
        raise Invalid(f"{directory} is not a folder")
    directory.mkdir(parents=True, exist_ok=True)
    try:
        with disk.exclusively(directory):
            yield
    finally:
        for folder in missing:
            with suppress(OSError):
                folder.rmdir()


class _Plan:
    def __init__(self, directory: Path, catalog: Catalog, trusted: list[str], force: bool) -> None:
        self._directory, self._catalog = directory, catalog
        self._trusted, self._force = trusted, force
        self._before = read_lock(directory)
        self._after = dict(self._before)
        self._in_the_way: list[str] = []
        self.writes: dict[str, bytes] = {}
        self.removals: list[str] = []
        self.outcome = Outcome()

    def make(self, wanted: Need) -> None:
        cascade = resolve(wanted, self._before, self._catalog)
        for name, release in cascade.items():
            held = self._before.get(name)
            if held and held.version == release.version:
                action = self._keep(name, held)
            else:
                action = self._replace(name, held, release)
            entry = self._after[name]
            signing.check_trust(f"{name} {entry.version}", entry.publisher_key, self._trusted)
            self.outcome.packages.append(
                {"name": name, "version": entry.version, "type": entry.type, "id": entry.id}
                | {"action": action, "previous": held.version if held else None}
            )
        root = self._after[wanted.name]
        self._after[wanted.name] = root.model_copy(update={"requested": wanted.range})
        self._check_way()
        self._note_gaps(wanted, cascade)
        if self._after != self._before:
            transaction.check_inside(self._directory, [LOCK])
            self.writes[LOCK] = lock_bytes(self._after)

    def _keep(self, name: str, held: Locked) -> str:
        """Brings back missing files, and edited ones only by force."""
        paths = held.paths(name)
        found = {path: self._fingerprint(path) for path in paths}
        missing = [path for path in paths if found[path] is None]
        edited = [path for path in paths if found[path] not in (None, paths[path])]
        if self._force:
            self._in_the_way += edited
            missing += edited
        else:
            kept = "was edited, and is kept. --force brings back the package's own."
            self.outcome.warnings += (f"{path} {kept}" for path in edited)
        if not missing:
            return "unchanged"
        package = self._catalog.fetch(name, held.release)
        if entry_for(package, held.requested) != held:
            raise Conflict(f"{name} {held.version} is not as {LOCK} describes it")
        files = _laid_out(package)
        transaction.check_inside(self._directory, missing)
        self.writes |= {path: files[path] for path in missing}
        return "restored"

    def _replace(self, name: str, held: Locked | None, release: Release) -> str:
        package = self._catalog.fetch(name, release)
        if held:
            self._check_succession(held, package)
        self._check_ids(package)
        self._after[name] = entry = entry_for(package, held.requested if held else None)
        old, new = held.paths(name) if held else {}, entry.paths(name)
        # A workflow.yaml of the user's could not stand beside the package's workflow.json.
        rivals = [f"{folder_of(entry.type, name)}/{each}" for each in KINDS[entry.type].entries]
        paths = sorted({*old, *new, *rivals})
        transaction.check_inside(self._directory, paths)
        for path in paths:
            if self._fingerprint(path) not in (None, old.get(path), new.get(path)):
                self._in_the_way.append(path)
        self.removals += (path for path in paths if path not in new)
        self.writes |= _laid_out(package)
        self.outcome.warnings += (
            f"{package.label}: {problem.message}"
            for problem in package.findings.problems
            if problem.path == ("package", "min_platform_version")
        )
        if not held:
            return "installed"
        return "upgraded" if ranges.compare(release.version, held.version) > 0 else "downgraded"

    def _check_succession(self, held: Locked, package: Package) -> None:
        is_vouched_for = self._force and package.publisher in self._trusted
        if held.publisher_key not in (None, package.publisher) and not is_vouched_for:
            found = f"is signed by {package.publisher}" if package.publisher else "is not signed"
            raise Conflict(
                f"{package.label} {found}, but {LOCK} has the publisher key {held.publisher_key}. "
                "If the publisher has a new key, name it with --trust and add --force."
            )
        if package.findings.id != held.id and not self._force:
            raise Conflict(
                f"{package.label} has the id {package.findings.id}, but {LOCK} has {held.id}. "
                "What refers to that id would break. --force accepts this."
            )

    def _check_ids(self, package: Package) -> None:
        """What the package needs is in the plan by now."""
        for name, entry in self._after.items():
            if entry.id == package.findings.id and name != package.name:
                raise Conflict(f"{package.label} has the same id as {name}: {entry.id}")
        agents = [n.name for n in package.findings.needs.values() if n.type == "agent-template"]
        if all(name in self._after for name in agents):
            known = {self._after[name].id for name in agents}
            if unknown := sorted(package.findings.agent_ids - known):
                raise Invalid(
                    f"{package.label} calls the agent {unknown[0]!r}, "
                    "but none in its agents_required has that id"
                )

    def _check_way(self) -> None:
        if self._in_the_way and not self._force:
            heading = "nothing was installed, since these files were written or edited here:"
            advice = "Move them away, or add --force to replace them."
            raise Conflict("\n".join([heading, *(f"  {p}" for p in self._in_the_way), advice]))
        self.outcome.warnings += (
            f"{path} was written or edited here, and is now "
            + ("overwritten" if path in self.writes else "removed")
            for path in self._in_the_way
        )

    def _note_gaps(self, wanted: Need, cascade: dict[str, Release]) -> None:
        self.outcome.warnings += (
            f"{need}, {'a peer' if need.relation == 'peer' else 'an optional dependency'} "
            f"of {name}, is not installed"
            for name, release in cascade.items()
            for need in release.needs
            if need.name not in self._after
        )
        offered = [release.version for release in self._catalog.releases(wanted.name)]
        chosen = cascade[wanted.name].version
        allowed = [version for version in offered if ranges.allows(wanted.range, version)]
        if (best := max([chosen, *allowed], key=ranges.preference)) != chosen:
            self.outcome.warnings.append(
                f"{wanted.name} {best} is newer, but does not fit. "
                f"Installing {wanted.name}@{best} says why."
            )

    def _fingerprint(self, path: str) -> str | None:
        file = self._directory / path
        return fingerprint(file.read_bytes()) if file.is_file() else None


def _laid_out(package: Package) -> dict[str, bytes]:
    folder = folder_of(package.manifest.package.type, package.name)
    return {f"{folder}/{path}": content for path, content in payload_of(package.files).items()}
