"""Ways in which a doubt about a write could be lost, and with it the guard against a repeat."""

import threading

import pytest

from tests.durability.test_writes import paying
from tests.support.files import BILLING, allow, billing, config, flow
from tests.support.http_server import Answer
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.waiting import until

POST = "await tools.rest__request({ method: 'POST', url: '/refunds', %s });"


@on_sqlite
@pytest.mark.parametrize(("choice", "writes"), [("fail", 1), ("done", 1), ("retry", 2)])
def test_a_message_during_an_escalation_does_not_change_the_call(api, outside, choice, writes):
    outside.script(Answer(drop=True))
    api.publish(paying(outside, POST % "body: await tools.archmax_get_history()"))
    id = api.run(message="Refund me")["id"]
    api.say(id, message="Any news?")

    assert api.decide(id, choice)["status"] in ("completed", "rejected")
    assert len(outside.writes) == writes
    assert len({(each.body, each.headers["idempotency-key"]) for each in outside.writes}) == 1


@on_sqlite
@pytest.mark.parametrize(("status", "outcome"), [(409, "completed"), (503, "escalated")])
def test_a_repeat_that_is_turned_away_settles_nothing(api, outside, status, outcome):
    outside.script(Answer(drop=True), Answer(status=status))
    outside.default = Answer(status=200 if outcome == "completed" else status)
    script = POST % "headers: { 'Idempotency-Key': 'order-7' }"
    api.publish(paying(outside, script, idempotent=True))

    session = api.run()

    assert (session["status"], len(outside.writes)) == (outcome, 3 if status == 409 else 4)
    if outcome == "escalated":
        assert "Idempotency key: order-7" in api.decision(session["id"])["brief"]
    else:
        assert api.events(session["id"], "outside_call")[0]["key"] == "order-7"


@on_both_databases
@pytest.mark.parametrize("through_child", [False, True])
def test_after_a_cancel_in_mid_step_the_next_turn_asks_before_it_writes(
    api, outside, through_child
):
    outside.script(Answer(gate=threading.Event()))
    pay = {"run": POST % "", **allow(BILLING)}
    calling = {"run": "await tools.archmax_workflow_child()", **allow("archmax_workflow_child")}
    files = flow({"a": calling if through_child else pay}) | flow({"a": pay}, "child")
    api.publish(files | config(connections=billing(outside)))
    id = api.start()
    until(lambda: outside.writes)
    api.post(f"/sessions/{id}/messages", message="Queued")

    api.post(f"/sessions/{id}/cancel")

    assert (f"{id}~1" if through_child else "/refunds") in api.decision(id)["brief"]
    assert api.decide(id, "fail")["status"] == "failed"
    assert (api.say(id, message="Again")["status"], len(outside.writes)) == ("escalated", 1)
    assert (api.decide(id, "retry")["status"], len(outside.writes)) == ("completed", 2)
    assert api.say(id, message="Once more")["status"] == "completed"


@on_sqlite
def test_a_parent_asks_before_it_replaces_a_child_that_was_cancelled_after_a_write(api, outside):
    outside.script(Answer(drop=True))
    again = "await tools.archmax_workflow_child().catch(() => tools.archmax_workflow_child())"
    files = flow({"a": {"run": again, **allow("archmax_workflow_child")}})
    files |= flow({"a": {"run": POST % "", **allow(BILLING)}}, "child")
    api.publish(files | config(connections=billing(outside)))
    id = api.run()["id"]

    api.post(f"/sessions/{id}~1/cancel")

    assert (api.decision(id)["session"], len(outside.writes)) == (id, 1)
