"""The hook of an `http` chat: POST takes a message, and GET follows a thread."""

from starlette.responses import Response

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid
from hookline.core.ids import derived_id, random_id
from hookline_deployments.senders.base import peek
from hookline_deployments.sources.chat.http import thread_id
from hookline_deployments.versions.version import Version
from hookline_gateway.gateway import Gateway
from hookline_gateway.sources import receipts
from hookline_gateway.sources.chat_streams import ThreadStream
from hookline_gateway.sources.intake import take_in
from hookline_gateway.web import streams


async def take_message(gateway: Gateway, version: Version, name: str, request: Request) -> Response:
    if (thread := peek(request).get("threadId")) is None:
        key = request.headers.get("idempotency-key")
        made_up = derived_id("thr", version.environment, name, key) if key else random_id("thr")
        thread = request.query.setdefault("threadId", made_up)
    taken = await take_in(gateway, version, name, request)
    if refusal := receipts.refusal(taken, is_provider=False):
        return refusal
    answer = receipts.as_json(taken.receipt) | {"threadId": thread}
    if streams.MEDIA_TYPE not in request.headers.get("accept", ""):
        return receipts.success(answer, taken.receipt)
    stream = ThreadStream(gateway, version.environment, name, thread, taken.receipt.sessions)
    return streams.as_stream(stream.answer(answer), receipts.headers_for(taken.receipt))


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
    return streams.as_stream(stream.follow())
