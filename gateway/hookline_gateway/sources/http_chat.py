"""The hook of an `http` chat: POST takes a message, and GET follows a thread."""

from collections.abc import AsyncIterator, Awaitable, Callable

import msgspec
from starlette.responses import Response, StreamingResponse

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid
from hookline.core.ids import derived_id, random_id
from hookline.core.values import to_json
from hookline_deployments.senders.base import peek
from hookline_deployments.sources.chat.http import thread_id
from hookline_deployments.versions.version import Version
from hookline_gateway.gateway import Gateway
from hookline_gateway.sources.chat_streams import ThreadStream

EVENT_STREAM = "text/event-stream"

Deliver = Callable[[Gateway, Version, str, Request], Awaitable[Response]]


async def take_message(
    gateway: Gateway, version: Version, name: str, request: Request, deliver: Deliver
) -> Response:
    if (thread := peek(request).get("threadId")) is None:
        key = request.headers.get("idempotency-key")
        made_up = derived_id("thr", version.environment, name, key) if key else random_id("thr")
        thread = request.query.setdefault("threadId", made_up)
    response = await deliver(gateway, version, name, request)
    if response.status_code != 200:
        return response
    receipt = msgspec.json.decode(response.body) | {"threadId": thread}
    headers = {k: v for k, v in response.headers.items() if not k.startswith("content-")}
    if EVENT_STREAM not in request.headers.get("accept", ""):
        return Response(to_json(receipt), headers=headers, media_type="application/json")
    stream = ThreadStream(gateway, version.environment, name, thread, receipt["sessions"])
    return _streamed(stream.answer(receipt), headers)


def follow_thread(gateway: Gateway, version: Version, name: str, request: Request) -> Response:
    thread, environment = thread_id(request.query.get("threadId")), version.environment
    routes = version.deployments[name].routes
    sessions = [derived_id("ses", environment, route.workflow, thread) for route in routes]
    if session := request.query.get("session"):
        sessions = [session]
    elif all(route.key for route in routes):
        raise Invalid("this deployment has its own `key`, so give the receipt's `session` too")
    stream = ThreadStream(gateway, environment, name, thread, sessions)
    stream.resume(request.headers.get("last-event-id", ""))
    return _streamed(stream.follow(), {})


def _streamed(events: AsyncIterator[str], headers: dict[str, str]) -> Response:
    headers |= {"cache-control": "no-store", "x-accel-buffering": "no"}
    return StreamingResponse(events, headers=headers, media_type=EVENT_STREAM)
