"""What every route of the API has in common: who may call it, and what it is handed."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.routing import APIRoute

from hookline.core.access import ROLES, Principal, Role, covers
from hookline.core.errors import Forbidden, Unauthorized, Unreadable
from hookline.store.sessions.sessions import SessionRecord, unknown_session
from hookline.store.sql.pages import Window
from hookline_deployments.versions.version import Version
from hookline_gateway.api.credentials import Credential
from hookline_gateway.api.json_requests import JsonRequest
from hookline_gateway.gateway import Gateway
from hookline_gateway.web.problems import problem

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_LEAST_ROLES: dict[Callable[..., Any], tuple[Role, ...]] = {}


def needs(*least: Role) -> Callable[[Endpoint], Endpoint]:
    """Declares a route's least role. Neither viewer nor caller covers the other: it may be both."""

    def declare(endpoint: Endpoint) -> Endpoint:
        _LEAST_ROLES[endpoint] = least
        return endpoint

    return declare


async def may_see(gateway: Gateway, who: Principal, session: str) -> bool:
    """Where this is false, answer as if there were no such session."""
    owner = who.confined_to
    return owner is None or await gateway.store.sessions.belongs(who.environment, session, owner)


async def find_session(gateway: Gateway, who: Principal, id: str) -> SessionRecord:
    if not await may_see(gateway, who, id):
        raise unknown_session(id)
    return await gateway.store.sessions.get(who.environment, id)


class _Guarded(APIRoute):
    """Checks who asks before anything is read."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if not (least := _LEAST_ROLES.get(endpoint)):
            raise TypeError(f"{path} has no least role. Put @needs(...) under its decorator.")
        self._roles = [role for role in ROLES if any(covers(role, each) for each in least)]
        options["openapi_extra"] = (options.get("openapi_extra") or {}) | {"x-least-roles": least}
        super().__init__(path, endpoint, **options)
        self.description = f"{self.description}\n\nRoles: {', '.join(self._roles)}.".lstrip()

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                response = await handle(await self._let_in(request))
            except Unauthorized as refusal:
                response = problem(401, str(refusal))
                response.headers["www-authenticate"] = "Bearer"
            # A cookie, unlike a key, does not keep an answer out of shared caches.
            response.headers["cache-control"] = "no-store"
            return response

        return guarded

    async def _let_in(self, request: Request) -> Request:
        request.state.credential = credential = Credential(request.app.state.gateway, request)
        request.state.principal = who = await credential.check()
        if who.role not in self._roles:
            raise Forbidden(f"this needs the role {' or '.join(self._roles)}, not {who.role}")
        if b"%00" in request.scope["raw_path"] + request.scope["query_string"]:
            raise Unreadable("the URL holds a NUL")
        parsed = await JsonRequest.read(request)
        # A body that is sent slowly must not outlast a revocation.
        await credential.confirm()
        return parsed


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


async def _principal(request: Request) -> Principal:
    principal: Principal = request.state.principal
    return principal


async def _credential(request: Request) -> Credential:
    credential: Credential = request.state.credential
    return credential


Who = Annotated[Principal, Depends(_principal)]
TheCredential = Annotated[Credential, Depends(_credential)]
Current = Annotated[Version, Depends(_current)]
Paging = Annotated[Window, Depends(_window)]
IdempotencyKey = Annotated[
    str | None, Header(description="A repeat with this key does nothing new.")
]
