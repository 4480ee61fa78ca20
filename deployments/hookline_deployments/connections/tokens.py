"""Short-lived tokens, fetched with a connection's long-lived secret."""

import asyncio
import importlib
import time
from base64 import b64encode
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2

from hookline.core.actions import ActionFailed
from hookline.core.texts import excerpt
from hookline.core.values import parse_json
from hookline.services.http import client
from hookline.services.http.redaction import Redactor
from hookline.services.http.transport import GuardedTransport, Network, mute_loggers
from hookline_deployments.config.connections import GitHubApp, OAuth2, signing_key
from hookline_deployments.connections import headers

MAX_BYTES = 100_000
USUAL_SECONDS = 300
"""For a token that does not say how long it lasts."""

mute_loggers("authlib")


class Token(NamedTuple):
    value: str
    renew_at: float
    """In seconds since the epoch: the monotonic clock stands still while a machine sleeps."""


def basic(username: str, password: str) -> str:
    return b64encode(f"{username}:{password}".encode(errors="surrogateescape")).decode()


async def from_oauth2(network: Network, auth: OAuth2, secret: str, redactor: Redactor) -> Token:
    # Slow to import, and few environments need it.
    authlib = await asyncio.to_thread(importlib.import_module, "authlib.integrations.httpx_client")
    redactor.add(basic(quote(auth.client_id, safe=""), quote(secret, safe="")))
    oauth = authlib.AsyncOAuth2Client(
        auth.client_id,
        secret,
        token_endpoint_auth_method=f"client_secret_{auth.client_auth}",
        scope=auth.scope,
        transport=GuardedTransport(network, httpx2.URL(auth.token_url), MAX_BYTES),
        headers=client.USER_AGENT,
        trust_env=False,
    )

    def check(response: httpx2.Response) -> httpx2.Response:
        _check_status(response.status_code, response.content, redactor)
        return response

    oauth.register_compliance_hook("access_token_response", check)
    audience = {"audience": auth.audience} if auth.audience else {}
    async with oauth:
        found = await oauth.fetch_token(auth.token_url, grant_type="client_credentials", **audience)
    return _token(found.get("access_token"), found.get("expires_at"))


async def from_github(
    network: Network, app: GitHubApp, pem: str, base_url: str, redactor: Redactor, deadline: float
) -> Token:
    from joserfc import jwt

    key = signing_key(pem)
    assert key
    # GitHub takes ten minutes at most, and its clock may be behind ours.
    claims = {"iss": app.app_id, "iat": int(time.time()) - 60, "exp": int(time.time()) + 480}
    signed = redactor.add(jwt.encode({"alg": "RS256"}, claims, key))
    url = f"{base_url.rstrip('/')}/app/installations/{app.installation_id}/access_tokens"
    call = client.Call("POST", httpx2.URL(url), {"Accept": "application/vnd.github+json"})
    home = client.Home(httpx2.URL(base_url), {"Authorization": f"Bearer {signed}"})
    answer = await client.send(network, call, home, deadline, MAX_BYTES)
    _check_status(answer.status, answer.content, redactor)
    found, expires_at = parse_json(answer.content.decode()), None
    with suppress(KeyError, TypeError, ValueError):
        expires_at = datetime.fromisoformat(found["expires_at"]).timestamp()
    return _token(found.get("token"), expires_at)


def _check_status(status: int, content: bytes, redactor: Redactor) -> None:
    if not 200 <= status < 300:
        said = excerpt(redactor.text(content.decode(errors="replace")), 300)
        raise ActionFailed(f"the server answered {status} {said}".strip())


def _token(value: Any, expires_at: Any) -> Token:
    if not isinstance(value, str) or not value or not headers.is_value(value):
        raise ActionFailed("the server's answer holds no usable token")
    now = time.time()
    lasts = expires_at - now if isinstance(expires_at, int | float) else USUAL_SECONDS
    return Token(value, now + lasts - min(60, lasts / 2))
