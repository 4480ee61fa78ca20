"""A call that `tool_approvals` names waits for a yes, which covers that call alone."""

import json
import signal

import pytest

from tests.approvals.support import ANN, BOB, vote
from tests.support.files import BILLING, allow, billing, config, flow, store
from tests.support.marks import on_sqlite
from tests.support.models import call

REFUNDS = {"tool": "rest__request", "args": {"url": "/refunds"}, "approvers": [ANN, BOB]}
PAY = """
await tools.rest__request({ method: 'POST', url: '/holds', body: {} });
const body = { cents: 500, nonce: Math.random(), note: 'a\\u202eb' };
const paid = await tools.rest__request({ method: 'POST', url: '/refunds', body })
  .then(() => 'paid', (error) => error.message);
""" + store("{ paid }")


def paying(outside, script=PAY, *entries, **hookline):
    keys = {"connections": billing(outside), "tool_approvals": entries or [REFUNDS]} | hookline
    return flow({"pay": {"run": script, **allow(BILLING)}}) | config(**keys)


def refund(**arguments):
    given = {"method": "POST", "url": "/refunds"} | arguments
    return f"await tools.rest__request({json.dumps(given)});"


def paths(outside):
    return [request.path for request in outside.requests]


def test_what_is_shown_is_what_is_sent_and_nothing_before_it_runs_again(api, outside, mailbox):
    api.publish(paying(outside, channels={"mail": mailbox.channel}))
    session = api.run()
    decision, link = api.decision(session["id"]), mailbox.link(ANN)

    assert (session["status"], decision["kind"]) == ("awaiting_decision", "tool")
    assert ([c["id"] for c in decision["choices"]], paths(outside)) == (
        ["allow", "deny"],
        ["/holds"],
    )
    for shown in (api.http.get(link).text, mailbox.to(ANN).get_body("plain").get_content()):
        assert "through the connection billing" in shown and r"a\u202eb" in shown

    api.http.post(link, data={"choice": "allow"})

    assert api.rested(session["id"])["variables"]["paid"] == "paid"
    assert paths(outside) == ["/holds", "/refunds"]
    assert outside.requests[1].json == decision["call"]["arguments"]["body"]


def test_a_yes_survives_a_crash(up, outside):
    api = up(paying(outside))
    id = api.run()["id"]
    api.server.stop(signal.SIGKILL)
    api.server.start()

    assert api.decide(id, "allow")["variables"]["paid"] == "paid"
    assert paths(outside) == ["/holds", "/refunds"]


@on_sqlite
def test_a_denied_or_unanswered_call_is_an_error_for_its_caller(api, outside):
    api.publish(paying(outside))
    denied = api.decide(api.run()["id"], "deny", comment="Too much.")
    api.publish(paying(outside, PAY, REFUNDS | {"expire": {"after": "1ms"}}))
    expired = api.finished(api.start())

    assert "admin denied this call. Too much." in denied["variables"]["paid"]
    assert "nobody gave one in time" in expired["variables"]["paid"]
    assert "/refunds" not in paths(outside)


@on_sqlite
def test_the_same_call_needs_a_yes_each_time(api, outside):
    api.publish(paying(outside, refund() * 2))
    id = api.run()["id"]

    assert (api.decide(id, "allow")["status"], len(outside.requests)) == ("awaiting_decision", 1)
    assert (api.decide(id, "allow")["status"], len(outside.requests)) == ("completed", 2)


@on_sqlite
@pytest.mark.parametrize(
    ("arguments", "is_asked"),
    [
        ({"body": {"cents": 100}}, False),
        ({"body": {"cents": 900}, "url": "/quotes"}, False),
        ({"body": {"cents": 900}}, True),
        ({"body": {"cents": 900}, "url": "/%72efunds?x=1"}, True),
        ({"body": {"cents": "900"}}, True),
        ({"body": '{"cents": 900}'}, True),
        ({"form": {"cents": 900}}, True),
    ],
)
def test_only_a_clear_no_of_the_guards_spares_a_call(api, outside, arguments, is_asked):
    entry = REFUNDS | {"when": "args.body.cents > 500"}
    api.publish(paying(outside, refund(**arguments), entry))

    status = api.run()["status"]

    assert (status, len(outside.requests)) == (
        ("awaiting_decision", 0) if is_asked else ("completed", 1)
    )


@on_sqlite
def test_each_entry_that_matches_is_asked_under_its_own_rules(api, outside):
    wide = {"tool": "*", "connection": "billing", "title": "Billing", "approvers": ["cfo"]}
    api.publish(paying(outside, refund(), wide, REFUNDS | {"quorum": 2}))
    ann, bob = api.as_role("caller", ANN), api.as_role("viewer", BOB)
    id = ann.run()["id"]

    assert api.decision(id)["title"] == "Billing"
    api.decide(id, "allow")
    path = f"/decisions/{api.decision(id)['id']}"

    assert [who.post(path, choice="allow").status_code for who in (ann, bob)] == [403, 200]
    assert (api.decision(id)["quorum"], outside.requests) == (2, [])


@on_sqlite
def test_a_sub_workflow_is_bound_by_its_callers_entry_and_bar(api, outside):
    parent = {"run": "await tools.archmax_workflow_flow({});", **allow("archmax_workflow_flow")}
    entry = REFUNDS | {"workflows": "parent"}
    api.publish(paying(outside, refund(), entry) | flow({"call": parent}, "parent"))

    assert api.run()["status"] == "completed"
    id = api.as_role("caller", ANN).run("parent")["id"]

    assert (api.decision(id)["barred"], len(outside.requests)) == ([ANN], 1)
    vote(api.as_role("viewer", BOB), id, "allow")
    assert (api.finished(id)["status"], len(outside.requests)) == ("completed", 2)


@on_sqlite
def test_an_approver_that_cannot_be_found_blocks_the_call(api, outside):
    api.publish(paying(outside, PAY, REFUNDS | {"approvers": "${{boss}}"}))

    assert "cannot be asked for: boss is not set" in api.run()["variables"]["paid"]
    assert paths(outside) == ["/holds"]


@on_sqlite
def test_a_model_is_not_asked_again_for_the_call_that_waits(api, outside, models):
    pay = call("rest__request", method="POST", url="/refunds", body={"id": "${{order}}"})
    script = models.script("openai", [pay, "Refunded."])
    files = paying(outside, models={"default": script.model}) | flow({"pay": allow(BILLING)})
    api.publish(files)
    id = api.run(variables={"order": "o_7"})["id"]

    assert api.decision(id)["call"]["arguments"]["body"] == {"id": "o_7"}
    assert api.decide(id, "allow")["reply"] == "Refunded."
    assert (len(script.asked), [each.json for each in outside.requests]) == (2, [{"id": "o_7"}])
