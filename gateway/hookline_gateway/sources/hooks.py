"""`POST /hooks/{env}/{deployment}`: verify, route, publish, and only then answer."""

import asyncio
import time

from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from hookline.core import clock
from hookline.core.deliveries import Request
from hookline.core.errors import HooklineError, NotFound, Unauthorized
from hookline.core.texts import clean_text
from hookline.services.secrets import MissingSecret, Secrets
from hookline.telemetry import metrics, traces
from hookline_deployments.senders.base import WANTS_RECEIPT, Incoming, Reply, Sender
from hookline_deployments.sources.chat import HttpChat
from hookline_deployments.versions.version import Version
from hookline_gateway.gateway import Gateway
from hookline_gateway.sources import http_chat, receipts
from hookline_gateway.sources.intake import find_deployment, take_in
from hookline_gateway.sources.refusals import note_refusal
from hookline_gateway.web.bodies import OFF_THE_LOOP, read_limited
from hookline_gateway.web.problems import problem, status_of

METHODS = ("POST", "GET", "OPTIONS", "PUT", "PATCH", "DELETE")
"""Which of them a hook takes is for its sender to say."""
CREDENTIALS = ("authorization", "proxy-authorization", "cookie", "x-api-key")
_REFUSALS = {401: "unauthorized", 404: "not_found", 413: "too_large", 503: "unavailable"}


async def receive(gateway: Gateway, http: HttpRequest) -> Response:
    started, published = time.perf_counter(), ("", "")
    try:
        version = gateway.environments.current(http.path_params["env"])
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
        if isinstance(refusal, Unauthorized):
            note_refusal(gateway, *published, refusal, http)
        raise
    finally:
        metrics.INTAKE_SECONDS.observe(time.perf_counter() - started)


async def _verify(
    gateway: Gateway, version: Version, name: str, source: Sender, http: HttpRequest
) -> Response:
    secrets = _secrets(source, http.method, gateway.environments.secrets, version.environment)
    request = await _read(http, gateway.public_url)
    await source.prepare(request)
    if len(request.body) > OFF_THE_LOOP or "content-encoding" in request.headers:
        events, reply = await asyncio.to_thread(_screen, source, request, secrets)
    else:
        events, reply = _screen(source, request, secrets)
    if events is None:
        return _respond(reply) if reply else _wrong_method(source)
    if isinstance(source, HttpChat):
        if http.method == "GET":
            return http_chat.follow_thread(gateway, version, name, events[0])
        return await http_chat.take_message(gateway, version, name, events[0])
    # One by one, so that none overtakes another. After an outage the sender repeats the batch, and
    # those that were stored are known by their ids. A faulty one is stored too, and fails no other.
    taken = [await take_in(gateway, version, name, event) for event in events]
    if len(taken) == 1:
        response = receipts.answer(taken[0], is_provider=source.is_provider)
    else:
        response = receipts.answer_batch([each.receipt for each in taken])
    if reply and response.status_code == 200 and WANTS_RECEIPT not in request.headers:
        return _respond(reply)
    return response


def _screen(
    source: Sender, request: Incoming, secrets: list[str]
) -> tuple[list[Request] | None, Reply | None]:
    """What to store, which is None unless the request carries events, and the sender's answer."""
    if (reply := source.greet(request, secrets)) or request.method not in source.methods:
        return None, reply
    source.verify(request, secrets, clock.now())
    if reply := source.handshake(request, secrets):
        return None, reply
    return source.split(_without_credentials(request, source, secrets)), source.acknowledge(request)


def _respond(reply: Reply) -> Response:
    # A handshake echoes a stranger's text, which no browser may take for a page.
    headers = reply.headers | {"x-content-type-options": "nosniff"}
    return Response(reply.body, reply.status, headers, reply.media_type)


def _wrong_method(source: Sender) -> Response:
    response = problem(405, f"this hook takes {' and '.join(source.methods)} requests only")
    response.headers["allow"] = ", ".join(source.methods)
    return response


def _secrets(source: Sender, method: str, secrets: Secrets, environment: str) -> list[str]:
    """Those that can be read: the old one may go before the version that drops it is published."""
    values: list[str] = []
    missing = None
    for reference in source.secrets_for(method):
        try:
            values.append(source.read_secret(reference, secrets, environment))
        except MissingSecret as error:
            missing = error
    if missing and not values:
        raise missing
    return values


async def _read(http: HttpRequest, public_url: str) -> Incoming:
    headers: dict[str, str] = {}
    for name, value in http.headers.items():
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    url, query = public_url + http.scope["path"], {}
    if written := http.scope["query_string"]:
        url += "?" + written.decode("latin-1")
        query = {clean_text(name): clean_text(value) for name, value in http.query_params.items()}
    return Incoming(headers, query, await read_limited(http), http.method, url)


def _holds(value: str, secret: str) -> bool:
    """A proxy may copy the URL or the authorization into a header of its own."""
    return secret in value if len(secret) >= 8 else secret == value


def _without_credentials(request: Request, source: Sender, secrets: list[str]) -> Request:
    def kept(fields: dict[str, str]) -> dict[str, str]:
        return {
            name: value
            for name, value in fields.items()
            if name not in hidden and not any(_holds(value, secret) for secret in secrets)
        }

    hidden = (*CREDENTIALS, WANTS_RECEIPT, *source.credentials)
    return Request(kept(request.headers), kept(request.query), request.body)
