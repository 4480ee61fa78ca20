"""A cancel, against parked children, links in people's hands and flow control."""

import pytest

from tests.approvals.support import ANN, BOB, hook_channel, settled
from tests.seams.support import (
    KINDS,
    PAYING,
    admit,
    completions,
    each_kind_and_backend,
    fanning_out,
    open_decisions,
    payments,
    told,
    watching,
)
from tests.support.files import BILLING, ENDINGS, allow, billing, config, deployment, flow, review
from tests.support.marks import on_sqlite
from tests.support.models import call, together
from tests.support.waiting import until

ASK, NAP = "archmax_workflow_ask", "archmax_workflow_nap"
ASKING = flow({"ask": review(approvers=[ANN, BOB]), **ENDINGS, "paid": PAYING}, "ask")


def environment(api, script, outside, **keys):
    channels = {"ops": hook_channel(api, outside)}
    models = {"default": script.model}
    return config(models=models, channels=channels, connections=billing(outside), **keys)


def under(kind, *tools):
    """`flow` has one child, whose own children may park."""
    if kind != "machine":
        return fanning_out(kind, 1, *tools), []
    files = flow({"top": allow("archmax_workflow_worker")}) | flow({"w": allow(*tools)}, "worker")
    return files, [call("archmax_workflow_worker")]


@each_kind_and_backend
def test_a_cancel_ends_a_grandchilds_vote_and_timer_and_tells_everyone_once(
    api, models, outside, kind
):
    files, first = under(kind, ASK, NAP)
    script = models.script("openai", [*first, together(call(ASK), call(NAP))])
    nap = "await tools.archmax_wait({ reason: 'Later.', for: ['never'], until: '1h' });"
    files |= ASKING | flow({"nap": {"run": nap}}, "nap")
    for workflow in ("flow", "ask", "nap"):
        files |= watching(workflow, "completed", "failed", "cancelled")
    api.publish(files | environment(api, script, outside, approvals={"ask/ask": {"quorum": 2}}))
    id = api.start(notify="ops")
    [decision] = open_decisions(api, id, 1)
    links = {each["to"]: each["link"] for each in told(outside, "decision.requested", 2)}
    assert api.http.post(links[ANN], data={"choice": "paid"}).status_code == 200

    assert api.post(f"/sessions/{id}/cancel").json()["status"] == "cancelled"

    late = api.http.post(links[BOB], data={"choice": "paid"})
    assert (late.status_code, "This request was cancelled." in late.text) == (409, True)
    assert "<form" not in api.http.get(links[BOB]).text
    overruled = api.post(f"/decisions/{decision['id']}", choice="paid")
    assert (overruled.status_code, overruled.json()["detail"]) == (
        409,
        "this decision is cancelled",
    )
    assert completions(api, 3) == [(id + tail, "cancelled") for tail in ("", "~1~1", "~1~2")]
    assert api.post(f"/sessions/{id}~1~2/messages", trigger="never").status_code == 409
    closed = told(outside, "decision.closed", 2)
    settled(api)
    assert sorted((each["to"], each["decision"]["status"], each["link"]) for each in closed) == [
        (ANN, "cancelled", None),
        (BOB, "cancelled", None),
    ]
    assert [each["status"] for each in told(outside, "session.finished")] == ["cancelled"]
    assert (payments(outside), len(script.asked)) == ([], len(first) + 1)
    assert api.get(f"/sessions/{id}")["usage"]["input_tokens"] == 100 * len(script.asked)


@on_sqlite
@pytest.mark.parametrize("kind", KINDS)
def test_the_turn_after_a_cancel_does_not_blindly_repeat_what_a_child_paid(
    api, models, outside, kind
):
    pay = call("rest__request", method="POST", url="/pay")
    check = call("rest__request", method="GET", url="/receipt")
    script = models.script("openai", [pay, check, pay, "Paid."])
    keys = {"tool_approvals": [{"tool": "rest__request", "args": {"method": "GET"}}]}
    files = fanning_out(kind, 1, BILLING) | deployment({"key": "'k'"})
    api.publish(files | environment(api, script, outside, **keys))
    id = api.fire("in", {})
    [old] = told(outside, "decision.requested")
    api.fire("in", {})

    assert api.post(f"/sessions/{id}/cancel").json()["turn"] == 1

    until(lambda: api.rested(id)["turn"] == 2)
    assert api.http.post(old["link"], data={"choice": "allow"}).status_code == 409
    assert (api.rested(id)["status"], len(payments(outside))) == ("escalated", 1)
    assert f"{id}~1" in api.decision(id)["brief"]
    assert (api.decide(id, "retry")["status"], len(payments(outside))) == ("completed", 2)


def test_cancels_pass_a_slot_on_while_the_workflow_is_suspended(api):
    route = {"key": "body.key", "concurrency": {"limit": 1, "key": "1"}}
    api.publish(flow({"ask": review(), **ENDINGS}) | deployment(route))
    parked = api.rested(api.fire("in", {"key": "parked"}))["id"]
    released, held, last = (api.fire("in", {"key": key}) for key in "abc")
    admit(api, "suspended")

    for id in (parked, held, released):
        assert api.post(f"/sessions/{id}/cancel").json()["status"] == "cancelled"

    until(lambda: api.list("/sessions", key="c", status="queued"))
    assert api.list("/decisions", status="open") == []
    admit(api, "active")
    assert api.decide(last, "paid")["status"] == "completed"


@on_sqlite
def test_a_cancel_of_a_held_firing_spares_the_session_that_its_key_once_merged_into(api):
    route = {"key": "body.key", "batch": {"size": 2, "wait": "1h", "key": "1"}}
    api.publish(flow({"ask": review(), **ENDINGS}) | deployment(route))
    merged, survivor = (api.fire("in", {"key": key}) for key in "ab")
    assert api.rested(merged)["id"] == survivor
    api.fire("in", {"key": "a"})

    cancelled = api.post(f"/sessions/{merged}/cancel").json()

    assert (cancelled["key"], cancelled["status"]) == ("a", "cancelled")
    assert api.rested(survivor)["status"] == "awaiting_decision"


@on_sqlite
def test_a_message_that_a_child_takes_has_its_sender_told_once_and_by_the_parent(
    api, models, outside
):
    script = models.script("openai", [call(NAP), "Done."])
    wait = "if (variables.trigger !== 'go') await tools.archmax_wait({ reason: 'Later.' });"
    files = flow({"top": allow(NAP)}) | flow({"nap": {"run": wait}}, "nap")
    api.publish(files | environment(api, script, outside))
    id = api.run()["id"]

    api.say(id, trigger="go", notify="ops")

    api.finished(id)
    settled(api)
    assert [each["session"] for each in told(outside, "session.finished")] == [id]
