"""A workflow that drains or is suspended takes no new sessions, and loses nothing."""

import threading

from tests.support.files import (
    BILLING,
    ENDINGS,
    TRIVIAL,
    advance,
    allow,
    billing,
    config,
    deployment,
    flow,
    review,
)
from tests.support.http_server import Answer
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.waiting import until

ASKING = flow({"ask": review(), **ENDINGS})


def put(api, state, workflow="flow"):
    response = api.request("PUT", f"/workflows/{workflow}/admission", json={"state": state})
    assert response.status_code == 200, response.text
    return response.json()["admission"]


def test_a_refused_delivery_is_kept_and_fires_once_between_replays_and_resends(api):
    api.publish(TRIVIAL | deployment())
    before = api.finished(api.fire("in", {}, key="old"))["id"]
    put(api, "suspended")
    api.publish(TRIVIAL | deployment() | {"AGENTS.md": "Publishing changes nothing."})

    refused = api.hook("in", {}, key="new")
    call = api.post("/workflows/flow/sessions", {"idempotency-key": "k"})

    assert (refused.status_code, call.status_code) == (422, 409)
    assert "flow is suspended" in refused.json()["detail"] and "suspended" in call.json()["detail"]
    assert api.fire("in", {}, key="old") == before
    [kept] = api.list("/deliveries", outcome="rejected")
    put(api, "active")
    [session] = api.post(f"/deliveries/{kept['id']}/replay").json()["sessions"]
    assert api.finished(session)["status"] == "completed"
    assert api.fire("in", {}, key="new") == session
    assert api.post("/workflows/flow/sessions", {"idempotency-key": "k"}).status_code == 201
    assert len(api.list("/sessions")) == 3
    assert [e["details"]["to"] for e in api.list("/audit", action="admission_set")] == [
        "active",
        "suspended",
    ]


def test_only_the_refused_part_of_a_delivery_is_replayed(api):
    api.publish(TRIVIAL | flow({"s": {"run": ""}}, "other") | deployment({}, {"workflow": "other"}))
    put(api, "suspended")
    answer = api.hook("in", {}, key="1").json()
    put(api, "active")

    ranges = [api.post("/deliveries/replay", deployment="in", rejected_only=True) for _ in "12"]

    assert [each["workflow"] for each in answer["rejected"]] == ["flow"]
    api.finished(ranges[0].json()["items"][0]["receipt"]["sessions"][0])
    assert sorted(each["workflow"] for each in api.list("/sessions")) == ["flow", "other"]


@on_both_databases
def test_draining_lets_sessions_finish_and_then_suspends(api):
    api.publish(ASKING | deployment({"key": "body.id"}))
    id = api.rested(api.fire("in", {"id": 1}))["id"]

    assert put(api, "draining") == "draining"
    assert api.hook("in", {"id": 2}).status_code == 422
    assert api.post(f"/sessions/{id}/messages", message="Well?").status_code == 200
    assert api.decide(id, "paid")["status"] == "completed"

    assert api.get("/workflows/flow")["admission"] == "suspended"
    assert api.post(f"/sessions/{id}/messages", message="Again").status_code == 409


@on_both_databases
def test_a_busy_key_does_not_keep_a_workflow_from_draining(api):
    api.publish(ASKING | deployment({"key": "body.id"}))
    id = api.rested(api.fire("in", {"id": 1}))["id"]
    put(api, "draining")

    assert api.fire("in", {"id": 1, "again": True}) == id
    api.post(f"/decisions/{api.decision(id)['id']}", choice="paid")

    until(lambda: api.get("/workflows/flow")["admission"] == "suspended")
    assert len(api.events(id, "triggered")) == 1
    put(api, "active")
    until(lambda: len(api.events(id, "triggered")) == 2)


@on_both_databases
def test_suspending_holds_a_session_after_its_step_until_it_is_resumed(api, outside):
    outside.default = Answer(gate=(gate := threading.Event()))
    post = "await tools.rest__request({ method: 'POST', url: '/%s' });"
    states = {
        "one": {"run": post % "one" + advance("two"), "to": ["two"], **allow(BILLING)},
        "two": {"run": post % "two", **allow(BILLING)},
    }
    api.publish(flow(states) | config(connections=billing(outside)))
    held, cancelled = api.start(), api.start()
    until(lambda: len(outside.requests) == 2)

    put(api, "suspended")
    gate.set()

    until(lambda: [s["state"] for s in api.list("/sessions", status="queued")] == ["two"] * 2)
    assert api.post(f"/sessions/{cancelled}/cancel").json()["status"] == "cancelled"
    assert len(outside.requests) == 2
    put(api, "active")
    assert api.finished(held)["status"] == "completed"
    assert [each.path for each in outside.requests] == ["/one", "/one", "/two"]


@on_sqlite
def test_a_call_of_a_closed_sub_workflow_waits(api):
    call = {"run": "await tools.archmax_workflow_flow({});", **allow("archmax_workflow_flow")}
    api.publish(TRIVIAL | flow({"call": call}, "parent"))
    put(api, "draining")

    parent = api.start("parent")
    until(lambda: api.get("/workflows/flow")["unfinished"])

    assert api.get(f"/sessions/{parent}~1", wait=0.3)["status"] == "queued"
    put(api, "active")
    assert api.finished(parent)["status"] == "completed"
