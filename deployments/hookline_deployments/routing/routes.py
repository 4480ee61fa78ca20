"""From a source's event to a delivery with its firings. Nothing here needs a database."""

import hashlib
from collections.abc import Collection
from email.utils import parseaddr
from functools import partial
from typing import Any, NamedTuple

from hookline.core.deliveries import Delivery, Firing, Outcome, Request, Verdict
from hookline.core.errors import Conflict, Invalid, Unreadable
from hookline.core.flow import MAX_PRIORITY, Gate
from hookline.core.ids import derived_id, random_id
from hookline.core.texts import excerpt
from hookline.core.values import as_text, digest_of, to_json
from hookline.definitions.signatures import is_email
from hookline_deployments.routing.deployment import Route
from hookline_deployments.routing.expressions import EvaluationError, Expression, MissingField
from hookline_deployments.routing.firings import (
    Proposal,
    address,
    as_key,
    check_turn,
    find_workflow,
)
from hookline_deployments.sources.base import Arrival
from hookline_deployments.versions.version import Version

Scope = dict[str, Any]


class Replaying(NamedTuple):
    original: str
    caller_key: str | None
    id: str | None
    """That of the one replay which fires, if there is to be only one."""
    passed_over: frozenset[str] = frozenset()
    """The workflows that are not to get it again."""

    @classmethod
    def of(
        cls, original: Delivery, caller_key: str | None, *, rejected_only: bool = False
    ) -> "Replaying":
        id = caller_key and derived_id("dlv", original.id, caller_key)
        if rejected_only:
            id = derived_id("dlv", original.id, "rejected")
        if original.sender_id and original.outcome != "fired":
            # The event has yet to run, and its sender may still send it again, or has since.
            id = _given_id(original.environment, original.deployment or "", original.sender_id)
        fired = (verdict.workflow for verdict in original.verdicts if verdict.session)
        return cls(original.id, caller_key, id, frozenset(fired if rejected_only else ()))


def _given_id(environment: str, deployment: str, sender_id: str) -> str:
    return derived_id("dlv", environment, deployment, sender_id)


def route_request(
    version: Version, name: str, request: Request, now: int, *, replay: Replaying | None = None
) -> tuple[Delivery, Unreadable | Invalid | None]:
    """The delivery to store, and the fault that kept it from the routes if there was one."""
    source = version.deployments[name].source
    delivery = Delivery(
        random_id("dlv"), version.environment, name, version.id, now, "filtered", [],
        request=request, source_type=source.type,
    )  # fmt: skip
    if replay:
        delivery.replay_of, delivery.caller_key = replay.original, replay.caller_key
    try:
        arrival = source.read(request)
        delivery.event = arrival.event
        if source.own_id and not arrival.passed_over:
            arrival.id = _own_id(source.own_id, arrival.scope)
            arrival.scope |= {"id": arrival.id} if "id" in arrival.scope else {}
    except (Unreadable, Invalid) as fault:
        delivery.outcome, delivery.note = "rejected", str(fault)
        if source.repeats_exactly and not replay:
            delivery.id = derived_id(
                "dlv", version.id, name, digest_of([request.headers, request.query, request.body])
            )
        return delivery, fault
    delivery.sender_id, delivery.note = arrival.id or None, arrival.passed_over
    given = arrival.id and _given_id(version.environment, name, arrival.id)
    if repeatable := replay.id if replay else given:
        delivery.id = repeatable
    if not arrival.passed_over:
        _apply_routes(version, name, delivery, arrival, replay.passed_over if replay else ())
    if repeatable and not delivery.firings:
        # The sender's id stays free for a corrected event, or for a version that wants this one.
        digest = hashlib.sha256(request.body).hexdigest()
        delivery.id = derived_id("dlv", delivery.id, version.id, digest)
    return delivery, None


def _own_id(expression: Expression, scope: Scope) -> str:
    value = _evaluate(expression, scope, "id")
    if type(value) not in (str, int, float) or value == "":
        raise Invalid(f"id: expected text or a number, but found {excerpt(to_json(value))}")
    return as_text(value)


def _apply_routes(
    version: Version, name: str, delivery: Delivery, arrival: Arrival, served: Collection[str]
) -> None:
    for index, route in enumerate(version.deployments[name].routes):
        outcome: Outcome
        session: str | None = None
        reason: str | None
        try:
            if route.workflow in served:
                outcome, reason = "filtered", "the original delivery fired this workflow"
            elif reason := _filter(route, arrival.scope):
                outcome = "filtered"
            else:
                firing = _fire(version, route, delivery, index, arrival)
                delivery.firings.append(firing)
                outcome, session = "fired", firing.session
        except (Invalid, Conflict) as rejection:
            outcome, reason = "rejected", str(rejection)
        delivery.verdicts.append(Verdict(route.workflow, route.trigger, outcome, session, reason))
    if delivery.firings:
        delivery.outcome = "fired"
    elif delivery.receipt.rejections:
        delivery.outcome = "rejected"


