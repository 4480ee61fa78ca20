"""Who may reach `/mcp`. The SDK is slow to import, so that waits for the first of them."""

import asyncio
from importlib import import_module

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from hookline.core.errors import Unauthorized
from hookline.services.secrets import DEFAULT_ENVIRONMENT
from hookline_gateway.api.credentials import Credential
from hookline_gateway.gateway import Gateway
from hookline_gateway.web.problems import problem


class McpRoute:
    def __init__(self, gateway: Gateway, api: ASGIApp) -> None:
        self._gateway = gateway
        self._api = api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A stored key has its environment. The server's own names one with `?env=`."""
        request = Request(scope, receive)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        key = await self._gateway.store.keys.use(token.strip())
        own = key.environment if key else DEFAULT_ENVIRONMENT
        scope["path_params"] = {"env": request.query_params.get("env", own)}
        try:
            if scheme.lower() != "bearer":
                raise Unauthorized("send an API key, as `Authorization: Bearer <key>`")
            who = await Credential(self._gateway, request).check()
        except Unauthorized as refusal:
            response = problem(401, str(refusal))
            response.headers["www-authenticate"] = "Bearer"
            await response(scope, receive, send)
            return
        http = await asyncio.to_thread(import_module, f"{__package__}.http")
        await http.answer(self._api, who.environment, request, send)
