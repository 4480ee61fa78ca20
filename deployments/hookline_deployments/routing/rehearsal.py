"""What other files would have made of the deliveries that really came."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from hookline.core import clock
from hookline.core.deliveries import Delivery, Firing, Verdict
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline_deployments.cases.patterns import same
from hookline_deployments.routing.routes import route_request
from hookline_deployments.versions.version import Version

EXAMPLES = 3

Kind = Literal["newly_rejected", "no_longer_fired", "newly_fired", "changed_key", "changed_inputs"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""The gravest first."""

Target = tuple[str, str]
"""A workflow and a trigger. Routes are known by this, since their order may have changed."""

_ABSENT = object()


class Change(NamedTuple):
    kind: Kind
    workflow: str
    trigger: str
    detail: str
    had_fired: bool = False
    """For `newly_rejected`."""


@dataclass
class Example:
    delivery: str
    received_at: str
    event: str | None
    detail: str


@dataclass
class RoutingChange:
    kind: Kind
    deployment: str
    workflow: str
    trigger: str
    count: int = 0
    had_fired: int = 0
    """How many of the newly rejected had fired. The others had been filtered out."""
    already: int = 0
    """How many the version that is published now treats in the same way."""
    examples: list[Example] = field(default_factory=list)


@dataclass
class Routing:
    """What one version makes of one delivery."""

    fired: defaultdict[Target, list[Firing | None]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """None for one whose inputs can no longer be worked out."""
    unfired: dict[Target, Verdict] = field(default_factory=dict)
    rejections: Counter[Target] = field(default_factory=Counter)
    why_none: str | None = None
    """Why no route saw it."""
    is_rejected: bool = False

    @classmethod
    def of(cls, delivery: Delivery, inputs: Delivery | None) -> "Routing":
        routing = cls(why_none=delivery.note, is_rejected=delivery.outcome == "rejected")
        firings = {firing.route: firing for firing in inputs.firings} if inputs else {}
        for index, verdict in enumerate(delivery.verdicts):
            target = verdict.workflow, verdict.trigger
            # What admission turned away, the routes had let through.
            if verdict.outcome == "fired" or (verdict.outcome == "rejected" and index in firings):
                routing.fired[target].append(firings.get(index))
                routing.is_rejected = False
            elif verdict.outcome == "rejected":
                routing.unfired[target] = verdict
                routing.rejections[target] += 1
            else:
                routing.unfired.setdefault(target, verdict)
        return routing


def reroute(version: Version, delivery: Delivery) -> Delivery | None:
    """None if the version has no such deployment, or one that reads another kind of event."""
    deployment = version.deployments.get(name := delivery.deployment or "")
    if not (deployment and delivery.request and deployment.source.type == delivery.source_type):
        return None
    return route_request(version, name, delivery.request, delivery.received_at)[0]


class Rehearsal:
    def __init__(self, proposed: Version, current: Version | None) -> None:
        self._proposed = proposed
        self._current = current
        self._differences: dict[tuple[Kind, str, str, str], RoutingChange] = {}
        self._firsts: dict[str, str] = {}
        """By the id that it would now have, the first delivery to fire under it."""
        self.seen = Counter[str]()
        """How many deliveries each deployment had."""
        self.changed = self.broken = 0
        """How many differ in any way, and how many that fired would be rejected."""
        self.sessions: dict[str, bool] = {}
        """Those that would still be fired, and whether a delivery of theirs differs."""

    @property
    def differences(self) -> list[RoutingChange]:
        return sorted(self._differences.values(), key=lambda d: (KINDS.index(d.kind), -d.count))

    def take(self, delivery: Delivery, then: Version) -> None:
        """Oldest first. `then` is the version that routed it."""
        self.seen[name := delivery.deployment or ""] += 1
        inputs = reroute(then, delivery)
        before = Routing.of(delivery, inputs)
        routed = inputs if then.id == self._proposed.id else reroute(self._proposed, delivery)
        after = _routing(routed)
        id = routed.id if routed and routed.firings and routed.sender_id else None
        if id and (first := self._firsts.setdefault(id, delivery.id)) != delivery.id:
            after = Routing(why_none=f"its id would make it a repeat of {first}")
        changes = list(_changes(before, after))
        for verdict in delivery.verdicts:
            if verdict.session and after.fired.get((verdict.workflow, verdict.trigger)):
                self.sessions[verdict.session] = self.sessions.get(verdict.session) or bool(changes)
        if not changes:
            return
        self.changed += 1
        self.broken += any(change.had_fired for change in changes)
        published: list[Change] = []
        if self._current and self._current.id != then.id:
            published += _changes(before, _routing(reroute(self._current, delivery)))
        for change in {change[:3]: change for change in changes}.values():
            key = change.kind, name, change.workflow, change.trigger
            difference = self._differences.setdefault(key, RoutingChange(*key))
            difference.count += 1
            difference.had_fired += change.had_fired
            difference.already += change in published
            if len(difference.examples) < EXAMPLES:
                when = clock.rfc3339(delivery.received_at)
                difference.examples.append(
                    Example(delivery.id, when, delivery.event, change.detail)
                )


def _routing(routed: Delivery | None) -> Routing:
    if routed is None:
        return Routing(why_none="the deployment is gone, or has another kind of source")
    return Routing.of(routed, routed)


def _changes(before: Routing, after: Routing) -> Iterator[Change]:
    targets = dict.fromkeys([*before.fired, *after.fired, *after.rejections])
    is_lost = after.is_rejected and bool(before.fired)
    for target in targets:
        old, new = before.fired.get(target, []), after.fired.get(target, [])
        verdict = after.unfired.get(target)
        why = (verdict and verdict.reason) or after.why_none or "no route leads there"
        is_refused = after.rejections[target] > before.rejections[target]
        if is_refused or (is_lost and old and not after.rejections):
            yield Change("newly_rejected", *target, why, is_lost or len(new) < len(old))
        elif len(new) < len(old):
            yield Change("no_longer_fired", *target, why)
        if len(new) > len(old) and (firing := new[-1]):
            given = firing.variables | ({"(message)": firing.message} if firing.message else {})
            manner = "" if firing.hold is None else ", for a session that exists (`start: false`)"
            yield Change("newly_fired", *target, f"with {_shown(given, 300)}{manner}")
        for one, other in zip(old, new, strict=False):
            if one and other:
                yield from _changes_within(target, one, other)
    if after.is_rejected and not (before.is_rejected or targets):
        yield Change("newly_rejected", "", "", after.why_none or "")
    elif is_lost and after.rejections and not after.rejections - before.rejections:
        # It was rejected there before too, but another route took it.
        target = next(iter(after.rejections))
        yield Change("newly_rejected", *target, after.unfired[target].reason or "", had_fired=True)


def _changes_within(target: Target, old: Firing, new: Firing) -> Iterator[Change]:
    if old.hold is None and new.hold is not None:
        yield Change("no_longer_fired", *target, "with `start: false` it would start no session")
    elif old.hold is not None and new.hold is None:
        yield Change("newly_fired", *target, "without `start: false` it may start a session")
    if old.key != new.key:
        yield Change("changed_key", *target, f"{_shown(old.key)} → {_shown(new.key)}")
    was, now = (
        {**firing.variables, "(message)": firing.message, "(on_finished)": firing.on_finished}
        for firing in (old, new)
    )
    if changed := changed_values(was, now):
        yield Change("changed_inputs", *target, "; ".join(changed))


def changed_values(was: dict[str, Any], now: dict[str, Any]) -> list[str]:
    pairs = ((name, was.get(name, _ABSENT), now.get(name, _ABSENT)) for name in was | now)
    return [f"{name}: {_shown(a)} → {_shown(b)}" for name, a, b in pairs if not same(a, b)]


def _shown(value: Any, length: int = 80) -> str:
    return "(not set)" if value is _ABSENT else excerpt(to_json(value), length)
