from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid
from hookline_deployments.bodies.reading import read_body
from hookline_deployments.senders.base import field, text_field
from hookline_deployments.senders.own import Token
from hookline_deployments.sources.base import Arrival
from hookline_deployments.sources.chat import base

MAX_THREAD_ID = 200


class HttpChat(Token):
    """A team's own front end. The secret is its bearer token."""

    type: Literal["chat"]  # type: ignore[assignment]
    sender: Literal["http"]  # type: ignore[assignment]

    names = base.NAMES
    methods = ("POST", "GET")

    def completed(self, sample: Request, now: int) -> Request:
        return Request(sample.headers, {"threadId": "sample"} | sample.query, sample.body)

    def read(self, request: Request) -> Arrival:
        """A thread's id that the gateway made up is stored in the request's query."""
        body = read_body(request)
        if not (text := (text_field(body, "text") or "").strip()):
            raise Invalid('send a JSON object with some text, as in {"text": "Hello"}')
        given = body.get("threadId")
        thread = thread_id(request.query.get("threadId") if given is None else given)
        user = {"id": body["user"]} if text_field(body, "user") else body.get("user")
        id, email = field(user, "id"), field(user, "email")
        is_sound = isinstance(id, str | None) and isinstance(email, str | None)
        if not (is_sound and isinstance(user, dict | None)):
            raise Invalid("`user` must be an id, or an object with an `id` and an `email` as text")
        key, address = request.headers.get("idempotency-key"), {"sender": "http", "id": thread}
        arrival = base.heard(key, text, address, id, email, body)
        arrival.is_confined = True
        return arrival


def thread_id(value: Any) -> str:
    if not (isinstance(value, str) and value.strip() and len(value) <= MAX_THREAD_ID):
        raise Invalid(f"`threadId` must be text of 1 to {MAX_THREAD_ID} characters")
    return value
