"""`rest__request` and downloads."""

import asyncio
import gzip
import threading

import pytest

from hookline.core import clock
from hookline.core.actions import ActionFailed, Download, OutcomeUnknown
from tests.connections.support import BEARER, KEY, SECRET, eventually, http
from tests.support.http_server import Answer, redirect

pytestmark = pytest.mark.anyio

CUT_SHORT = b"HTTP/1.1 201 Created\r\ncontent-length: 100\r\n\r\nhalf"


def bomb():
    return Answer(gzip.compress(bytes(11_000_000)), 201, {"content-encoding": "gzip"})


async def test_a_call_goes_under_the_base_url_and_any_status_is_a_result(bench, server):
    server.script(Answer({"error": "declined"}, 402, {"X-Trace": "7"}))
    tools = bench({"api": http(server, "/v1/", auth=BEARER, headers={"X-Tenant": "a"})})

    result = await tools.rest("POST", "/refunds?dry=1", body={"cents": 5})

    assert (result["status"], result["body"]) == (402, {"error": "declined"})
    assert result["headers"]["x-trace"] == "7"
    (sent,) = server.requests
    assert (sent.path, sent.json) == ("/v1/refunds?dry=1", {"cents": 5})
    assert sent.headers["content-type"] == "application/json"
    assert (sent.headers["authorization"], sent.headers["x-tenant"]) == (f"Bearer {SECRET}", "a")


@pytest.mark.parametrize(
    ("arguments", "body"),
    [
        ({"body": "{é"}, "{é".encode()),
        ({"body": False}, b"false"),
        ({"form": {"a": "b c", "n": [1, 2], "m": {"k": True}}}, b"a=b+c&n=1&n=2&m%5Bk%5D=true"),
        ({}, b""),
    ],
)
async def test_bodies_are_sent_as_text_json_or_a_form(bench, server, arguments, body):
    await bench({"api": http(server)}).rest("PUT", "x", **arguments)
    assert server.requests[0].body == body


@pytest.mark.parametrize(
    ("answer", "body"),
    [
        (Answer("12"), "12"),
        (Answer("{oops", headers={"content-type": "application/json"}), "{oops"),
        (Answer("[1e999]", headers={"content-type": "application/json"}), "[1e999]"),
        (Answer({"a": "\0\ud800"}), {"a": "\ufffd\ufffd"}),
        (Answer(b"\xff\0"), "\ufffd\ufffd"),
        (Answer(b"\xe9", headers={"content-type": "text/plain; charset=ISO-8859-1"}), "é"),
        (Answer(b"ab", headers={"content-type": "text/plain; charset=hex"}), "ab"),
        (Answer(gzip.compress(b"small", mtime=0), headers={"content-encoding": "gzip"}), "small"),
    ],
)
async def test_any_body_becomes_safe_text_or_json(bench, server, answer, body):
    server.script(answer)
    assert (await bench({"api": http(server)}).rest("GET", "/"))["body"] == body


async def test_a_write_carries_its_key_unless_the_caller_has_its_own(bench, server):
    tools = bench({"api": http(server)})
    await tools.rest("GET", "/")
    await tools.rest("DELETE", "/")
    await tools.rest("POST", "/", headers={"IDEMPOTENCY-KEY": "mine"})
    assert [r.headers.get("idempotency-key") for r in server.requests] == [None, KEY, "mine"]


@pytest.mark.parametrize(
    ("method", "idempotent", "expected"),
    [
        ("GET", True, (False, 0)),
        ("HEAD", False, (False, 0)),
        ("PUT", False, (True, 0)),
        ("POST", True, (True, clock.LONGEST)),
        ("POST", "24h", (True, clock.DAY)),
    ],
)
async def test_preparing_sends_nothing_and_says_what_may_be_repeated(
    bench, server, method, idempotent, expected
):
    tools = bench({"api": http(server, auth=BEARER, idempotent=idempotent)})
    prepared = await tools.prepare("rest__request", "api", method=method, url="/a", body={"n": 1})
    assert (prepared.writes, prepared.repeatable_for) == expected
    assert prepared.shown == f'{method} {server.url}/a\ncontent-type: application/json\n\n{{"n":1}}'
    assert server.requests == []


