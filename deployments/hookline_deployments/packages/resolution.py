"""Chooses a version of each package, so that every range holds."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple, Protocol

import resolvelib

from hookline.core.errors import Conflict, HooklineError, NotFound
from hookline_deployments.packages import ranges
from hookline_deployments.packages.lock import LOCK, Locked
from hookline_deployments.packages.manifest import Need
from hookline_deployments.packages.package import Release

_MAX_ROUNDS = 5000
_MAX_LISTED = 10


class Offer(Protocol):
    def releases(self, name: str) -> list[Release]: ...


class _Choice(NamedTuple):
    name: str
    release: Release | None
    """None leaves the package out, which peers and optional dependencies allow."""


def resolve(wanted: Need, locked: Mapping[str, Locked], offer: Offer) -> dict[str, Release]:
    """The wanted package and all that it brings, each after what it needs.

    Installed packages outside that cascade stay as they are, and their ranges hold.
    """
    root = wanted.name
    movable = _reach(root, offer.releases) if locked else set()
    while True:
        chosen = _Provider(wanted, locked, offer, movable).solve()
        # That was the reach of all versions, and the chosen ones may need less.
        if movable & locked.keys() <= (cascade := _cascade(root, chosen)).keys():
            break
        movable &= cascade.keys()
    if root in locked and cascade[root].version == locked[root].version:
        # Nothing new was asked for, so the pins hold, unless the lock contradicts itself.
        with suppress(Conflict):
            cascade = _cascade(root, _Provider(wanted, locked, offer, ()).solve())
    graph = {name: [n for n in _brought(cascade[name]) if n in cascade] for name in sorted(cascade)}
    try:
        return {name: cascade[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        cycle = " → ".join(reversed(error.args[1]))
        raise Conflict(f"these packages depend on each other in a cycle: {cycle}") from None


def _brought(release: Release) -> list[str]:
    return [need.name for need in release.needs if need.relation != "peer"]


def _reach(root: str, releases: Callable[[str], Iterable[Release]]) -> set[str]:
    reached = [root]
    for name in reached:
        reached += {each for release in releases(name) for each in _brought(release)} - {*reached}
    return set(reached)


def _cascade(root: str, chosen: Mapping[str, Release]) -> dict[str, Release]:
    reached = _reach(root, lambda name: [chosen[name]] if name in chosen else [])
    return {name: release for name, release in chosen.items() if name in reached}


class _Provider(resolvelib.AbstractProvider[Need, _Choice, str]):
    def __init__(
        self, wanted: Need, locked: Mapping[str, Locked], offer: Offer, movable: Collection[str]
    ) -> None:
        self._wanted, self._locked, self._offer, self._movable = wanted, locked, offer, movable

    def solve(self) -> dict[str, Release]:
        roots = {name: Need(name=name, range=each.requested) for name, each in self._locked.items()}
        roots[self._wanted.name] = self._wanted
        resolver = resolvelib.Resolver(self, resolvelib.BaseReporter())
        try:
            result = resolver.resolve(roots.values(), max_rounds=_MAX_ROUNDS)
        except resolvelib.ResolutionImpossible as failure:
            raise self._explain(failure.causes) from None
        except resolvelib.ResolutionTooDeep:
            raise Conflict("too many versions had to be tried. Narrow the ranges.") from None
        return {name: release for name, release in result.mapping.values() if release}

    def identify(self, requirement_or_candidate: Need | _Choice) -> str:
        return requirement_or_candidate.name

    def get_preference(
        self,
        identifier: str,
        resolutions: Any,
        candidates: Any,
        information: Mapping[str, Iterator[Any]],
        backtrack_causes: Any,
    ) -> tuple[bool, bool, str]:
        # The wanted package first, so that it is the last to give way to an older version.
        only_peer = all(each.requirement.relation == "peer" for each in information[identifier])
        return identifier != self._wanted.name, only_peer, identifier

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Need]],
        incompatibilities: Mapping[str, Iterator[_Choice]],
    ) -> list[_Choice]:
        needs, failed = list(requirements[identifier]), list(incompatibilities[identifier])
        only_peer = all(need.relation == "peer" for need in needs)
        releases = [] if only_peer else self._releases(identifier)
        return [
            choice
            for choice in (_Choice(identifier, release) for release in (*releases, None))
            if choice not in failed and all(self.is_satisfied_by(need, choice) for need in needs)
        ]

    def is_satisfied_by(self, requirement: Need, candidate: _Choice) -> bool:
        if (release := candidate.release) is None:
            return requirement.relation != "required"
        is_right_type = requirement.type in (None, release.type)
        return is_right_type and ranges.allows(requirement.range, release.version)

    def get_dependencies(self, candidate: _Choice) -> Sequence[Need]:
        return candidate.release.needs if candidate.release else ()

    def _releases(self, name: str) -> list[Release]:
        """Best first."""
        held = self._locked.get(name)
        if held and name not in self._movable:
            return [held.release]
        found = {release.version: release for release in self._offer.releases(name)}
        if held and found.setdefault(held.version, held.release).archive_hash != held.archive_hash:
            raise Conflict(
                f"{name} {held.version} in the registry does not match its hash in {LOCK}. "
                "A published version never changes, so one of them was tampered with or rebuilt."
            )
        return [found[version] for version in sorted(found, key=ranges.preference, reverse=True)]

    def _explain(self, causes: Iterable[Any]) -> HooklineError:
        asked: dict[str, list[str]] = {}
        for need, parent in causes:
            if parent:
                who = f"{parent.name} {parent.release.version} needs"
            else:
                who = "you asked for" if need is self._wanted else f"{LOCK} holds"
            wish = f"{who} {need}" + (f" as {need.type}" if need.type else "")
            asked.setdefault(need.name, []).append(wish)
        lines = []
        for name, wishes in asked.items():
            why = "; ".join(list(dict.fromkeys(wishes))[:_MAX_LISTED])
            if not (releases := self._releases(name)):
                return NotFound(f"there is no package {name} in {self._offer} ({why})")
            versions = ", ".join(release.version for release in releases[:_MAX_LISTED])
            is_held = name in self._locked and name not in self._movable
            there = "Installed" if is_held else "Published"
            lines.append(
                f"no version of {name} fits: {why}. {there} as {releases[0].type}: {versions}."
            )
        return Conflict("\n".join(lines))
