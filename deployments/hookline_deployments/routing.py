"""From a verified request to a delivery with its firings. Nothing here needs a database."""

import hashlib
from typing import Any

from hookline.core.deliveries import Delivery, Firing, Outcome, Request, Verdict
from hookline.core.errors import Conflict, Invalid, Unreadable
from hookline.core.ids import derived_id, random_id
from hookline.core.values import as_text, excerpt, to_json
from hookline_deployments.bodies import read_body
from hookline_deployments.deployment import Route
from hookline_deployments.expressions import EvaluationError, Expression, MissingField
from hookline_deployments.firings import Proposal, address, as_key, check_turn, find_workflow
from hookline_deployments.version import Version

Scope = dict[str, Any]


def route_request(
    version: Version, name: str, request: Request, now: int, *, replay_of: str | None = None
) -> tuple[Delivery, Unreadable | Invalid | None]:
    """The delivery to store, and the fault that kept it from the routes if there was one."""
    source = version.deployments[name].source
    delivery = Delivery(
        random_id("dlv"), version.environment, name, version.id, now, "filtered", [],
        request=request, replay_of=replay_of,
    )  # fmt: skip
    try:
        body = source.unwrap(read_body(request))
        sender_id, delivery.event = source.identify(request.headers, body)
        scope = {"body": body, "headers": request.headers, "query": request.query}
        scope |= {"event": delivery.event or "", "id": sender_id or ""}
        if source.id:
            scope["id"] = sender_id = _own_id(source.id, scope)
    except (Unreadable, Invalid) as fault:
        delivery.outcome, delivery.note = "rejected", str(fault)
        return delivery, fault
    delivery.sender_id = sender_id or None
    repeatable = sender_id and not replay_of
    if repeatable:
        delivery.id = derived_id("dlv", version.environment, name, sender_id or "")
    if delivery.event in source.handshakes:
        delivery.note = "a handshake starts nothing"
    else:
        _apply_routes(version, name, delivery, scope)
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


def _apply_routes(version: Version, name: str, delivery: Delivery, scope: Scope) -> None:
    for index, route in enumerate(version.deployments[name].routes):
        outcome: Outcome
        session = None
        try:
            if reason := _filter(route, scope):
                outcome = "filtered"
            else:
                firing = _fire(version, route, delivery, index, scope)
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


def _fire(version: Version, route: Route, delivery: Delivery, index: int, scope: Scope) -> Firing:
    inputs = {name: _evaluate(each, scope, f"input {name}") for name, each in route.inputs.items()}
    source = f"deployment:{delivery.deployment}"
    proposal = Proposal(route.workflow, route.trigger, source, delivery.received_at, inputs, scope)
    proposal.on_finished = route.on_finished
    if route.key:
        proposal.key = as_key(_evaluate(route.key, scope, "key"))
    if route.message and (message := _evaluate(route.message, scope, "message")) is not None:
        proposal.message = (
            message if isinstance(message, str) else to_json(message)
        ).strip() or None
    if route.start:
        check_turn(find_workflow(version, route.workflow), proposal)
    else:
        proposal.hold = route.hold
    return address(version, proposal, delivery.id, index)


def _evaluate(expression: Expression, scope: Scope, what: str) -> Any:
    try:
        return expression.evaluate(scope)
    except EvaluationError as error:
        raise Invalid(f"{what}: {error}") from None