async def test_a_caller_replaces_neither_credentials_nor_host_nor_framing(bench, server):
    auth = {"header": {"name": "X-Api-Key", "value": {"secret": "api"}}}
    tools = bench({"api": http(server, auth=auth, headers={"Account": "ours"})})
    names = ["x-api-key", "X_Api_Key", "Authorization", "account", "Host", "Transfer-Encoding"]

    await tools.rest(
        "POST", "/", body="abc", headers=dict.fromkeys([*names, "Content-Length"], "1")
    )

    (sent,) = server.requests
    assert "1" not in sent.headers.values()
    assert (sent.headers["x-api-key"], sent.headers["host"]) == (SECRET, server.host)
    assert sent.body == b"abc"


@pytest.mark.parametrize(
    "arguments",
    [
        {"method": "CONNECT"},
        {"method": ["GET"]},
        {"url": None},
        {"url": "../admin"},
        {"url": "/%2e%2E/admin"},
        {"headers": {"a": "b\r\nc: d"}},
        {"headers": {"a b": "c"}},
        {"headers": {"X-HTTP-Method-Override": "DELETE"}},
        {"headers": "a"},
        {"body": "a", "form": {}},
        {"json": {}},
    ],
)
async def test_bad_arguments_are_refused_before_anything_is_sent(bench, server, arguments):
    tools = bench({"api": http(server, "/v1")})
    with pytest.raises(ActionFailed) as refusal:
        await tools.prepare("rest__request", "api", **{"method": "GET", "url": "/"} | arguments)
    assert "could not be prepared" not in str(refusal.value)


async def test_a_private_address_needs_the_connection_or_the_operators_word(bench, server, other):
    tools = bench({"api": http(server)}, allow=other.host)
    for host in ("127.0.0.1", "localhost", "127.1", "0x7f000001", "[::ffff:127.0.0.1]"):
        with pytest.raises(ActionFailed, match="not a public address"):
            await tools.rest("POST", f"http://{host}:{server.server_port}/", None)
    assert server.requests == []
    assert (await tools.rest("GET", other.url, None))["status"] == 200


