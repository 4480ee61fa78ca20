"""`jwt` and `pubsub`. PyJWT signs, so that the library that verifies is not its own witness."""

import asyncio
import base64
import json
import time
import uuid

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from hypothesis import given, settings
from hypothesis import strategies as st

from hookline.core.errors import Unauthorized, Unavailable
from hookline_deployments.senders import tokens
from tests.gateway.test_providers import GIVEN, post, seen, stored
from tests.support.files import TRIVIAL, deployment
from tests.support.http_server import Answer
from tests.support.marks import on_sqlite

KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
}
ACCOUNT = {"email": "push@example.com", "email_verified": True, "iss": "accounts.google.com"}


def key_set(*algorithms):
    keys = [
        jwt.get_algorithm_by_name(name).to_jwk(KEYS[name].public_key(), as_dict=True)
        | {"kid": name}
        for name in algorithms
    ]
    return {"keys": keys}


def token(algorithm="RS256", key=None, header=None, **claims):
    claims = {"iss": "https://id.example", "aud": "hooks", "exp": time.time() + 60} | claims
    claims = {name: value for name, value in claims.items() if value is not None}
    header = {"kid": algorithm} if header is None else header
    return jwt.encode(claims, key or KEYS.get(algorithm), algorithm, header)


def bearer(*arguments, **claims):
    return {"authorization": f"Bearer {token(*arguments, **claims)}"}


def with_jwt(**keys):
    source = {"sender": "jwt", "secret": None, "issuer": "https://id.example", "audience": "hooks"}
    return TRIVIAL | deployment(**source | keys)


def new_url(server):
    """A port may come round again, and the server remembers each URL's keys."""
    return f"{server.url}/{uuid.uuid4().hex}"


@on_sqlite
@pytest.mark.parametrize("jwks", [key_set(*KEYS), {"secret": "keys"}], ids=["inline", "secret"])
def test_a_token_needs_a_key_of_the_set_and_every_claim(api, jwks):
    api.set_secrets(keys=json.dumps(key_set(*KEYS)))
    api.publish(with_jwt(jwks=jwks, claims={"role": "ci"}))
    stranger = ec.generate_private_key(ec.SECP256R1())
    refused = [
        *({name: None} for name in ("exp", "iss", "aud", "role")),
        *({name: "other"} for name in ("exp", "iss", "aud", "role")),
        {"exp": time.time() - 120},
        {"nbf": time.time() + 120},
        {"algorithm": "none"},
        {"algorithm": "HS256", "key": key_set("RS256")["keys"][0]["n"], "header": {"kid": "RS256"}},
        {"algorithm": "ES256", "key": stranger},
    ]

    for change in refused:
        response = post(api, b"{}", bearer(**{"role": "ci"} | change))
        assert (response.status_code, "other" in response.text) == (401, False), change
    for change in ({}, {"algorithm": "ES256", "header": {"own": 1}}, {"aud": ["a", "hooks"]}):
        assert post(api, b"{}", bearer(role="ci", **change)).status_code == 200, change
    assert ["authorization" in delivery["headers"] for delivery in stored(api)] == [False] * 3


@on_sqlite
def test_a_key_set_that_could_not_be_trusted_is_refused_at_publishing(api):
    private = {"keys": [jwt.get_algorithm_by_name("ES256").to_jwk(KEYS["ES256"], as_dict=True)]}
    mistakes = {
        "one of `jwks_url` and `jwks`": {},
        "loopback only": {"jwks_url": "http://id.example/keys"},
        "a private key": {"jwks": private},
        "RSA, EC or OKP": {"jwks": {"keys": [{"kty": "oct", "k": "AAAA"}]}},
        "is unusable": {"jwks": {"secret": "hook"}},
    }

    for message, keys in mistakes.items():
        assert message in api.try_publish(with_jwt(**keys)).json()["detail"]


@on_sqlite
def test_with_no_key_set_to_be_had_the_sender_is_told_to_try_again(api, outside):
    outside.default = Answer(status=500)
    api.publish(with_jwt(jwks_url=new_url(outside)))

    assert post(api, b"{}", bearer()).status_code == 503
    assert post(api, b"{}", {"authorization": "Bearer a.b.c"}).status_code == 401


def test_a_key_set_is_cached_follows_a_rotation_and_outlasts_an_outage(outside, monkeypatch):
    monkeypatch.setattr(tokens, "FETCH_INTERVAL_SECONDS", 0.2)
    keys = tokens.PublishedKeys(outside.url)

    async def fetches_after(*sent):
        await asyncio.gather(*map(keys.prepare_for, sent))
        return len(outside.requests)

    async def story():
        outside.default = Answer(key_set("RS256"))
        assert await fetches_after(token()) == await fetches_after(token(), token(header={})) == 1
        outside.default = Answer(key_set(*KEYS))
        unknown = [token(header={"kid": str(number)}) for number in range(20)]
        assert await fetches_after(token("ES256"), *unknown) == 2
        monkeypatch.setattr(tokens, "MAX_AGE_SECONDS", 0)
        outside.default = Answer("<html>")
        assert (await fetches_after(token()), len(keys.keys)) == (3, 2)
        with pytest.raises(Unavailable):
            await fetches_after(unknown[0])
        outside.default = Answer(key_set("ES256"))
        await fetches_after(token())
        assert [key.kid for key in keys.keys] == ["ES256"]

    asyncio.run(story())


def test_pubsub_takes_only_its_own_service_account_and_decodes_the_data(api, outside):
    outside.default = Answer(key_set("RS256"))
    source = {"audience": "hooks", "email": ACCOUNT["email"], "jwks_url": new_url(outside)}
    api.publish(TRIVIAL | deployment(GIVEN, sender="pubsub", secret=None, **source))

    def push(id, data, **claims):
        message = {"messageId": id, "data": base64.b64encode(data).decode()}
        body = {"message": message | {"attributes": {"eventType": "OBJECT_FINALIZE"}}}
        return post(api, json.dumps(body), bearer(**ACCOUNT | claims))

    for claims in ({"email": "other@example.com"}, {"email_verified": False}, {"iss": "other"}):
        assert push("1", b"", **claims).status_code == 401
    for id, data, expected in (("1", b'{"a": 1}', {"a": 1}), ("2", b"\xff", None)):
        [session] = push(id, data).json()["sessions"]
        assert seen(api, session)["data"] == expected
    found = sorted((each["sender_id"], each["event"]) for each in stored(api))
    assert found == [("1", "OBJECT_FINALIZE"), ("2", "OBJECT_FINALIZE")]


_VALUES = st.sampled_from(["RS256", "ES256", "none", "", 1, None, True, [], ["b64"], [[]], {}])
_HEADERS = st.dictionaries(st.sampled_from(["alg", "kid", "crit", "b64", "jwk"]), _VALUES)


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(_HEADERS | _HEADERS.map(lambda header: header | {"alg": "ES256"}) | _VALUES, st.text("A._é"))
def test_any_unsigned_token_is_refused_as_unauthorized(header, rest):
    encoded = base64.urlsafe_b64encode(json.dumps(header).encode()).decode().rstrip("=")

    with pytest.raises(Unauthorized):
        tokens.check(f"{encoded}.e30.{rest}", tokens.read_keys(key_set("ES256")), {}, 0)
