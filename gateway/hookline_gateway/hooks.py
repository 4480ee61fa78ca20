"""`POST /hooks/{env}/{deployment}`: verify, route, publish, and only then answer."""

import time

from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from hookline.core import clock
from hookline.core.deliveries import Request
from hookline.core.errors import HooklineError, NotFound
from hookline.core.values import clean_text, to_json
from hookline.services.secrets import MissingSecret, Secrets
from hookline.telemetry import metrics, traces
from hookline_deployments.senders.base import Sender
from hookline_deployments.version import Version
from hookline_gateway.bodies import read_limited
from hookline_gateway.gateway import Gateway
from hookline_gateway.intake import find_deployment, take_in
from hookline_gateway.problems import problem, status_of

CREDENTIALS = ("authorization", "proxy-authorization", "cookie", "x-api-key")
_REFUSALS = {401: "unauthorized", 404: "not_found", 413: "too_large", 503: "unavailable"}


async def receive(gateway: Gateway, http: HttpRequest) -> Response:
    started, published = time.perf_counter(), ("", "")
    try:
        version = gateway.catalog.current(http.path_params["env"])
        name = http.path_params["deployment"]
        source = find_deployment(version, name).source
        if not isinstance(source, Sender):
            raise NotFound(f"the deployment {name} takes no requests: its source is {source.type}")
        published = version.environment, name
        parent = http.headers.get("traceparent")
        with traces.span(
            "hook", "SERVER", parent=parent, environment=published[0], deployment=name
        ):
            return await _verify(gateway, version, name, source, http)
    except HooklineError as refusal:
        metrics.INTAKE.labels(*published, _REFUSALS.get(status_of(refusal), "rejected")).inc()
        raise
    finally:
        metrics.INTAKE_SECONDS.observe(time.perf_counter() - started)


async def _verify(
    gateway: Gateway, version: Version, name: str, source: Sender, http: HttpRequest
) -> Response:
    secrets = _secrets(source, gateway.catalog.secrets, version.environment)
    request = await _read(http)
    if (proof := source.answer_challenge(request, secrets)) is not None:
        return Response(status_code=204, headers=proof)
    source.verify(request, secrets, clock.now())
    return await deliver(gateway, version, name, _without_credentials(request, source, secrets))


async def deliver(
    gateway: Gateway, version: Version, name: str, request: Request, replay_of: str | None = None
) -> Response:
    is_provider = find_deployment(version, name).source.is_provider
    receipt, fault = await take_in(gateway, version, name, request, replay_of=replay_of)
    rejected = [{"workflow": v.workflow, "reason": v.reason} for v in receipt.rejections]
    answer = {"delivery": receipt.delivery, "sessions": receipt.sessions, "rejected": rejected}
    if fault and (status_of(fault) == 400 or not is_provider):
        return problem(status_of(fault), str(fault), **answer)
    if rejected and not receipt.sessions and not is_provider:
        return problem(
            422, "; ".join(f"{r['workflow']}: {r['reason']}" for r in rejected), **answer
        )
    headers = {"idempotent-replayed": "true"} if receipt.is_repeat else None
    return Response(to_json(answer), headers=headers, media_type="application/json")


def _secrets(source: Sender, secrets: Secrets, environment: str) -> list[str]:
    """Those that can be read: the old one may go before the version that drops it is published."""
    values: list[str] = []
    missing = None
    for reference in source.secrets:
        try:
            values.append(source.read_secret(reference, secrets, environment))
        except MissingSecret as error:
            missing = error
    if missing and not values:
        raise missing
    return values


async def _read(http: HttpRequest) -> Request:
    headers: dict[str, str] = {}
    for name, value in http.headers.items():
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    parameters = http.query_params.items() if http.scope["query_string"] else ()
    query = {clean_text(name): clean_text(value) for name, value in parameters}
    return Request(headers, query, await read_limited(http))


def _without_credentials(request: Request, source: Sender, secrets: list[str]) -> Request:
    def kept(fields: dict[str, str]) -> dict[str, str]:
        return {
            name: value
            for name, value in fields.items()
            if name not in hidden and value not in secrets
        }

    hidden = (*CREDENTIALS, *source.credentials)
    return Request(kept(request.headers), kept(request.query), request.body)
