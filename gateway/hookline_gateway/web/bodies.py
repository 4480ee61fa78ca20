"""Reading a request's body, up to a limit."""

from starlette.requests import Request

from hookline.core.errors import TooLarge

MAX_BODY = 25_000_000
OFF_THE_LOOP = 250_000
"""Bodies above this size are parsed in a thread, so that other requests get their turn."""


async def read_limited(request: Request, limit: int = MAX_BODY) -> bytes:
    size = int(request.headers.get("content-length", "").lstrip("0") or 0)
    body = bytearray()
    if size <= limit:
        async for chunk in request.stream():
            body += chunk
            if (size := len(body)) > limit:
                break
    if size > limit:
        raise TooLarge(f"the body is larger than the limit of {limit:,} bytes")
    return bytes(body)
