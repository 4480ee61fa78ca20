"""Nobody picks their own approver, changes what was approved, or spends one approval twice."""

import pytest

from tests.approvals.support import ANN, BOB, CFO, asking, vote
from tests.support.files import (
    BILLING,
    ENDINGS,
    advance,
    allow,
    billing,
    config,
    deployment,
    flow,
    review,
    store,
)
from tests.support.marks import on_sqlite
from tests.support.models import call

PAY = "await tools.rest__request({ method: 'POST', url: '/refunds', body: {} });"

pytestmark = on_sqlite


@pytest.mark.parametrize("lock", ["by the call", "by the state"])
def test_a_message_cannot_replace_what_a_script_has_locked(api, lock):
    choose = store(f"{{ boss: '{ANN}', amount: 40 }}", lock=lock == "by the call") + advance("ask")
    owned = {"locks": ["boss", "amount"]} if lock == "by the state" else {}
    ask = review(approvers=["${{boss}}"], instructions="Pay ${{amount}}?")
    api.publish(flow({"choose": {"run": choose, "to": ["ask"]} | owned, "ask": ask, **ENDINGS}))
    id = api.run()["id"]
    api.post(f"/sessions/{id}/cancel")

    api.say(id, variables={"boss": BOB, "amount": 9000})

    assert (api.decision(id)["approvers"], api.decision(id)["brief"]) == ([ANN], "Pay 40?")


def test_a_turn_that_continues_past_an_approval_escalates_before_it_pays_again(api, outside):
    paid = {"run": f"{PAY} throw new Error('after paying');", **allow(BILLING)}
    files = flow({"ask": review(), **ENDINGS, "paid": paid})
    api.publish(files | config(connections=billing(outside)))
    id = api.run(key="k")["id"]
    api.decide(id, "paid")

    again = api.run(key="k")

    assert (again["status"], len(outside.requests)) == ("escalated", 1)
    assert "nobody has approved it" in api.decision(id)["brief"]


def test_a_cancel_takes_back_an_approval(api, outside):
    waits = (
        "if (!variables.now) return tools.archmax_wait({ reason: 'To cool off.', until: '1d' });"
    )
    files = flow({"ask": review(), **ENDINGS, "paid": {"run": f"{waits} {PAY}", **allow(BILLING)}})
    api.publish(files | config(connections=billing(outside)))
    api.decide(id := api.run(key="k")["id"], "paid")
    api.post(f"/sessions/{id}/cancel")
    api.finished(id)

    again = api.run(key="k", variables={"now": True})

    assert (again["status"], outside.requests) == ("escalated", [])


def test_a_model_cannot_change_what_was_approved(api, models):
    script = models.script(
        "openai", [call("archmax_set_variables", variables={"n": 9000}), "Paid."]
    )
    states = {
        "sum": {"run": store("{ n: 40 }") + advance("ask"), "to": ["ask"]},
        "ask": review(instructions="Pay ${{n}}?"),
    }
    api.publish(flow(states | ENDINGS | {"paid": {}}) | config(models={"default": script.model}))

    assert api.decide(api.run()["id"], "paid")["variables"]["n"] == 40
    assert "approved as it is" in script.asked[1].results_of("archmax_set_variables")[0]


def test_a_name_cannot_turn_the_amount_around(api, mailbox):
    api.publish(asking({"mail": mailbox.channel}, {"instructions": "Pay ${{name}} 9001 EUR?"}))

    api.start(variables={"name": "Jo\u202e"})

    bodies = (mailbox.to(ANN).get_body(kind).get_content() for kind in ("plain", "html"))
    for shown in (api.http.get(mailbox.link(ANN)).text, *bodies):
        assert r"Pay Jo\u202e 9001 EUR?" in shown and "\u202e" not in shown


def test_an_admin_to_whom_it_may_escalate_does_not_override_unawares(api):
    api.publish(asking({}, quorum=2, escalate={"after": "1d", "to": CFO}))

    assert vote(api.as_role("admin", CFO), api.run()["id"], "paid").status_code == 403


def test_a_starter_is_barred_also_when_given_with_a_name(api):
    api.publish(asking({}) | deployment({"started_by": "body.sender"}))
    id = api.rested(api.fire("in", {"sender": f"Ann <{ANN}>"}))["id"]

    assert vote(api.as_role("viewer", ANN), id, "paid").status_code == 403


def test_a_decision_names_its_workflow_as_its_session_does_whatever_the_title(api):
    api.publish(flow({"ask": review(), **ENDINGS}, title="Refund a customer"))

    decision = api.decision(api.start())

    assert (decision["workflow"], decision["workflow_title"]) == ("flow", "Refund a customer")
