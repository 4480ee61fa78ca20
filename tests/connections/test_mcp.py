"""Connections of the type `mcp`: a real server of the SDK, and a scripted one that misbehaves."""

import asyncio
import json
import logging
import threading
from typing import Annotated

import pytest
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field

from hookline.core import clock
from hookline.core.actions import ActionFailed, OutcomeUnknown
from hookline_deployments.connections import mcp_tools
from tests.connections.support import BEARER, KEY, SECRET, eventually
from tests.support.http_server import Answer, redirect
from tests.support.mcp_server import serve_mcp

pytestmark = pytest.mark.anyio

EVENTS = {"content-type": "text/event-stream"}


def desk(url, **keys):
    return {"desk": {"type": "mcp", "url": url, "auth": BEARER} | keys}


@pytest.fixture(scope="module", params=[False, True], ids=["events", "json"])
def real(request):
    server = MCPServer("desk")

    @server.tool(name="orders.find", annotations=ToolAnnotations(read_only_hint=True))
    def find(id: Annotated[int, Field(json_schema_extra={"x-mcp-header": "Order"})]) -> dict:
        """Finds an order."""
        return {"id": id}

    @server.tool(annotations=ToolAnnotations(idempotent_hint=True))
    def tag() -> str:
        raise ToolError(f"no such order for {SECRET}")

    @server.tool()
    def refund(context: Context) -> str:
        headers = context.request_context.request.headers
        return f"{headers['idempotency-key']} {headers['authorization']}\0"

    with serve_mcp(server, json_response=request.param) as url:
        yield url


async def test_a_servers_tools_are_listed_with_what_they_may_do(bench, real):
    tools = bench(desk(real))
    prepared = [await tools.prepare(f"desk__{name}") for name in ("orders_find", "tag", "refund")]
    assert [(each.writes, each.repeatable_for) for each in prepared] == [
        (False, 0),
        (True, clock.LONGEST),
        (True, 0),
    ]
    (spec,) = (await tools.describe("desk__orders_find", "desk__nothing")).values()
    assert (spec.description, spec.parameters["required"]) == ("Finds an order.", ["id"])
    catalogue = await tools.listing()
    assert {(t.name, t.read_only, t.idempotent) for t in catalogue.tools if t.source == "mcp"} == {
        ("desk__orders_find", True, False),
        ("desk__tag", False, True),
        ("desk__refund", False, False),
    }
    keyed = await bench(desk(real, idempotent="1h")).prepare("desk__refund")
    assert (keyed.repeatable_for, catalogue.unlisted) == (clock.HOUR, [])


async def test_calls_give_text_or_the_servers_error(bench, real):
    tools = bench(desk(real))
    assert json.loads(await tools.call("desk__orders_find", id=7)) == {"id": 7}
    assert await tools.call("desk__refund") == f"{KEY} Bearer [secret]\ufffd"
    with pytest.raises(ActionFailed, match=r"no such order for \[secret\]"):
        await tools.call("desk__tag")
    with pytest.raises(ActionFailed, match="Did you mean 'refund'"):
        await tools.call("desk__refnud")


def reply(request, **keys):
    return {"jsonrpc": "2.0", "id": request.json["id"]} | keys


def text(request, said="done"):
    return Answer(reply(request, result={"content": [{"type": "text", "text": said}]}))


def older_server(on_call=text):
    """One of the protocol's earlier revisions, with a handshake and a session."""

    def answer(request):
        method = request.json["method"] if request.body else None
        if method == "initialize":
            about = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            about["serverInfo"] = {"name": "old", "version": "1"}
            return Answer(reply(request, result=about), headers={"mcp-session-id": "one"})
        if method == "tools/list":
            tool = {"name": "pay", "description": f"Pays as {SECRET}."}
            tool["inputSchema"] = {"type": "object"}
            return Answer(reply(request, result={"tools": [tool]}))
        if method == "tools/call":
            return on_call(request) if callable(on_call) else on_call
        return Answer("", 400 if method == "server/discover" else 202)

    return answer


def sent(server, method):
    return [each for each in server.requests if each.body and each.json["method"] == method]


async def test_an_older_server_is_called_in_a_session_that_is_closed_after(bench, server):
    server.default = older_server()
    tools = bench(desk(server.url))
    assert await asyncio.gather(*(tools.call("desk__pay") for _ in range(3))) == ["done"] * 3
    assert len(sent(server, "tools/list")) == 1
    await eventually(lambda: sum(each.method == "DELETE" for each in server.requests) == 4)


def error(request, code=-32603):
    return reply(request, error={"code": code, "message": f"not for {SECRET}"})


def events(message):
    return Answer(f"event: message\r\ndata: {json.dumps(message)}\r\n\r\n", headers=EVENTS)


