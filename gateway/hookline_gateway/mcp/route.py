"""Who may reach `/mcp`. The SDK is slow to import, so that waits for the first of them."""

import asyncio
from importlib import import_module

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from hookline.services.secrets import DEFAULT_ENVIRONMENT
from hookline_gateway.auth.credentials import Credential, bearer_of
from hookline_gateway.gateway import Gateway
from hookline_gateway.web.problems import NoValidKey


class McpRoute:
    def __init__(self, gateway: Gateway, api: ASGIApp) -> None:
        self._gateway = gateway
        self._api = api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A stored key has its environment. The server's own names one with `?env=`."""
        request = Request(scope, receive)
        if (token := bearer_of(request)) is None:
            raise NoValidKey
        key = await self._gateway.store.keys.use(token)
        own = key.environment if key else DEFAULT_ENVIRONMENT
        scope["path_params"] = {"env": request.query_params.get("env", own)}
        who = await Credential(self._gateway, request).check()
        http = await asyncio.to_thread(import_module, f"{__package__}.http")
        await http.answer(self._api, who.environment, request, send)
