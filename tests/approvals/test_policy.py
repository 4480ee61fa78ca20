"""Quorum, self-approval and the timers, by link and by the API alike."""

import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.approvals.support import ANN, BOB, CFO, asking, settled, subjects, vote
from tests.support.files import ENDINGS, advance, config, deployment, flow, review, source
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.waiting import until

THREE = {"approvers": [ANN, BOB, CFO]}


@pytest.fixture
def mail(mailbox):
    return {"mail": mailbox.channel}


def test_a_quorum_counts_people_whichever_way_they_answer(api, mailbox, mail):
    api.publish(asking(mail, THREE, quorum=2))
    id = api.run()["id"]
    ann, bob = api.as_role("viewer", ANN.upper()), api.as_role("viewer", BOB)

    first = api.http.post(mailbox.link(ANN), data={"choice": "paid", "comment": "Fine."})
    again = vote(ann, id, "paid")
    assert "Your approval is recorded: 1 of 2." in first.text and 'value="paid"' not in first.text
    assert (again.json()["status"], len(again.json()["votes"])) == ("open", 1)
    assert api.rested(id)["status"] == "awaiting_decision"

    assert vote(bob, id, "paid", comment="Agreed.").json()["choice"] == "paid"
    votes = api.rested(id)["variables"]["last_decision"]["votes"]
    assert [(each["by"], each["via"]) for each in votes] == [(ANN, "link"), (BOB, "api")]
    assert api.events(id, "moved")[-1]["reason"] == "Fine.\n\nAgreed."
    assert f"Decided by {ANN} and {BOB}: Approve" in api.http.get(mailbox.link(CFO)).text
    decided = api.list("/audit", action="decided")
    assert [(each["actor"], each["via"]) for each in decided] == [(BOB, "api"), (ANN, "link")]


@on_sqlite
@pytest.mark.parametrize("refuser", [ANN, BOB])
def test_one_refusal_ends_the_vote_even_from_one_who_had_approved(api, mailbox, mail, refuser):
    api.publish(asking(mail, THREE, quorum=3))
    id = api.run()["id"]

    api.http.post(mailbox.link(ANN), data={"choice": "paid"})
    api.http.post(mailbox.link(refuser), data={"choice": "declined"})

    assert api.rested(id)["state"] == "declined"


@on_both_databases
def test_twenty_simultaneous_approvals_close_a_quorum_once(api, mailbox, mail):
    api.publish(asking(mail, THREE, quorum=2))
    id = api.run()["id"]
    links = [mailbox.link(person) for person in (ANN, BOB, CFO, ANN)] * 5

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda link: api.http.post(link, data={"choice": "paid"}), links))

    assert {answer.status_code for answer in answers} == {200, 409}
    assert api.rested(id)["state"] == "paid"
    [decided] = api.events(id, "decided")
    assert len(decided["votes"]) == len({each["by"] for each in decided["votes"]}) == 2


@on_sqlite
def test_only_an_approver_votes_and_only_an_admin_overrides(api, mail):
    api.publish(asking(mail, quorum=2))
    id = api.run()["id"]
    stranger, ann = api.as_role("author", CFO), api.as_role("admin", ANN)

    refusals = [vote(stranger, id, "declined"), vote(stranger, id, "paid", override=True)]

    assert [each.status_code for each in refusals] == [403, 403]
    assert vote(ann, id, "paid").json()["status"] == "open"
    closed = vote(ann, id, "paid", override=True).json()
    assert (closed["status"], [v["override"] for v in closed["votes"]]) == (
        "decided",
        [False, True],
    )
    assert api.list("/audit", action="decided")[0]["details"]["override"] is True


@on_sqlite
def test_where_nobody_is_named_a_viewer_cannot_decide(api):
    api.publish(asking({}, {"approvers": []}))
    id = api.run()["id"]

    assert vote(api.as_role("viewer"), id, "paid").status_code == 403
    assert vote(api.as_role("operator"), id, "paid").status_code == 200


@pytest.mark.parametrize("role", ["caller", "admin"])
def test_whoever_started_a_session_may_refuse_it_but_not_approve_it(api, mailbox, mail, role):
    api.publish(asking(mail))
    ann = api.as_role(role, ANN)
    id = ann.run()["id"]
    link = mailbox.link(ANN)

    by_link, by_key = api.http.post(link, data={"choice": "paid"}), vote(ann, id, "paid")

    assert (by_link.status_code, by_key.status_code) == (403, 403)
    assert "started this session" in by_key.json()["detail"]
    assert 'value="paid"' not in api.http.get(link).text
    assert api.decision(id)["barred"] == [ANN]
    assert vote(ann, id, "declined").status_code == 200


