"""`/auth`: the routes by which a person signs in, sees who they are, and signs out."""

from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from hookline.core import clock
from hookline.core.access import SERVER_OWNER, Role
from hookline.core.errors import HooklineError, Unauthorized
from hookline_gateway.auth import sign_in
from hookline_gateway.auth.credentials import bearer_of, is_servers
from hookline_gateway.gateway import Gateway
from hookline_gateway.web import pages
from hookline_gateway.web.bodies import read_limited
from hookline_gateway.web.problems import problem

MAX_FORM = 1000

Handler = Callable[[Gateway, Request], Awaitable[Response]]


def routes(gateway: Gateway) -> list[Route]:
    return [
        Route("/auth", partial(_as_page, _account, gateway)),
        Route("/auth/sign-in", partial(_as_page, _sign_in, gateway)),
        Route("/auth/callback", partial(_as_page, _callback, gateway)),
        Route("/auth/sign-out", partial(_as_page, _sign_out, gateway), methods=["POST"]),
        Route("/auth/me", partial(_me, gateway)),
    ]


async def _account(gateway: Gateway, request: Request) -> Response:
    return _page(gateway, await sign_in.visitor(gateway, request))


async def _sign_in(gateway: Gateway, request: Request) -> Response:
    return await sign_in.begin(gateway, request, request.query_params.get("return_to", "/auth"))


async def _callback(gateway: Gateway, request: Request) -> Response:
    try:
        return await sign_in.finish(gateway, request)
    except Unauthorized:
        gateway.guesses.note(request)
        raise


async def _sign_out(gateway: Gateway, request: Request) -> Response:
    response = _page(gateway, None)
    if person := await sign_in.visitor(gateway, request):
        form = dict(parse_qsl((await read_limited(request, MAX_FORM)).decode(errors="replace")))
        given = request.headers.get(sign_in.CSRF_HEADER) or form.get(sign_in.CSRF_FIELD)
        sign_in.check_csrf(person, given)
        await sign_in.end(gateway, request, response)
    return response


async def _me(gateway: Gateway, request: Request) -> Response:
    if (token := bearer_of(request)) is not None:
        answer = await _holder(gateway, request, token)
    elif person := await sign_in.visitor(gateway, request):
        answer = {
            "address": person.address,
            "roles": _roles(gateway, person),
            "csrf_token": person.csrf_token,
            "expires_at": clock.rfc3339(person.expires_at),
        }
    else:
        answer = None
    if answer is None:
        return problem(401, "nobody is signed in", has_provider=gateway.provider is not None)
    return JSONResponse(answer, headers=pages.HEADERS)


async def _holder(gateway: Gateway, request: Request, token: str) -> dict[str, object] | None:
    if is_servers(gateway, token):
        names = sorted(version.environment for version in gateway.environments.served())
        return {"address": SERVER_OWNER, "roles": dict.fromkeys(names, "admin")}
    if key := await gateway.store.keys.use(token):
        return {"address": key.owner, "roles": {key.environment: key.role}}
    gateway.guesses.note(request)
    return None


def _roles(gateway: Gateway, person: sign_in.Visitor) -> dict[str, Role]:
    names = sorted(version.environment for version in gateway.environments.served())
    return {name: role for name in names if (role := sign_in.role_of(gateway, person, name))}


def _page(gateway: Gateway, person: sign_in.Visitor | None) -> Response:
    roles = _roles(gateway, person) if person else {}
    return pages.page("account.html", 200, person=person, roles=roles, base=gateway.public_url)


async def _as_page(handle: Handler, gateway: Gateway, request: Request) -> Response:
    try:
        sign_in.provider_of(gateway)  # Without one, there are no such pages.
        return await handle(gateway, request)
    except HooklineError as error:
        return pages.trouble("account_trouble.html", error)