async def test_proxy_variables_and_cookies_are_not_used(bench, server, other, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    server.default = Answer(headers={"set-cookie": "session=abc"})
    tools = bench({"api": http(server, auth=BEARER)})

    results = [await tools.rest("GET", "/") for _ in range(2)]

    assert other.requests == []
    assert "cookie" not in server.requests[1].headers
    assert results[0]["headers"]["set-cookie"] == "[secret]"


async def test_each_hop_of_a_redirect_is_judged(bench, server, other):
    tools = bench({"api": http(server, "/v1")})
    for location in (other.url, "/v1-admin", "/v1/%2e%2e/admin", "/v1/../admin"):
        server.script(redirect(location))
        with pytest.raises(ActionFailed, match="not a public address"):
            await tools.rest("GET", "/a")
    assert ({request.path for request in server.requests}, other.requests) == ({"/v1/a"}, [])


async def test_credentials_stay_behind_once_a_redirect_leaves_the_base_url(bench, server, other):
    server.script(redirect("/v1/b"), redirect("/outside"), redirect(other.url))
    other.script(redirect(f"{server.url}/v1/back"))
    tools = bench({"api": http(server, "/v1", auth=BEARER)}, allow="127.0.0.1")

    assert (await tools.rest("GET", "/a", headers={"X-Own": "1"}))["status"] == 200

    with_credentials = [r.path for r in server.requests if "authorization" in r.headers]
    assert (with_credentials, len(server.requests)) == (["/v1/a", "/v1/b"], 4)
    assert other.requests[0].headers.keys().isdisjoint({"authorization", "x-own"})


@pytest.mark.parametrize("location", ["/again", "ftp://127.0.0.1/", "http://[", "data:,a"])
async def test_a_redirect_that_leads_nowhere_fails(bench, server, location):
    server.default = redirect(location)
    with pytest.raises(ActionFailed):
        await bench({"api": http(server)}).rest("GET", "/")
    assert len(server.requests) == (6 if location == "/again" else 1)


@pytest.mark.parametrize("status", [302, 303, 307, 308])
async def test_a_writes_redirect_is_returned_as_it_is(bench, server, status):
    server.script(redirect("/elsewhere", status))
    result = await bench({"api": http(server)}).rest("POST", "/")
    assert (result["status"], len(server.requests)) == (status, 1)


async def test_a_server_that_is_down_is_a_certain_failure(bench, down):
    with pytest.raises(ActionFailed, match="could not connect"):
        await bench({"api": http(down)}).rest("POST", "/")


@pytest.mark.parametrize(
    "answer",
    [
        Answer(drop=True),
        Answer(raw=f"no {SECRET}\r\n\r\n".encode()),
        Answer(gate=threading.Event()),
    ],
    ids=["dropped", "nonsense", "slow"],
)
async def test_a_write_with_no_answer_has_an_unknown_outcome_and_is_sent_once(
    bench, server, answer
):
    tools = bench({"api": http(server, auth=BEARER, timeout="1s")})
    await tools.rest("GET", "/")
    server.script(answer)
    with pytest.raises(OutcomeUnknown, match=r"did not (answer in time|speak HTTP)$"):
        await tools.rest("POST", "/")
    assert len(server.writes) == 1


async def test_a_write_never_meets_a_connection_that_the_server_has_given_up(bench, server):
    # This promises to keep the connection, and then never reads from it again.
    server.script(Answer(headers={"connection": "keep-alive"}, stall=True))
    tools = bench({"api": http(server)})
    await tools.rest("GET", "/")
    assert (await tools.rest("POST", "/"))["status"] == 200


@pytest.mark.parametrize(
    ("answer", "for_a_read"),
    [
        (lambda _: Answer(raw=CUT_SHORT), OutcomeUnknown),
        (lambda _: Answer(raw=CUT_SHORT, stall=True), OutcomeUnknown),
        (lambda _: Answer(b"no gzip", 201, {"content-encoding": "gzip"}), OutcomeUnknown),
        (lambda _: Answer(bytes(10_000_001), 201), ActionFailed),
        (lambda _: bomb(), ActionFailed),
    ],
    ids=["cut short", "stalled", "garbled", "large", "bomb"],
)
async def test_a_write_keeps_its_status_when_the_body_is_lost(bench, server, answer, for_a_read):
    server.default = answer(None)
    tools = bench({"api": http(server, timeout="2s")})
    result = await tools.rest("POST", "/")
    assert result["status"] == 201
    assert "the request arrived" in result["body"]
    with pytest.raises(for_a_read):
        await tools.rest("GET", "/")


async def test_a_cancelled_call_ends_as_cancelled(bench, server):
    server.script(Answer(gate=threading.Event()))
    call = asyncio.create_task(bench({"api": http(server)}).rest("POST", "/"))
    await eventually(lambda: server.requests)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call


async def test_a_download_gives_bytes_within_its_limit(bench, server):
    tools = bench({"api": http(server, auth=BEARER)})
    server.script(Answer(b"\xff\0" + SECRET.encode()), Answer(bytes(101)), Answer("gone", 404))
    download = Download("/file", 100, "api")

    assert (await tools.send(download)).content == b"\xff\0[secret]"
    for cause in ("larger than 100 bytes", "answered 404 gone"):
        with pytest.raises(ActionFailed, match=cause):
            await tools.send(download)
    with pytest.raises(ActionFailed, match="not a public address"):
        await tools.send(Download(server.url, 100))


async def test_what_nothing_provides_is_not_described_and_cannot_be_called(bench, server):
    tools = bench({"api": http(server)})
    assert list(await tools.describe("api__get", "rest__request", "ls", "x")) == ["rest__request"]
    assert [(t.name, t.connections) for t in (await tools.listing()).tools] == [
        ("rest__request", ["api"])
    ]
    with pytest.raises(ActionFailed, match="no connection provides api__get"):
        await tools.prepare("api__get")
    with pytest.raises(ActionFailed, match="Did you mean 'api'"):
        await tools.rest("GET", "/", "apl")
