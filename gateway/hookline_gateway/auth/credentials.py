"""From a request's key or cookie to its principal."""

import hmac
import time

from starlette.requests import Request

from hookline.core.access import SERVER_OWNER, Principal
from hookline.core.errors import Forbidden
from hookline_gateway.auth import passes, sign_in
from hookline_gateway.gateway import Gateway
from hookline_gateway.web.problems import NoValidKey

CONFIRM_SECONDS = 1
READS = ("GET", "HEAD")


def bearer_of(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def is_servers(gateway: Gateway, token: str) -> bool:
    """Whether it is the server's own key, or a pass for it."""
    own = gateway.api_key.get_secret_value().strip() if gateway.api_key else ""
    return bool(own) and (
        hmac.compare_digest(token.encode(), own.encode()) or passes.is_valid(own, token)
    )


class Credential:
    """What a request came with. One that lasts must ask whether it still holds."""

    def __init__(self, gateway: Gateway, request: Request) -> None:
        self._gateway = gateway
        self._request = request
        self._environment: str = request.path_params["env"]
        self._checked_at = 0.0

    async def check(self) -> Principal:
        self._checked_at = time.monotonic()
        if (token := bearer_of(self._request)) is None:
            return await self._by_cookie()
        if principal := await self._by_key(token):
            return principal
        self._gateway.guesses.note(self._request)
        raise NoValidKey

    async def confirm(self) -> None:
        """Raises once it is revoked, expired or signed out. Cheap enough to call in a loop."""
        if time.monotonic() - self._checked_at >= CONFIRM_SECONDS:
            await self.check()

    async def _by_key(self, token: str) -> Principal | None:
        environment = self._environment
        if is_servers(self._gateway, token):
            return Principal(
                SERVER_OWNER, "api", environment=environment, role="admin", is_server=True
            )
        if not (key := await self._gateway.store.keys.use(token)):
            return None
        if key.environment != environment:
            raise Forbidden(f"this key is for the environment {key.environment}")
        return Principal(key.owner, "api", key.id, environment=environment, role=key.role)

    async def _by_cookie(self) -> Principal:
        gateway, request, environment = self._gateway, self._request, self._environment
        if not (person := await sign_in.visitor(gateway, request)):
            raise NoValidKey
        if request.method not in READS:
            sign_in.check_csrf(person, request.headers.get(sign_in.CSRF_HEADER))
        if not (role := sign_in.role_of(gateway, person, environment)):
            raise Forbidden(f"{person.address} has no role in this environment")
        return Principal(person.address, "sign_in", environment=environment, role=role)
