"""Each kind of `auth`, and that none of it comes back."""

import asyncio
import json
import logging
import threading
from base64 import b64encode
from urllib.parse import quote

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey

from hookline.core.actions import ActionFailed
from tests.connections.support import BEARER, SECRET, eventually, http
from tests.support.http_server import Answer, redirect

pytestmark = pytest.mark.anyio

NAMED = {"secret": "api"}
APP = {"github_app": {"app_id": 12, "installation_id": 34, "private_key": NAMED}}


def oauth2(url, **keys):
    return {"oauth2": {"token_url": f"{url}/t", "client_id": "us", "client_secret": NAMED} | keys}


def token(value, lasts=3600, **keys):
    return Answer({"access_token": value, "token_type": "Bearer", "expires_in": lasts}, **keys)


def echo(request):
    said = request.headers.get("authorization") or request.headers["x-key"]
    return Answer({"got": said, said: [said]}, 403, {"x-got": said})


def bearers(server):
    return [request.headers["authorization"].removeprefix("Bearer ") for request in server.requests]


@pytest.mark.parametrize(
    ("auth", "sent", "echoed"),
    [
        (BEARER, f"Bearer {SECRET}", "Bearer [secret]"),
        ({"header": {"name": "X-Key", "value": NAMED}}, SECRET, "[secret]"),
        (
            {"basic": {"username": "us", "password": NAMED}},
            "Basic " + b64encode(f"us:{SECRET}".encode()).decode(),
            "Basic [secret]",
        ),
    ],
)
async def test_credentials_are_sent_and_their_echo_is_hidden(bench, server, auth, sent, echoed):
    server.script(echo)
    result = await bench({"api": http(server, auth=auth)}).rest("GET", "/")
    assert sent in server.requests[0].headers.values()
    assert (result["body"], result["headers"]["x-got"]) == (
        {"got": echoed, echoed: [echoed]},
        echoed,
    )


@pytest.mark.parametrize(
    "spelling",
    [
        quote(SECRET, safe=""),
        quote(SECRET).replace("%2B", "%2b"),
        SECRET.replace("/", "\\/").replace("+", "\\u002B"),
        SECRET.replace("/", "&#x2F;").replace("=", "&#61;"),
        b64encode(SECRET.encode()).decode().rstrip("="),
    ],
)
async def test_an_escaped_echo_is_hidden_too(bench, server, spelling):
    server.script(Answer(f"<{spelling}>"))
    assert (await bench({"api": http(server, auth=BEARER)}).rest("GET", "/"))[
        "body"
    ] == "<[secret]>"


async def test_a_later_echo_by_another_way_is_hidden(bench, server, other):
    other.script(Answer(SECRET))
    tools = bench({"api": http(server, auth=BEARER)}, allow=other.host)
    await tools.rest("GET", "/")
    assert (await tools.rest("GET", other.url, None))["body"] == "[secret]"


async def test_a_secret_is_read_when_it_is_used(bench, server):
    tools = bench({"api": http(server, auth=BEARER)})
    tools.variables["HOOKLINE_SECRET_API"] = "rotated"
    await tools.rest("GET", "/")
    for value, cause in (("", "is not set"), ("two\nlines", "is unusable")):
        tools.variables["HOOKLINE_SECRET_API"] = value
        with pytest.raises(ActionFailed, match=cause):
            await tools.rest("POST", "/")
    assert bearers(server) == ["rotated"]


async def test_concurrent_calls_share_one_token_even_if_the_first_gives_up(bench, server, other):
    other.script(token("token-1", gate=(gate := threading.Event())))
    server.default = echo
    tools = bench({"api": http(server, auth=oauth2(other.url, scope="a b", audience="crm"))})

    first, *rest = [asyncio.create_task(tools.rest("POST", "/")) for _ in range(10)]
    await eventually(lambda: other.requests)
    first.cancel()
    gate.set()
    results = [*await asyncio.gather(*rest), await tools.rest("GET", "/")]

    (asked,) = other.requests
    assert asked.form == {
        "grant_type": ["client_credentials"],
        "scope": ["a b"],
        "audience": ["crm"],
    }
    assert asked.headers["authorization"].startswith("Basic ")
    assert bearers(server) == ["token-1"] * 10
    assert "token-1" not in json.dumps(results)


async def test_a_token_is_renewed_when_refused_expired_or_its_secret_changes(bench, server, other):
    other.script(token("token-1"), token("token-2", -1), token("token-3"), token("token-4"))
    server.script(Answer(status=401))
    tools = bench({"api": http(server, auth=oauth2(other.url, client_auth="post"))})

    statuses = [(await tools.rest("POST", "/"))["status"] for _ in range(4)]
    tools.variables["HOOKLINE_SECRET_API"] = "rotated"
    await tools.rest("POST", "/")

    assert statuses == [401, 200, 200, 200]
    assert bearers(server) == ["token-1", "token-2", "token-3", "token-3", "token-4"]
    assert other.requests[-1].form["client_secret"] == ["rotated"]


@pytest.mark.parametrize(
    "answer",
    [
        echo,
        Answer({"error": "invalid_client", "error_description": SECRET}, 401),
        Answer({"error": SECRET}),
        Answer("<html>"),
        Answer([]),
        token("two\nlines"),
        redirect("/elsewhere", 307),
        Answer(drop=True),
        Answer(raw=SECRET.encode() + b"\r\n\r\n"),
        Answer(gate=threading.Event()),
    ],
)
async def test_with_no_token_nothing_is_sent_and_nothing_leaks(
    bench, server, other, answer, caplog, capsys
):
    caplog.set_level(logging.DEBUG)
    other.script(answer, token("token-1"))
    tools = bench({"api": http(server, auth=oauth2(other.url), timeout="2s")})

    with pytest.raises(ActionFailed, match="got no token") as failure:
        await tools.rest("POST", "/")

    assert (server.requests, len(other.requests)) == ([], 1)
    assert (await tools.rest("POST", "/"))["status"] == 200
    said = f"{failure.value}{caplog.text}{capsys.readouterr()}"
    hidden = SECRET, "token-1", other.requests[0].headers["authorization"].split()[1]
    assert not any(each in said for each in hidden)


async def test_a_token_server_that_is_down_is_a_certain_failure(bench, server, down):
    with pytest.raises(ActionFailed, match="got no token: could not connect"):
        await bench({"api": http(server, auth=oauth2(down))}).rest("POST", "/")


async def test_a_github_app_trades_a_signed_claim_for_a_token(bench, server):
    key = RSAKey.generate_key(2048)
    issued = Answer({"token": "ghs_issued", "expires_at": "2999-01-01T00:00:00Z"}, 201)
    server.script(echo, issued, echo)
    tools = bench({"api": http(server, "/v3", auth=APP)}, secret=key.as_pem(private=True).decode())

    with pytest.raises(ActionFailed, match=r"answered 403 .*Bearer \[secret\]"):
        await tools.rest("GET", "/repos")
    assert (await tools.rest("GET", "/repos"))["body"]["got"] == "Bearer [secret]"
    await tools.rest("GET", "/repos")

    assert server.requests[1].path == "/v3/app/installations/34/access_tokens"
    claims = jwt.decode(bearers(server)[1], key, ["RS256"]).claims
    assert (claims["iss"], claims["exp"] - claims["iat"] <= 600) == ("12", True)
    assert bearers(server)[2:] == ["ghs_issued"] * 2
