"""What every route of the API has in common: the key, the limits, and clean JSON."""

import asyncio
import hmac
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.routing import APIRoute

from hookline.core.errors import Unreadable
from hookline.core.values import parse_json
from hookline.store.pages import Window
from hookline_deployments.version import Version
from hookline_gateway.bodies import OFF_THE_LOOP, read_limited
from hookline_gateway.gateway import Gateway
from hookline_gateway.problems import problem

ADMIN = "admin"
"""The owner of the server's own key."""


class _Guarded(APIRoute):
    """Checks the key before anything is read, and reads the body as hooks do."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            if not _has_key(request):
                refusal = problem(401, "send a valid API key, as `Authorization: Bearer <key>`")
                refusal.headers["www-authenticate"] = "Bearer"
                return refusal
            if b"%00" in request.scope["raw_path"] + request.scope["query_string"]:
                raise Unreadable("the URL holds a NUL")
            return await handle(await _JsonRequest.read(request))

        return guarded


class _JsonRequest(Request):
    """A request whose body is JSON, whatever its content type says."""

    value: Any

    @classmethod
    async def read(cls, request: Request) -> "_JsonRequest":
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


def _has_key(request: Request) -> bool:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    wanted = request.app.state.gateway.api_key
    if scheme.lower() != "bearer" or not key.strip() or not wanted:
        return False
    return hmac.compare_digest(key.strip().encode(), wanted.get_secret_value().strip().encode())


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/api/v1/{env}", tags=[tag], route_class=_Guarded)


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


TheGateway = Annotated[Gateway, Depends(_gateway)]


async def _current(env: str, gateway: TheGateway) -> Version:
    return gateway.catalog.current(env)


async def _window(
    limit: Annotated[int, Query(ge=1, le=1000)] = 50, cursor: str | None = None
) -> Window:
    return Window(limit, cursor)


Current = Annotated[Version, Depends(_current)]
Paging = Annotated[Window, Depends(_window)]
IdempotencyKey = Annotated[
    str | None, Header(description="A repeat with this key does nothing new.")
]
