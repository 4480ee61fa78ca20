"""`/mcp`. Each request stands alone, so any gateway can answer it."""

from typing import Any
from urllib.parse import quote

import httpx2
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import ASGIApp, Send

from hookline.core.errors import HooklineError, Invalid
from hookline_gateway.mcp.runs import Json
from hookline_gateway.mcp.server import create_server


async def answer(api: ASGIApp, environment: str, request: Request, send: Send) -> None:
    """The request's key has been checked, and is checked again by each call of the API."""
    peer = request.client or ("unknown", 0)
    async with httpx2.AsyncClient(
        transport=httpx2.ASGITransport(api, client=(peer[0], peer[1])),
        base_url="http://gateway/api/v1",
        headers={"authorization": request.headers["authorization"]},
        trust_env=False,
    ) as http:
        server = create_server(_OwnApi(http, environment))
        manager = StreamableHTTPSessionManager(server, stateless=True)
        async with manager.run():
            await manager.handle_request(request.scope, request.receive, send)


class _OwnApi:
    def __init__(self, http: httpx2.AsyncClient, environment: str) -> None:
        self._http = http
        self._environment = environment

    async def get(self, *path: str, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return await self._request("GET", path, params=given)

    async def post(self, *path: str, body: Json) -> Any:
        return await self._request("POST", path, json=body)

    async def script(self, ref: str) -> Json:
        return {"name": ref}

    async def _request(self, method: str, path: tuple[str, ...], **options: Any) -> Any:
        parts = self._environment, *path
        # A slash is a slash to the router, however it is escaped.
        if not all(part.strip(".") and "/" not in part and len(part) < 500 for part in parts):
            raise Invalid("an id or a name is empty, too long, or holds a slash")
        url = "/".join(quote(part, safe="") for part in parts)
        response = await self._http.request(method, url, **options)
        if not response.is_success:
            raise HooklineError(f"{response.json()['detail']} (HTTP {response.status_code})")
        return response.json()
