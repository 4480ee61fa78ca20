"""A deployment's case: a sample payload, and what the routes are to make of it."""

from collections.abc import Iterator
from typing import Any

from hookline.core import clock
from hookline.core.deliveries import Delivery, Firing, Request
from hookline.core.values import to_json
from hookline.definitions.reading.problems import Report
from hookline.definitions.reading.strict import NonBlank, Strict
from hookline_deployments.bodies.payloads import labelled
from hookline_deployments.cases.heading import Description, Heading, Instant
from hookline_deployments.cases.patterns import AnyPattern, Partial, Token, fits, occurs
from hookline_deployments.cases.results import Attempt, Check, shown
from hookline_deployments.routing.routes import route_request
from hookline_deployments.senders.base import Sender
from hookline_deployments.sources.base import Source
from hookline_deployments.versions.version import Version


class Fired(Strict):
    workflow: NonBlank
    """The workflow that is fired."""
    trigger: NonBlank | None = None
    """By default any."""
    inputs: Partial = {}
    """Those that are given must match."""
    key: AnyPattern = None
    """The session's key. With null, it must have none."""
    message: AnyPattern = None
    """The firing's message."""


class Refused(Strict):
    workflow: NonBlank | None = None
    """The workflow of the route."""
    reason: Token | None = None
    """Text or a `/pattern/` that occurs in the reason."""


class Sample(Heading):
    """One event from the deployment's source. Nothing is verified, and nothing is run."""

    description: Description | None = None
    """At most 200 characters."""
    body: Any = None
    """Text, a value to be sent as JSON, or `{from: <path>}`, read as `hookline send` reads it."""
    event: NonBlank | None = None
    """For a webhook: the event's type, where a header has it."""
    headers: dict[str, str] = {}
    """For a webhook or a Kafka record."""
    query: dict[str, str] = {}
    """For a webhook."""
    key: str | None = None
    """For a Kafka record."""
    clock: Instant | None = None
    """When it arrives, or a schedule's instant."""
    fires: list[Fired]
    """All the routes that are to fire, in order. Write `[]` for none."""
    rejects: list[Refused] = []
    """All the rejections, in order. By default there must be none."""


def check_sample(sample: Sample, source: Source, report: Report) -> None:
    given = sample.model_fields_set & {"event", "headers", "query", "key"}
    # A completion's expressions see a `key` too, but that is part of its body.
    for name in given - (set() if source.type == "completion" else set(source.names)):
        report.error((name,), f"a {source.type} source has no use for this. Remove it.")


def try_sample(version: Version, name: str, sample: Sample, body: Request) -> Attempt:
    """Raises `Invalid` or `Unreadable` for a sample that its source could not have sent."""
    source = version.deployments[name].source
    now = clock.now() if sample.clock is None else sample.clock
    headers = body.headers | {header.lower(): value for header, value in sample.headers.items()}
    query = body.query | sample.query | ({} if sample.key is None else {"key": sample.key})
    request = source.completed(Request(headers, query, body.body), now)
    requests = [request]
    if isinstance(source, Sender):
        requests = source.split(labelled(source, request, sample.event, new_id=False))
    deliveries = [route_request(version, name, each, now)[0] for each in requests]
    checks = [*_check_firings(sample, deliveries), _check_rejections(sample, deliveries)]
    return Attempt(checks=checks, notes=[note for each in deliveries for note in _why_not(each)])


def _check_firings(sample: Sample, deliveries: list[Delivery]) -> Iterator[Check]:
    firings = [firing for delivery in deliveries for firing in delivery.firings]
    expected, actual = [each.workflow for each in sample.fires], [f.workflow for f in firings]
    yield Check.of(("fires",), "fires", expected == actual, shown(expected), shown(actual))
    if expected != actual:
        return
    for index, (wanted, firing) in enumerate(zip(sample.fires, firings, strict=True)):
        pattern = wanted.model_dump(exclude_unset=True, exclude={"workflow"})
        for key, value in pattern.items():
            found = _facts(firing)[key]
            value = str(value) if key == "key" and type(value) is int else value
            at = "fires", index, key
            yield Check.of(at, key, fits(value, found), shown(value), shown(found))


def _facts(firing: Firing) -> dict[str, Any]:
    named = {"trigger": firing.trigger, "key": firing.key, "message": firing.message}
    return named | {"inputs": firing.variables}


def _check_rejections(sample: Sample, deliveries: list[Delivery]) -> Check:
    found = [(v.workflow, v.reason or "") for each in deliveries for v in each.receipt.rejections]
    found += [("", d.note or "") for d in deliveries if d.outcome == "rejected" and not d.verdicts]
    holds = len(found) == len(sample.rejects) and all(
        wanted.workflow in (None, workflow) and occurs(wanted.reason or "", reason)
        for wanted, (workflow, reason) in zip(sample.rejects, found, strict=True)
    )
    expected = to_json([each.model_dump(exclude_unset=True) for each in sample.rejects])
    actual = [{"workflow": workflow or None, "reason": reason} for workflow, reason in found]
    return Check.of(("rejects",), "rejects", holds, expected, shown(actual))


def _why_not(delivery: Delivery) -> Iterator[str]:
    if delivery.note and delivery.outcome == "filtered":
        yield delivery.note
    for number, verdict in enumerate(delivery.verdicts, 1):
        if verdict.outcome == "filtered":
            yield f"route {number} ({verdict.workflow}) did not fire: {verdict.reason}"
