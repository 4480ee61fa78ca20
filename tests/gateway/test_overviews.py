"""What an operator's console reads: activity, deployments, graphs and files."""

import json
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from tests.drafts.support import save, trial
from tests.scripts.support import META
from tests.support.api import Api
from tests.support.files import (
    ENDINGS,
    TRIVIAL,
    advance,
    allow,
    config,
    deployment,
    flow,
    review,
    source,
)
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.waiting import until
from tests.versions.support import ASKING

CHILD = "archmax_workflow_child"
CALLING = flow({"only": {"run": f"await tools.{CHILD}({{}})", **allow(CHILD)}})


def gaps(times):
    return {b - a for a, b in pairwise(map(datetime.fromisoformat, times))}


def total(buckets, kind, outcome):
    return sum(bucket[kind].get(outcome, 0) for bucket in buckets)


def write(path, content):
    return f"await tools.write_file({{ file_path: '{path}', content: '{content}' }});"


@on_both_databases
def test_activity_counts_deliveries_and_sessions_and_a_childs_cost_once(api, models):
    model = models.script("openai", ["Done."] * 2).model | {"price": {"input": 0, "output": 1000}}
    files = CALLING | flow({"work": {}}, "child", instructions="Help.")
    files |= flow({"only": {"run": "throw Error('No.')"}}, "failing")
    api.publish(files | config(models={"default": model}) | deployment({"when": "body.go"}))
    for _ in range(2):
        api.finished(api.fire("in", {"go": True}))
    api.hook("in", {"go": False})
    api.run("failing")

    found = api.get("/activity", minutes=5, buckets=4)

    buckets, recent = found["buckets"], found["buckets"][-2:]
    assert (len(buckets), gaps(each["at"] for each in buckets)) == (4, {timedelta(minutes=5)})
    assert [(b["deliveries"], b["sessions"], b["cost"]) for b in buckets[:2]] == [({}, {}, 0)] * 2
    assert [total(recent, "deliveries", each) for each in ("fired", "filtered")] == [2, 1]
    assert [total(recent, "sessions", each) for each in ("completed", "rejected")] == [4, 1]
    assert sum(each["cost"] for each in recent) == pytest.approx(0.02)
    assert found["workflows"] == [
        {"workflow": "child", "sessions": {"completed": 2}, "cost": 0},
        {"workflow": "failing", "sessions": {"rejected": 1}, "cost": 0},
        {"workflow": "flow", "sessions": {"completed": 2}, "cost": pytest.approx(0.02)},
    ]
    assert [each["cost"] for each in api.list("/activity/sessions", workflow="flow")] == [0.01] * 2
    assert api.request("GET", "/activity", params={"minutes": 0}).status_code == 422


@on_sqlite
def test_summaries_are_filtered_and_paged_as_sessions_are_and_hold_no_variables(api):
    api.publish(
        CALLING | flow({"work": {"run": ""}}, "child") | flow({"ask": review(), **ENDINGS}, "slow")
    )
    parent = api.run(key="k", variables={"big": "a-large-value"})["id"]
    slow, tried = api.run("slow")["id"], trial(api, "slow")["id"]

    def ids(**query):
        return [each["id"] for each in api.list("/activity/sessions", **query)]

    first = api.get("/activity/sessions", limit=2)
    [child] = api.list("/activity/sessions", parent=parent)
    assert [(s["id"], s["trial"]) for s in first["items"]] == [(tried, True), (slow, False)]
    assert sorted(ids(cursor=first["next"])) == [parent, child["id"]]
    assert (ids(key="k"), ids(status="awaiting_decision")) == ([parent], [tried, slow])
    assert ids(roots=True) == [tried, slow, parent]
    assert (child["workflow"], child["state"], child["status"]) == ("child", "work", "completed")
    assert "a-large-value" not in api.request("GET", "/activity/sessions").text


@on_both_databases
def test_a_deployments_health_follows_its_latest_request(api):
    api.publish(TRIVIAL | deployment({"inputs": {"n": "body.n"}}) | deployment(name="quiet"))

    def standing(name="in"):
        return next(each for each in api.list("/deployments") if each["name"] == name)

    api.hook("in", {})
    assert standing()["health"] == "rejecting"
    api.hook("in", {"n": 1}, sign=False)
    until(lambda: standing()["health"] == "refusing")
    assert standing()["refusal"] == api.list("/refusals")[0]["cause"]
    api.fire("in", {"n": 1})

    found, quiet = standing(), standing("quiet")
    assert (found["health"], found["refusal"]) == ("healthy", None)
    assert found["last_day"] == {"fired": 1, "rejected": 1}
    assert found["last_delivery_at"] == api.list("/deliveries")[0]["received_at"]
    assert found["url"] == f"{api.server.url}/hooks/{api.name}/in"
    assert found["routes"] == [{"workflow": "flow", "trigger": "manual", "when": None}]
    assert (quiet["health"], quiet["last_day"], quiet["upcoming"]) == ("idle", {}, [])


