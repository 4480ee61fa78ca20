"""The MCP server, through the official client: on standard input and output, and at /mcp."""

import asyncio
import json
import os
import re
import signal
import tomllib
from contextlib import asynccontextmanager
from functools import wraps
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import hookline_cli
from tests.scripts.support import META, Echo, workers_in
from tests.support.files import flow, store
from tests.support.marks import on_sqlite
from tests.support.processes import API_KEY, HOOKLINE, environment, hookline, write_files
from tests.support.waiting import until

TWENTY = f"""{META}phase('Read')
return pipeline([...Array(20).keys()], n => agent(n < 10 ? String(n) : 'hold ' + n))"""
HELD = [f"hold {n}" for n in range(10, 20)]
TYPED = {"manual": {"requires": [{"name": "amount", "type": "number"}], "returns": ["twice"]}}
DOUBLER = flow(
    {"s": {"run": store("{ twice: variables.amount * 2 }"), "triggers": TYPED}}, "double"
)


class Tools:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text

    async def result(self, started):
        return (await self("get_run", runId=started["runId"], waitMs=60_000))["result"]

    async def until_phases(self, id, *phases):
        async with asyncio.timeout(60):
            while (await self("get_run", runId=id, waitMs=100))["phases"] != list(phases):
                pass


@asynccontextmanager
async def over_http(api, **options):
    url = f"{api.server.url}/mcp" + (f"?env={api.name}" if api.key == API_KEY else "")
    headers = {"authorization": f"Bearer {api.key}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=90) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield Tools(client)


@asynccontextmanager
async def over_stdio(folder, *words, command=HOOKLINE, **variables):
    server = StdioServerParameters(
        command=command, args=list(words or ["mcp"]), cwd=folder, env=environment(variables)
    )
    async with Client(server) as client:
        yield Tools(client)


def sync(test):
    @wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


@on_sqlite
@pytest.mark.parametrize("mode", ["auto", "legacy"])
@sync
async def test_a_run_is_linted_started_followed_steered_and_resumed(served, echo, mode):
    async with over_http(served.as_role("author"), mode=mode) as call:
        listed = {tool.name for tool in (await call.client.list_tools()).tools}
        assert listed >= {"lint", "start_run", "get_run", "list_runs", "resume_run", "control_run"}
        assert await call("lint", source=META) == {
            "ok": True,
            "meta": {"name": "demo", "description": "Shows it."},
        }
        bad = await call("start_run", source=META + "let let")
        assert (bad["ok"], bad["error"][:5], await call("list_runs")) == (
            False,
            "body:",
            {"runs": []},
        )

        body = "phase('P'); return [args, await agent('a'), await agent('hold')]"
        id = (await call("start_run", source=META + body, name="demo", args="[1]"))["runId"]
        await call.until_phases(id, {"title": "P", "done": 1, "running": 1})
        waited = await call("get_run", runId=id, waitMs=300)
        assert (waited["state"], waited["result"], waited["agents"][0]["id"]) == (
            "running",
            None,
            "a2",
        )
        await call("control_run", runId=id, command="stop-run", reason="enough")
        full = await call("get_run", runId=id, waitMs=60_000, view="full")
        assert (full["state"], full["result"]["result"]) == ("stopped", ["[1]", "<a>", None])
        assert [agent["state"] for agent in full["agents"]] == ["done", "stopped"]
        assert full["progressLog"].endswith("ann@example.com: stop (enough)")

        resumed = await call("resume_run", runId=id, source=META + body.replace("hold", "b"))
        result = await call.result(resumed)
        assert (resumed["resumedFrom"], result["result"]) == (id, ["[1]", "<a>", "<b>"])
        assert (result["summary"]["cached"], result["budget"]) == (1, {"total": None, "spent": 110})
        assert [each["state"] for each in (await call("list_runs"))["runs"]] == ["done", "stopped"]
        assert [each["runId"] for each in (await call("list_runs", state="stopped"))["runs"]] == [
            id
        ]


@on_sqlite
@sync
async def test_a_published_workflow_has_typed_inputs_and_source_needs_an_author(api, echo):
    api.publish(echo.files("return args") | DOUBLER)
    async with over_http(api.as_role("caller")) as call:
        found = await call("list_workflows")
        assert found["workflows"][0]["inputs"]["manual"]["properties"] == {
            "amount": {"type": "number"}
        }
        assert len(found["scripts"]) == 5

        doubled = await call.result(await call("start_run", workflow="double", args={"amount": 4}))
        assert doubled["result"]["returns"] == {"twice": 8}
        for args in ({"camelCase": 1}, [1]):
            assert (await call.result(await call("start_run", workflow="flow", args=args)))[
                "result"
            ] == args

        assert "type number" in await call.refusal(
            "start_run", workflow="double", args={"amount": "4"}
        )
        assert "role author" in await call.refusal("start_run", source=META)
        assert "give one of" in await call.refusal("start_run")
        assert "cwd" in await call.refusal("list_runs", cwd="/")
        assert "waitMs" in await call.refusal("get_run", runId="x", waitMs=300_001)
        assert "no session" in await call.refusal("get_run", runId="x", waitMs=300_000)
        assert "slash" in await call.refusal("get_run", runId="../keys")
        assert "no script" in await call.refusal("start_run", scriptRef="/etc/x.mjs")


@on_sqlite
def test_the_route_is_behind_keys_of_its_environment(served):
    url, viewer = f"{served.server.url}/mcp", served.as_role("viewer")

    def status(key, query=""):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return served.http.post(url + query, headers=headers, json={}).status_code

    assert [status(None), status("wrong"), status(viewer.key, "?env=default")] == [401, 401, 403]
    served.post(f"/keys/{viewer.key_id}/revoke")
    assert status(viewer.key) == 401


@sync
async def test_a_server_that_is_killed_halfway_repeats_no_finished_agent(up, echo, database):
    api = up(echo.files("return 1"), HOOKLINE_DATABASE_URL=database, HOOKLINE_LEASE="1s")
    async with over_http(api) as call:
        started = await call("start_run", source=TWENTY)
        await call.until_phases(started["runId"], {"title": "Read", "done": 10, "running": 10})
        echo.until_asked(*HELD)

    api.server.stop(signal.SIGKILL)
    echo.free(*HELD)
    api.server.start()

    async with over_stdio(
        api.folder, HOOKLINE_URL=api.server.url, HOOKLINE_API_KEY=API_KEY
    ) as call:
        assert (await call.result(started))["summary"]["done"] == 20
    assert sorted(echo.tasks) == sorted([*map(str, range(10)), *HELD, *HELD])


@sync
async def test_with_no_server_a_run_outlives_its_client_and_its_own_process(folder, echo):
    write_files(folder, {"twenty.mjs": TWENTY, "../outside.mjs": META})
    async with over_stdio(folder, **echo.variables) as call:
        await call.client.list_tools()
        assert not (folder / ".hookline").exists()
        assert "outside" in await call.refusal("start_run", scriptRef="../outside.mjs")
        assert "not enabled" in await call.refusal("start_run", source=META, harness="codex")
        started = await call("start_run", scriptRef="twenty.mjs")
        await call.until_phases(started["runId"], {"title": "Read", "done": 10, "running": 10})
        echo.until_asked(*HELD)

    [pid] = workers_in(folder)
    os.kill(pid, signal.SIGKILL)
    until(lambda: not workers_in(folder))
    echo.free(*HELD)

    async with over_stdio(folder, **echo.variables) as call:
        assert (await call.result(started))["summary"]["done"] == 20
    assert sorted(echo.tasks) == sorted([*map(str, range(10)), *HELD, *HELD])


@sync
async def test_what_is_installed_starts_and_runs_agents_by_its_host(folder, stand_in):
    theirs = {"mcpServers": {"other": {"command": "x"}}, "theme": "é"}
    write_files(folder, {".mcp.json": json.dumps(theirs)})

    assert hookline("mcp", "install", "claude", cwd=folder).returncode == 0

    entry = json.loads((folder / ".mcp.json").read_text())["mcpServers"]["hookline"]
    path = f"{stand_in.bin}:{os.environ['PATH']}"
    async with over_stdio(folder, *entry["args"], command=entry["command"], PATH=path) as call:
        started = await call("start_run", source=META + "return agent('a')")
        assert (started["name"], (await call.result(started))["result"]) == ("demo", "<a>")
    assert stand_in.calls[0]["argv"][0].endswith("/claude")
    assert "start_run" in (folder / ".claude/skills/hookline/SKILL.md").read_text()
    hookline("mcp", "uninstall", "claude", cwd=folder)
    assert json.loads((folder / ".mcp.json").read_text()) == theirs
    assert not (folder / ".claude/skills/hookline").exists()


@sync
async def test_the_hosts_harness_takes_no_published_script_out_of_its_caps(folder, echo, stand_in):
    write_files(folder, echo.files("return agent('a')", spend={"flow": {"session": 1}}))
    path = f"{stand_in.bin}:{os.environ['PATH']}"
    async with over_stdio(folder, "mcp", "--harness", "claude", PATH=path) as call:
        assert (await call.result(await call("start_run", scriptRef="flow")))["result"] == "<a>"
        assert "has a cap" in await call.refusal("start_run", scriptRef="flow", harness="claude")
    assert (echo.tasks, stand_in.calls) == (["a"], [])


def test_installing_keeps_comments_and_leaves_a_broken_file_alone(folder):
    theirs = '# Mine.\nmodel = "big"  # The best.\n\n[mcp_servers.other]\ncommand = "x"\n'
    write_files(folder, {".codex/config.toml": theirs, ".cursor/mcp.json": "{ // no"})

    for _ in range(2):
        hookline("mcp", "install", "codex", "--user", HOME=folder)
    broken = hookline("mcp", "install", "cursor", cwd=folder)

    written = (folder / ".codex/config.toml").read_text()
    assert written.startswith(theirs)
    assert tomllib.loads(written)["mcp_servers"]["hookline"]["args"] == [
        "mcp",
        "--harness",
        "codex",
    ]
    assert (broken.returncode, (folder / ".cursor/mcp.json").read_text()) == (1, "{ // no")


@on_sqlite
def test_the_skills_example_runs(api, models):
    skill = Path(hookline_cli.__file__).with_name("mcp").joinpath("SKILL.md").read_text()
    [source] = re.findall(r"```js\n(.*?)```", skill, re.DOTALL)
    model = Echo(models, lambda task: {"open": ["get"]} if "Name the" in task else "It is open.")
    api.publish(model.files("return 1"))

    session = api.finished(api.post("/scripts/sessions", source=source).json()["id"])

    assert session["output"] == ["It is open."] * 2
