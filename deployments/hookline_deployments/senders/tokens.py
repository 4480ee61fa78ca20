"""JSON Web Tokens, and the key sets that vouch for them."""

import asyncio
import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import httpx2
import structlog
from joserfc import errors, jwk, jws, jwt

from hookline.core.errors import Invalid, Unauthorized, Unavailable
from hookline.core.values import parse_json
from hookline.services.http.transport import GuardedTransport, Network
from hookline_deployments.senders.base import field

LEEWAY_SECONDS = 60
MAX_AGE_SECONDS = 600
FETCH_INTERVAL_SECONDS = 2
FETCH_SECONDS = 5
MAX_KEY_SET_BYTES = 1_000_000

# No HS256: with it, a public key would serve as the shared secret.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_REGISTRY = jws.JWSRegistry(
    algorithms=[*_ALGORITHMS, "Ed25519", "EdDSA"], strict_check_header=False
)
_REGISTRY.max_header_length = 16_000  # Room for a certificate chain.
_BY_CURVE = {"P-256": "ES256", "P-384": "ES384", "P-521": "ES512", "Ed25519": "Ed25519"}
# The library lets Python's own errors out when JSON has another shape than it expects.
_MALFORMED = (errors.JoseError, ValueError, TypeError, LookupError, AttributeError, RecursionError)
_NETWORK = Network([])

log = structlog.get_logger()


class PublishedKeys:
    """The last good key set at a URL."""

    def __init__(self, url: str) -> None:
        self.keys: list[jwk.Key] = []
        self._url = httpx2.URL(url)
        self._tried_at = -math.inf
        self._is_down = False
        self._lock = asyncio.Lock()

    async def prepare_for(self, token: str) -> None:
        """Raises `Unavailable` when it cannot be known whether the token's key is published."""
        asked_at, kid = time.monotonic(), _key_id(token)
        is_known = any(key.kid == kid for key in self.keys) if kid else False
        is_known = is_known or _claims(token, self.keys) is not None
        if is_known and (asked_at - self._tried_at < MAX_AGE_SECONDS or self._lock.locked()):
            return
        async with self._lock:
            # A token waits for the next fetch, which all that wait share. To refuse it because
            # the last was recent would lose the first events after a rotation.
            if self._tried_at < asked_at:
                await asyncio.sleep(self._tried_at + FETCH_INTERVAL_SECONDS - time.monotonic())
                self._tried_at = time.monotonic()
                await self._fetch()
        if self._is_down and not is_known:
            raise Unavailable(f"the key set at {self._url.host} cannot be fetched")

    async def _fetch(self) -> None:
        transport = GuardedTransport(_NETWORK, self._url, MAX_KEY_SET_BYTES)
        try:
            async with (
                asyncio.timeout(FETCH_SECONDS),
                httpx2.AsyncClient(transport=transport) as http,
            ):
                response = await http.get(self._url)
            if response.status_code != 200:
                raise Unavailable(f"the answer was HTTP {response.status_code}")
            if not (keys := read_keys(parse_json(response.text))):
                raise Unavailable("it holds no usable key")
        except Exception as error:
            self._is_down = True
            log.warning("key set not fetched", host=self._url.host, cause=str(error) or repr(error))
        else:
            self.keys, self._is_down = keys, False


@cache
def published_at(url: str) -> PublishedKeys:
    return PublishedKeys(url)


def read_keys(document: Any) -> list[jwk.Key]:
    """The asymmetric keys of a key set. One that cannot be used spoils no other."""
    keys: list[jwk.Key] = []
    for entry in entries if isinstance(entries := field(document, "keys"), list) else ():
        if field(entry, "kty") in ("RSA", "EC", "OKP"):
            with suppress(*_MALFORMED):
                keys.append(jwk.import_key(entry))
    return keys


def check(token: str, keys: list[jwk.Key], wanted: Mapping[str, list[Any]], now: int) -> None:
    """`wanted` has the values that will do for each claim."""
    if (claims := _claims(token, keys)) is None:
        raise Unauthorized("the token is not signed by a key of the key set")
    registry = jwt.JWTClaimsRegistry(now // 1000, LEEWAY_SECONDS, exp={"essential": True})
    for name, values in wanted.items():
        registry.options[name] = {"essential": True, "values": values}
    try:
        registry.validate(claims)
    except errors.ExpiredTokenError:
        raise Unauthorized("the token has expired") from None
    except errors.MissingClaimError:
        raise Unauthorized(
            f"the token must have the claims {', '.join(registry.options)}"
        ) from None
    except errors.InvalidClaimError as error:
        # The name is a registered claim's or the deployment's, never one of the token's choosing.
        raise Unauthorized(f"the token's claim {error.claim} is not as required") from None


def issue(claims: Mapping[str, Any], private_key: str, now: int) -> str:
    """A token for five minutes. The key is a JWK or PEM."""
    with suppress(*_MALFORMED):
        key = _private(private_key)
        algorithm = key.alg or _BY_CURVE.get(str(key.get("crv")), "RS256")
        header = {"alg": algorithm} | ({"kid": key.kid} if key.kid else {})
        times = {"iat": now // 1000, "exp": now // 1000 + 300}
        return jwt.encode(header, {**claims, **times}, key, registry=_REGISTRY)
    raise Invalid(
        "the private key must be an RSA, EC or Ed25519 key, as a JWK or as unencrypted PEM"
    )


def _private(text: str) -> jwk.Key:
    from cryptography.hazmat.primitives.asymmetric import ec, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    if text.startswith("{"):
        return jwk.import_key(json.loads(text))
    key = load_pem_private_key(text.encode(), None)
    if isinstance(key, rsa.RSAPrivateKey):
        return jwk.RSAKey.import_key(text)
    is_ec = isinstance(key, ec.EllipticCurvePrivateKey)
    return jwk.ECKey.import_key(text) if is_ec else jwk.OKPKey.import_key(text)


def _key_id(token: str) -> Any:
    try:
        header = jws.extract_compact(token.encode(), registry=_REGISTRY).headers()
        _REGISTRY.get_alg(header["alg"])
    except _MALFORMED:
        raise Unauthorized("the token is not a JWT with an asymmetric algorithm") from None
    return header.get("kid")


def _claims(token: str, keys: list[jwk.Key]) -> dict[str, Any] | None:
    kid = _key_id(token)
    for key in keys:
        if not kid or key.kid in (kid, None):
            with suppress(*_MALFORMED):
                return jwt.decode(token, key, registry=_REGISTRY).claims
    return None