@on_sqlite
def test_a_schedule_shows_its_next_times_unless_it_is_paused(api):
    api.publish(TRIVIAL | source(type="schedule", every="1000d"))

    [planned], [schedule] = api.list("/deployments"), api.list("/schedules")
    api.post("/schedules/in/pause")
    [paused] = api.list("/deployments")

    assert (len(planned["upcoming"]), gaps(planned["upcoming"])) == (5, {timedelta(days=1000)})
    assert (planned["upcoming"][0], planned["url"]) == (schedule["next"], None)
    assert (paused["health"], paused["upcoming"]) == ("paused", [])


@on_sqlite
def test_a_viewer_gets_a_machines_graph_without_its_prompts_or_guards(api):
    looks = {"position": {"x": 16, "y": 32}, "color": "blue"}
    check = {"run": "// private", "to": ["ask"], "on_error": "declined", "title": "Check"}
    check |= allow({"tool": "read_file", "paths": ["private/**"]})
    check |= {"metadata": looks | {"note": "private"}}
    files = flow({"check": check, "ask": review(instructions="private"), **ENDINGS})
    api.publish(files | {"workflows/job/workflow.mjs": META})
    viewer = api.as_role("viewer")

    response = viewer.request("GET", "/workflows/flow/states")

    first, ask, *_ = states = response.json()["items"]
    assert "private" not in response.text
    assert first == {
        "id": "check",
        "type": "code",
        "title": "Check",
        "metadata": looks,
        "triggers": ["manual"],
        "tools": ["read_file"],
        "before": 0,
        "after": 0,
        "transitions": [{"to": "ask", "type": "none", "description": "Go to ask."}],
        "on_error": "declined",
    }
    assert (ask["type"], [t["type"] for t in ask["transitions"]]) == (
        "human",
        ["approve", "reject"],
    )
    assert viewer.list(f"/workflows/{api.get('/workflows/flow')['id']}/states") == states
    assert viewer.list("/workflows/job/states") == []


@on_sqlite
def test_a_graph_can_be_that_of_any_sessions_version_but_not_another_environments(api):
    other = Api(api.server, f"{api.name}-other")
    other.http = api.http
    foreign, older = other.publish(TRIVIAL), api.publish(TRIVIAL)
    api.publish(ASKING)
    save(api, flow({"drafted": {"run": ""}}))

    def first_state(**query):
        return api.list("/workflows/flow/states", **query)[0]["id"]

    assert (first_state(), first_state(version=older)) == ("ask", "only")
    assert first_state(version=trial(api)["version"]) == "drafted"
    for version in (foreign, "ver_unknown"):
        answer = api.request("GET", "/workflows/flow/states", params={"version": version})
        assert answer.status_code == 404


@on_sqlite
def test_files_download_as_they_are_now_and_evidence_as_it_was(api):
    path = "scratchpad/é.html"
    begin = write(path, "<b>Then</b>") + write("scratchpad/aside.txt", "") + advance("ask")
    states = {"begin": {"run": begin, "to": ["ask"]}, **ENDINGS}
    states |= {"ask": review(evidence=[path, "gone.txt"]), "paid": {"run": write(path, "Now")}}
    api.publish(flow(states))
    id = api.run()["id"]
    decision = api.decision(id)
    api.decide(id, "paid")

    def fetch(route, path, who=api):
        return who.request("GET", f"{route}/{path}")

    file, evidence = f"/sessions/{id}/files", f"/decisions/{decision['id']}/evidence"
    assert api.list(f"/sessions/{id}/files") == [
        {"path": "scratchpad/aside.txt", "size": 0},
        {"path": path, "size": 3},
    ]
    for answer, text in ((fetch(file, path), "Now"), (fetch(evidence, path), "<b>Then</b>")):
        assert (answer.text, answer.headers["content-type"]) == (text, "application/octet-stream")
        assert answer.headers["content-disposition"] == "attachment; filename*=UTF-8''%C3%A9.html"
    assert fetch(file, "gone.txt").status_code == 404
    for unshown in ("gone.txt", "scratchpad/aside.txt"):
        assert fetch(evidence, unshown).status_code == 404
    assert fetch(evidence, path, api.as_role("caller")).status_code == 404


@on_sqlite
def test_a_decision_names_its_workflow_and_labels_its_choices(api):
    ask = review()
    ask["transitions"].append({"to": "ask-finance", "description": "Pass it on."})
    api.publish(flow({"ask": ask, **ENDINGS, "ask-finance": {"run": ""}}))

    decision = api.decision(api.start())

    assert decision["workflow"] == "flow"
    assert [each["label"] for each in decision["choices"]] == ["Approve", "Reject", "Ask finance"]


@on_sqlite
def test_every_list_takes_a_limit_and_a_cursor(api):
    api.publish(flow({"ask": review(), **ENDINGS}))
    paths = api.http.get(f"{api.server.url}/openapi.json").json()["paths"]
    lists = [
        {parameter["name"] for parameter in each["get"]["parameters"]}
        for each in paths.values()
        if "get" in each and 'Page"' in json.dumps(each["get"]["responses"]["200"])
    ]
    assert len(lists) > 20
    assert all(names >= {"limit", "cursor"} for names in lists)

    for path in ("/workflows/flow/states", "/tools", "/draft/tools"):
        whole, first = api.get(path), api.get(path, limit=2)
        rest = api.get(path, limit=len(whole["items"]) - 2, cursor=first["next"])
        assert (first["items"], rest["items"]) == (whole["items"][:2], whole["items"][2:])
        assert whole["next"] is rest["next"] is None