def _filter(route: Route, scope: Scope) -> str | None:
    """Why the route does not want the delivery."""
    if route.when is None:
        return None
    try:
        holds = route.when.evaluate(scope)
    except MissingField as missing:
        return f"`when` is false, because {missing}"
    except EvaluationError as error:
        raise Invalid(f"when: {error}") from None
    if not isinstance(holds, bool):
        raise Invalid(f"when: expected true or false, but found {excerpt(to_json(holds))}")
    return None if holds else f"`when` is false: {excerpt(route.when.source, 200)}"


def _fire(
    version: Version, route: Route, delivery: Delivery, index: int, arrival: Arrival
) -> Firing:
    scope = arrival.scope
    inputs = {name: _evaluate(each, scope, f"input {name}") for name, each in route.inputs.items()}
    source = f"deployment:{delivery.deployment}"
    proposal = Proposal(route.workflow, route.trigger, source, delivery.received_at, inputs, scope)
    proposal.on_finished, proposal.files = route.on_finished, arrival.files
    proposal.message = None if route.message else arrival.message
    if arrival.thread is not None:
        proposal.on_finished, proposal.wants_reply = route.on_finished or "continue", True
    if route.key:
        proposal.key = as_key(_evaluate(route.key, scope, "key"))
    elif arrival.key is not None:
        proposal.key = as_key(arrival.key)
    if route.message and (message := _evaluate(route.message, scope, "message")) is not None:
        proposal.message = (
            message if isinstance(message, str) else to_json(message)
        ).strip() or None
    if route.start:
        check_turn(find_workflow(version, route.workflow), proposal)
    else:
        proposal.hold = route.hold
    firing = address(version, proposal, delivery.id, index)
    firing.subject, firing.depth, firing.thread = arrival.subject, arrival.depth, arrival.thread
    firing.is_confined = arrival.is_confined and not route.key
    firing.starters = _starters(version, route, arrival)
    _add_flow_control(version, delivery.deployment or "", firing, arrival)
    return firing


def _starters(version: Version, route: Route, arrival: Arrival) -> list[str]:
    people = list(arrival.starters)
    if arrival.thread is not None:
        chat, user = arrival.thread["sender"], arrival.scope["user"]
        known = version.config.person_with(chat, user["id"])
        people += filter(None, [known or (user["id"] and f"{chat}:{user['id']}"), user["email"]])
    if route.started_by:
        person = _evaluate(route.started_by, arrival.scope, "started_by")
        if not (isinstance(person, str) and 0 < len(person.strip()) <= 254):
            raise Invalid(f"started_by: expected a person, but found {excerpt(to_json(person))}")
        # `Ann <ann@example.com>` must bar the address.
        people += dict.fromkeys([person.strip(), *filter(is_email, parseaddr(person)[1:])])
    return people


def _add_flow_control(version: Version, name: str, firing: Firing, arrival: Arrival) -> None:
    scope = arrival.scope
    deployment = version.deployments[name]
    route, source = deployment.routes[firing.route], deployment.source
    overlap = source.overlap if source.type == "schedule" else "allow"
    if route.priority:
        firing.priority = _evaluate(route.priority, scope, "priority")
        if type(firing.priority) is not int or abs(firing.priority) > MAX_PRIORITY:
            found = excerpt(to_json(firing.priority))
            raise Invalid(f"priority: expected a whole number within ±{MAX_PRIORITY}, not {found}")
    if not (controls := route.controls) and overlap == "allow":
        return
    # Not by its place in the list, or adding a route would empty the others' lanes.
    target = (route.workflow, route.trigger)
    twins = sum((r.workflow, r.trigger) == target for r in deployment.routes[: firing.route])
    lane_of = partial(derived_id, "lan", version.environment, name, *target, str(twins))
    for control in controls:
        kind = control.kind
        key = as_key(_evaluate(control.key, scope, f"{kind}.key")) if control.key else firing.key
        apart = _not_to_merge(version, firing) if kind in ("debounce", "batch") else ()
        firing.gates.append(control.gate(lane_of(kind, key or "", *apart), key))
    if overlap != "allow" and route.start:
        overlap = "queue" if arrival.is_made_up else overlap
        gate = Gate("overlap" if overlap == "skip" else "concurrency", lane_of(overlap), None, 1)
        firing.gates.insert(len(controls) - bool(route.throttle), gate)
    firing.is_gated = any(gate.kind in ("concurrency", "overlap") for gate in firing.gates)


def _evaluate(expression: Expression, scope: Scope, what: str) -> Any:
    try:
        return expression.evaluate(scope)
    except EvaluationError as error:
        raise Invalid(f"{what}: {error}") from None


def _not_to_merge(version: Version, firing: Firing) -> tuple[str, ...]:
    """What keeps firings with one key in separate lanes, because a merge would lose one.

    Another version's route may mean something else. A chat's reply goes to one thread, and a
    session that ignores a firing would ignore all that were merged into it.
    """
    is_bound = firing.thread is not None or firing.on_finished == "ignore"
    return version.id, (firing.key or "") if is_bound else ""
