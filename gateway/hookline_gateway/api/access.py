"""Who may call a route, and whose sessions they see."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute

from hookline.core.access import ROLES, Principal, Role, covers
from hookline.core.errors import Forbidden, Unreadable
from hookline.store.sessions.families import unknown_session
from hookline.store.sessions.sessions import SessionRecord
from hookline_gateway.api.json_requests import JsonRequest
from hookline_gateway.auth.credentials import Credential
from hookline_gateway.gateway import Gateway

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
            response = await handle(await self._let_in(request))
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


async def _in_environment(env: Annotated[str, Path(description="Usually `default`.")]) -> None:
    """Puts `env` in the document for routes that only read it through their principal."""


def api_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/api/v1/{env}",
        tags=[tag],
        dependencies=[Depends(_in_environment)],
        route_class=_Guarded,
    )