@on_sqlite
def test_self_approval_can_be_allowed(api, mail):
    api.publish(asking(mail, self_approval="allowed"))
    ann = api.as_role("caller", ANN)

    assert vote(ann, ann.run()["id"], "paid").status_code == 200


@on_sqlite
def test_a_route_names_who_is_behind_a_webhook(api, mail):
    api.publish(asking(mail) | deployment({"started_by": "body.from"}))

    id = api.fire("in", {"from": "Bob@Example.com"})

    assert vote(api.as_role("viewer", BOB), api.decision(id)["session"], "paid").status_code == 403
    assert api.hook("in", {"from": None}).status_code == 422


@on_sqlite
def test_the_bar_follows_a_session_into_what_its_completion_starts(api, mail):
    first = flow({"only": {"run": ""}}, "first")
    api.publish(asking(mail) | first | source(type="completion", workflow="first"))

    api.as_role("caller", ANN).run("first")

    assert until(lambda: api.list("/decisions"))[0]["barred"] == [ANN]


@on_sqlite
def test_one_who_supplies_the_variables_at_a_wait_is_barred_too(api):
    wait = "await tools.archmax_wait({ reason: 'For the amount.' });"
    script = f"if (variables.amount) {{ {advance('ask')} }} else {{ {wait} }}"
    states = {"first": {"run": script, "to": ["ask"]}, "ask": review(approvers=[ANN, BOB])}
    api.publish(flow(states | ENDINGS))
    id = api.run()["id"]

    api.as_role("operator", BOB).say(id, variables={"amount": 900})

    assert api.decision(id)["barred"] == [BOB]


@on_sqlite
def test_a_quorum_that_the_approvers_cannot_make_fails_the_state(api, mail):
    api.publish(asking(mail, {"approvers": ["${{team}}"]}, quorum=2))

    session = api.run(variables={"team": [ANN, ANN.upper()]})

    assert "2 people must approve, but only 1 can be asked" in session["error"]["reason"]


@on_both_databases
def test_those_who_are_silent_are_reminded_and_then_others_are_asked(api, mailbox, mail):
    escalate = {"after": "1500ms", "to": "${{boss}}"}
    api.publish(asking(mail, quorum=2, remind_after="1s", escalate=escalate))
    ann, cfo = api.as_role("viewer", ANN), api.as_role("viewer", CFO)
    id = api.run(variables={"boss": CFO})["id"]
    early = [vote(cfo, id, "paid").status_code, vote(ann, id, "paid").status_code]

    api.http.post(mailbox.link(CFO), data={"choice": "paid"})

    assert (early, api.rested(id)["state"]) == ([403, 200], "paid")
    settled(api)
    assert [subjects(mailbox, person) for person in (ANN, BOB, CFO)] == [
        ["Decision needed", "Closed"],
        ["Decision needed", "Reminder", "Closed"],
        ["Escalated to you", "Closed"],
    ]


def test_an_expired_decision_takes_its_transition_and_no_later_answer(api, mailbox, mail):
    api.publish(asking(mail, quorum=2, expire={"after": "1500ms"}))
    id = api.start()
    api.http.post(link := mailbox.link(ANN), data={"choice": "paid"})

    session = api.finished(id)

    last = session["variables"]["last_decision"]
    assert (session["state"], last["expired"], len(last["votes"])) == ("declined", True, 1)
    assert [(d["status"], d["choice"]) for d in api.list("/decisions")] == [("expired", "declined")]
    assert api.http.post(mailbox.link(BOB), data={"choice": "paid"}).status_code == 409
    assert "Nobody decided in time" in api.http.get(link).text
    assert "Nobody decided in time" in mailbox.to(BOB, 2).get_body("plain").get_content()


def test_a_deadline_that_passes_while_the_server_is_dead_still_holds(up, mailbox, mail):
    api = up(asking(mail, remind_after="900ms", expire={"after": "1s", "to": "declined"}))
    id = api.start()
    path = mailbox.link(ANN).removeprefix(api.server.url)
    deadline = datetime.fromisoformat(api.list("/decisions")[0]["expires_at"])
    api.server.stop(signal.SIGKILL)
    until(lambda: datetime.now(UTC) > deadline)
    api.server.start()

    late = api.http.post(api.server.url + path, data={"choice": "paid"})

    assert (late.status_code, api.finished(id)["state"]) == (409, "declined")


@on_sqlite
def test_a_states_keys_override_the_defaults_one_by_one(api, mail):
    default = {"quorum": 2, "expire": {"after": "3d"}}
    files = flow({"ask": review(approvers=[ANN, BOB]), **ENDINGS})
    api.publish(files | config(approvals={"default": default, "flow/ask": {"expire": None}}))

    decision = api.decision(api.start())

    assert (decision["quorum"], decision["expires_at"]) == (2, None)
