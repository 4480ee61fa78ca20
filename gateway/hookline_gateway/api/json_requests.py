"""The API reads a body as hooks do: up to a limit, and as clean JSON."""

import asyncio
from typing import Any

from fastapi import Request

from hookline.core.errors import Unreadable
from hookline.core.values import parse_json
from hookline_gateway.web.bodies import OFF_THE_LOOP, read_limited


class JsonRequest(Request):
    """A request whose body is JSON, whatever its content type says."""

    value: Any

    @classmethod
    async def read(cls, request: Request) -> "JsonRequest":
        body = await read_limited(request)
        headers = [each for each in request.scope["headers"] if each[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        parsed = cls(request.scope, request.receive)
        parsed.value = (
            await asyncio.to_thread(_parse, body) if len(body) > OFF_THE_LOOP else _parse(body)
        )
        return parsed

    async def body(self) -> bytes:
        # FastAPI only looks whether there is one, and then asks for `json`.
        return b"{}"

    async def json(self) -> Any:
        return self.value


def _parse(body: bytes) -> Any:
    try:
        return parse_json(body.decode("utf-8-sig").strip() or "{}")
    except UnicodeDecodeError:
        raise Unreadable("the body is not UTF-8") from None