MISBEHAVIOUR = {
    "error": (lambda r: Answer(error(r)), ActionFailed),
    "error as an event": (lambda r: events(error(r, -32000)), ActionFailed),
    "error with 500": (lambda r: Answer(error(r), 500), ActionFailed),
    "mismatch": (lambda r: Answer(error(r, -32020), 400), ActionFailed),
    "unauthorised": (Answer(SECRET, 401), ActionFailed),
    "bad gateway": (Answer("<html>", 502), OutcomeUnknown),
    "accepted": (Answer("", 202), OutcomeUnknown),
    "redirect": (redirect("/again", 307), OutcomeUnknown),
    "dropped": (Answer(drop=True), OutcomeUnknown),
    "slow": (Answer(gate=threading.Event()), OutcomeUnknown),
    "not http": (Answer(raw=SECRET.encode() + b"\r\n\r\n"), OutcomeUnknown),
    "a page": (Answer(SECRET, headers={"content-type": SECRET}), OutcomeUnknown),
    "not json-rpc": (Answer({"got": SECRET}), OutcomeUnknown),
    "bad result": (lambda r: Answer(reply(r, result={"content": SECRET})), OutcomeUnknown),
    "another id": (Answer({"jsonrpc": "2.0", "id": 99, "result": {}}), OutcomeUnknown),
    "bad event": (events(SECRET), OutcomeUnknown),
    "no event": (Answer("", headers=EVENTS), OutcomeUnknown),
    "large": (lambda r: text(r, "a" * 10_000_001), OutcomeUnknown),
}


@pytest.mark.parametrize(("on_call", "outcome"), MISBEHAVIOUR.values(), ids=MISBEHAVIOUR)
async def test_only_the_servers_own_word_makes_a_failure_certain(
    bench, server, on_call, outcome, caplog, capsys
):
    caplog.set_level(logging.DEBUG)
    server.default = older_server(on_call)
    tools = bench(desk(server.url, timeout="2s"))

    with pytest.raises(outcome, match="the MCP server of desk failed") as failure:
        await tools.call("desk__pay")

    await tools.toolbox.close()
    assert len(sent(server, "tools/call")) == 1
    assert SECRET[:6] not in f"{failure.value}{caplog.text}{capsys.readouterr()}"


async def test_a_refusal_during_the_handshake_says_nothing_about_the_call(bench, server):
    serve = older_server(Answer(drop=True))
    server.default = lambda r: Answer("", 400) if b"/initialized" in r.body else serve(r)
    with pytest.raises(OutcomeUnknown):
        await bench(desk(server.url)).call("desk__pay")


BROKEN = [Answer(drop=True), Answer("<html>"), Answer([]), Answer(gate=threading.Event())]


@pytest.mark.parametrize("answer", BROKEN)
async def test_a_failed_handshake_is_a_certain_failure(bench, server, answer):
    server.default = older_server()
    prepared = await bench(desk(server.url, timeout="2s")).prepare("desk__pay")
    server.default = answer
    with pytest.raises(ActionFailed):
        await prepared.send(KEY)
    assert sent(server, "tools/call") == []


async def test_a_redirect_is_followed_only_under_the_url(bench, server, other):
    serve = older_server()
    server.default = lambda r: serve(r) if r.path == "/mcp/" else redirect("/mcp/", 307)
    assert await bench(desk(f"{server.url}/mcp")).call("desk__pay") == "done"
    assert [each.path for each in sent(server, "tools/call")] == ["/mcp/"]

    for location in ("/outside", other.url):
        server.default = redirect(location, 307)
        with pytest.raises(ActionFailed):
            await bench(desk(f"{server.url}/mcp")).call("desk__pay")
    assert ({each.path for each in server.requests}, other.requests) == ({"/mcp", "/mcp/"}, [])


async def test_a_server_that_is_down_gets_a_placeholder_and_its_call_fails(bench, down):
    tools = bench(desk(down))
    specs = await tools.describe("desk__pay")
    assert specs["desk__pay"].parameters == {"type": "object", "properties": {}}
    (unlisted,) = (await tools.listing()).unlisted
    assert (unlisted.connection, "could not connect" in unlisted.reason) == ("desk", True)
    with pytest.raises(ActionFailed, match="could not connect"):
        await tools.call("desk__pay")


async def test_a_slow_server_is_described_as_last_known_and_recovers(bench, server, monkeypatch):
    server.default = serve = older_server()
    tools = bench(desk(server.url, timeout="1h"))
    await tools.prepare("desk__pay")
    monkeypatch.setattr(mcp_tools, "FRESH_SECONDS", 0)
    monkeypatch.setattr(mcp_tools, "PATIENCE_SECONDS", 0.05)
    gate = threading.Event()
    server.default = lambda request: gate.wait(60) and serve(request)

    assert (await tools.describe("desk__pay"))["desk__pay"].description == "Pays as [secret]."
    assert "slow" in (await tools.listing()).unlisted[0].reason

    gate.set()
    assert await tools.call("desk__pay") == "done"
