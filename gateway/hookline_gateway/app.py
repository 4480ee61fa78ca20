"""The HTTP application. Hooks and pages are plain routes, ahead of the heavier API."""

import asyncio
from functools import partial
from importlib import import_module

from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from hookline_gateway import console, shares
from hookline_gateway.auth import account
from hookline_gateway.decisions import buttons, page
from hookline_gateway.gateway import Gateway
from hookline_gateway.mcp.route import McpRoute
from hookline_gateway.sources import hooks
from hookline_gateway.web import problems


class _LazyApi:
    """Building the API is a quarter of a start, which hooks need not wait for."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._api: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._api is None:
            module = await asyncio.to_thread(import_module, "hookline_gateway.api.app")
            self._api = self._api or module.create_api(self._gateway)
        await self._api(scope, receive, send)


def create_app(gateway: Gateway, probes: list[Route]) -> Starlette:
    hook = "/hooks/{env}/{deployment}"
    api = _LazyApi(gateway)
    routes = [
        Route(hook, partial(hooks.receive, gateway), methods=hooks.METHODS),
        Route(f"{hook}/", partial(hooks.receive, gateway), methods=hooks.METHODS),
        Route("/decide/{token}", partial(page.show, gateway), methods=["GET", "POST"]),
        Route("/decide/{token}/evidence/{index}", partial(page.download, gateway)),
        Route("/decide/{token}/sign-in", partial(page.begin_sign_in, gateway)),
        Route("/channels/{env}/{name}", partial(buttons.press, gateway), methods=["POST"]),
        Route("/files/{token}", partial(shares.download, gateway)),
        *account.routes(gateway),
        *console.routes(),
        *probes,
        Route("/mcp", McpRoute(gateway, api)),
        Mount("", api),
    ]
    return Starlette(routes=routes, exception_handlers=problems.HANDLERS)
