"""Signing in and out, and knowing who a browser's person is."""

import base64
import hmac
import re
from typing import NamedTuple

import msgspec
import structlog
from cryptography.fernet import Fernet, InvalidToken
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from hookline.core import clock
from hookline.core.access import Role
from hookline.core.errors import Forbidden, Invalid, NotFound, Unauthorized
from hookline.core.ids import token_hash
from hookline.store.access.sign_ins import SignIn
from hookline_gateway.auth.cookies import Cookie
from hookline_gateway.auth.oidc import Challenge, Provider
from hookline_gateway.gateway import Gateway
from hookline_gateway.web.pages import HEADERS

CSRF_FIELD = "csrf_token"
CSRF_HEADER = "X-CSRF-Token"
ATTEMPT_SECONDS = 15 * 60

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,1000}")

log = structlog.get_logger()


class Visitor(NamedTuple):
    address: str
    """Verified by the provider, and in lower case."""
    groups: list[str]
    expires_at: int
    csrf_token: str


class _Attempt(msgspec.Struct):
    """It waits in a sealed cookie: any replica can finish it, and none stores `return_to`."""

    challenge: Challenge
    return_to: str


def provider_of(gateway: Gateway) -> Provider:
    if gateway.provider is None:
        raise NotFound("signing in is not set up on this server")
    return gateway.provider


async def visitor(gateway: Gateway, request: Request) -> Visitor | None:
    token = _signed_in(gateway).read(request)
    if not (gateway.provider and token and (found := await gateway.store.sign_ins.find(token))):
        return None
    return Visitor(*found, csrf_token=hmac.new(token.encode(), b"csrf", "sha256").hexdigest())


def role_of(gateway: Gateway, person: Visitor, environment: str) -> Role | None:
    return provider_of(gateway).settings.role_of(person.address, person.groups, environment)


def check_csrf(person: Visitor, given: str | None) -> None:
    """`Origin` is no help here: under `no-referrer`, our own forms send it as `null`."""
    if not hmac.compare_digest((given or "").encode(errors="replace"), person.csrf_token.encode()):
        raise Forbidden("the request lacks this sign-in's CSRF token. Load the page again")


async def begin(gateway: Gateway, request: Request, return_to: str) -> Response:
    """Sends the browser to the provider, and later to `return_to`, a path under the public URL.

    Someone who is signed in is asked again, and so can change accounts. Answer only a GET with
    this, since the pages' policy lets no form lead to another site.
    """
    provider = provider_of(gateway)
    if not _OWN_PATH.fullmatch(return_to):
        raise Invalid("the place to return to must be a path on this server")
    url, challenge = await provider.challenge(afresh=await visitor(gateway, request) is not None)
    sealed = _seal(provider).encrypt(msgspec.json.encode(_Attempt(challenge, return_to)))
    response = RedirectResponse(url, 303, HEADERS)
    _attempted(gateway, challenge.state).set(response, sealed.decode(), ATTEMPT_SECONDS)
    return response


async def finish(gateway: Gateway, request: Request) -> Response:
    """Takes the provider's answer."""
    provider, attempt = provider_of(gateway), _attempt(gateway, request)
    if not (code := request.query_params.get("code")):
        raise Unauthorized("the provider did not sign you in")
    claims, settings = await provider.claims(code, attempt.challenge), provider.settings
    if not (address := settings.address_in(claims)):
        raise Unauthorized("the provider gave no verified mail address for this account")

    response = RedirectResponse(gateway.public_url + attempt.return_to, 303, HEADERS)
    cookie, sign_ins = _signed_in(gateway), gateway.store.sign_ins
    if earlier := cookie.read(request):
        await sign_ins.close(earlier)
    sign_in = SignIn(address, settings.groups_in(claims), clock.now() + settings.lifetime)
    cookie.set(response, await sign_ins.open(sign_in), settings.lifetime // clock.SECOND)
    _attempted(gateway, attempt.challenge.state).clear(response)
    log.info("signed in", address=address)
    return response


async def end(gateway: Gateway, request: Request, response: Response) -> None:
    cookie = _signed_in(gateway)
    if token := cookie.read(request):
        await gateway.store.sign_ins.close(token)
        cookie.clear(response)


def _attempt(gateway: Gateway, request: Request) -> _Attempt:
    state = request.query_params.get("state", "")
    sealed = _attempted(gateway, state).read(request) or ""
    try:
        opened = _seal(provider_of(gateway)).decrypt(sealed.encode(), ATTEMPT_SECONDS)
        attempt = msgspec.json.decode(opened, type=_Attempt)
    except InvalidToken:
        attempt = None
    if attempt is None or attempt.challenge.state != state:
        raise Unauthorized("this sign-in took too long, or began in another browser")
    return attempt


def _seal(provider: Provider) -> Fernet:
    """From the client's secret, which every replica has."""
    secret = provider.settings.client_secret.get_secret_value().encode()
    return Fernet(base64.urlsafe_b64encode(hmac.digest(secret, b"hookline attempt", "sha256")))


def _signed_in(gateway: Gateway) -> Cookie:
    return Cookie("hookline", gateway.public_url)


def _attempted(gateway: Gateway, state: str) -> Cookie:
    """One for each attempt, so that two tabs can sign in at once."""
    return Cookie(f"hookline-{token_hash(state)[:12]}", gateway.public_url)
