"""The OpenID provider, through Authlib: the code flow with PKCE, and the ID token's checks."""

import asyncio
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import structlog
from msgspec import Struct

from hookline.core.errors import Unauthorized, Unavailable
from hookline.core.texts import excerpt
from hookline.services.http.transport import mute_loggers
from hookline.services.oidc import OidcSettings

TIMEOUT_SECONDS = 10

mute_loggers("authlib")
log = structlog.get_logger()


class Challenge(Struct):
    """What ties the provider's answer to the request for it."""

    state: str
    nonce: str
    code_verifier: str


class Provider:
    def __init__(self, settings: OidcSettings, public_url: str) -> None:
        self.settings = settings
        self._callback = f"{public_url}/auth/callback"

    async def challenge(self, *, afresh: bool) -> tuple[str, Challenge]:
        """Where to send the browser. `afresh` has the provider ask who it is, even if it knows."""
        client = await asyncio.to_thread(lambda: self._client)
        with _as_outage():
            made = await client.create_authorization_url(
                self._callback, **({"prompt": "login"} if afresh else {})
            )
        return made["url"], Challenge(made["state"], made["nonce"], made["code_verifier"])

    async def claims(self, code: str, challenge: Challenge) -> dict[str, Any]:
        client = await asyncio.to_thread(lambda: self._client)
        with _as_outage():
            metadata = await client.load_server_metadata()
        with _as_outage(), _as_refusal():
            token = await client.fetch_access_token(
                self._callback, code=code, code_verifier=challenge.code_verifier
            )
            # Sign-ins are rare, and this way no rotation of keys can be missed.
            await client.fetch_jwk_set(force=True)
            if not (claims := await client.parse_id_token(token, challenge.nonce)):
                raise Unauthorized("the provider sent no ID token")
            if "email" not in claims and "userinfo_endpoint" in metadata:
                # Authlib checks that the answer is about the subject of `userinfo`.
                return {**claims, **await client.userinfo(token=token | {"userinfo": claims})}
            return dict(claims)

    @cached_property
    def _client(self) -> Any:
        # Slow to import, so it waits for the first sign-in.
        from authlib.integrations.starlette_client import OAuth

        settings = self.settings
        return OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=settings.client_secret.get_secret_value(),
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": settings.scopes,
                "code_challenge_method": "S256",
                "timeout": TIMEOUT_SECONDS,
                "verify": ssl.create_default_context(),
                "trust_env": False,
            },
        )


@contextmanager
def _as_refusal() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError

    try:
        yield
    except AuthlibBaseError as error:
        log.warning("sign-in refused", cause=excerpt(str(error), 300))
        raise Unauthorized("the provider's answer could not be confirmed") from None


@contextmanager
def _as_outage() -> Iterator[None]:
    """Authlib lets out whatever the network, or an answer of the wrong shape, makes it raise."""
    try:
        yield
    except Unauthorized:
        raise
    except Exception as error:
        cause = excerpt(f"{type(error).__name__}: {error}", 300)
        log.warning("the OpenID provider cannot be used", cause=cause)
        raise Unavailable("the provider cannot be reached") from None
