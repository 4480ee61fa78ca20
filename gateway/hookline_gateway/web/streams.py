"""Server-sent events. FastAPI's own serve only a route that does nothing but stream."""

from collections.abc import AsyncIterator

from sse_starlette import EventSourceResponse
from starlette.responses import Response

MEDIA_TYPE = EventSourceResponse.media_type

Message = dict[str, str]
"""`data`, with `id` and `event` if it has them."""


def as_stream(messages: AsyncIterator[Message], headers: dict[str, str] | None = None) -> Response:
    return EventSourceResponse(messages, headers=headers, sep="\n")
