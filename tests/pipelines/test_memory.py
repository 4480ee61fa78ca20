"""Each agent has a memory of its own, which outlasts its runs."""

import json

from typer.testing import CliRunner

from hookline_cli.main import app
from tests.pipelines.support import Cast
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.models import call, together


@on_both_databases
def test_an_agent_remembers_across_runs_and_no_other_can_reach_that(api, models):
    prying = together(
        call("memory__get", key="tone"),
        call("memory__get", key="../a/tone"),
        call("memory__get", key="tone", agent="a"),
        call("memory__delete", key="tone"),
        call("memory__list"),
    )
    recall = together(call("memory__get", key="tone"), call("memory__get", key="a/b c"))
    cast = Cast(
        models,
        a=[call("memory__set", key="tone", value="warm"), "1", recall, "3"],
        b=[prying, "2", "4"],
    )
    api.publish(cast.files({"agent": "a"}, {"agent": "b"}))

    api.run(message="go")
    api.request("PUT", "/agents/a/memory/a%2Fb%20c", json={"value": "by hand"})
    api.run(message="again")

    assert "warm" not in str(cast.asked("b")[1].results)
    assert cast.asked("b")[1].results_of("memory__list") == ["[]"]
    assert cast.asked("a")[2].calls == {}
    assert cast.asked("a")[3].results_of("memory__get") == ["warm", "by hand"]
    assert api.get("/agents/a/memory", limit=1, cursor="a/b c")["items"][0]["value"] == "warm"
    assert api.list("/agents/b/memory") == []


@on_sqlite
def test_an_operators_edits_are_bounded_and_audited(api, models):
    api.publish(Cast(models, a=[]).files({"agent": "a"}))

    def put(path, value="x"):
        return api.request("PUT", f"/agents/{path}", json={"value": value}).status_code

    assert [put("a/memory/k"), put("b/memory/k"), put(f"a/memory/{'k' * 501}")] == [200, 404, 422]
    assert put("a/memory/k", "x" * 100_001) == 422
    assert [api.request("DELETE", "/agents/a/memory/k").status_code for _ in "12"] == [200, 404]
    edits = api.list("/audit", action="memory_edited")
    assert [each["details"]["removed"] for each in edits] == [True, False]


@on_sqlite
def test_the_commands_for_memory_and_admission(api, models):
    api.publish(Cast(models, a=[]).files({"agent": "a"}))
    server = {"HOOKLINE_URL": api.server.url, "HOOKLINE_API_KEY": api.key, "HOOKLINE_ENV": api.name}

    def run(*words):
        return json.loads(CliRunner().invoke(app, [*words, "--json"], env=server).stdout)

    assert run("memory", "set", "a", "a/b?", "é")["value"] == "é"
    assert run("memory", "delete", "a", "a/b?")["key"] == "a/b?"
    assert api.list("/agents/a/memory") == []
    states = [
        run("workflows", verb, "flow")["admission"] for verb in ("suspend", "resume", "drain")
    ]
    assert states == ["suspended", "active", "suspended"]
