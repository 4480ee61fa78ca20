"""The HTTP application. Hooks and pages are plain routes, ahead of the heavier API."""

from functools import partial

from starlette.applications import Starlette
from starlette.routing import Mount, Route

from hookline_gateway import account, buttons, console, decide, hooks, problems, shares
from hookline_gateway.api.app import create_api
from hookline_gateway.gateway import Gateway
from hookline_gateway.mcp.route import McpRoute


def create_app(gateway: Gateway, probes: list[Route]) -> Starlette:
    hook = "/hooks/{env}/{deployment}"
    api = create_api(gateway)
    routes = [
        Route(hook, partial(hooks.receive, gateway), methods=hooks.METHODS),
        Route(f"{hook}/", partial(hooks.receive, gateway), methods=hooks.METHODS),
        Route("/decide/{token}", partial(decide.page, gateway), methods=["GET", "POST"]),
        Route("/decide/{token}/evidence/{index:int}", partial(decide.download, gateway)),
        Route("/decide/{token}/sign-in", partial(decide.begin_sign_in, gateway)),
        Route("/channels/{env}/{name}", partial(buttons.press, gateway), methods=["POST"]),
        Route("/files/{token}", partial(shares.download, gateway)),
        *account.routes(gateway),
        *console.routes(),
        *probes,
        Route("/mcp", McpRoute(gateway, api)),
        Mount("", api),
    ]
    return Starlette(routes=routes, exception_handlers=problems.HANDLERS)
