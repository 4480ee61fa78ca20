"""No error mode, timeout or crash makes an agent's write a second time."""

import signal
import threading

from tests.approvals.support import hook_channel
from tests.pipelines.support import REFUSED, Cast
from tests.support.files import BILLING, billing
from tests.support.http_server import Answer
from tests.support.marks import on_sqlite
from tests.support.models import Reply, call
from tests.support.waiting import until

RETRIED = {"agent": "payer", "error_mode": "Retry"}


def pay(cents=5, url="/refunds"):
    return call("rest__request", method="POST", url=url, body={"cents": cents})


def paying(cast, outside, *steps, grant=BILLING, **hookline):
    keys = {"payer": {"tools": [grant]}}
    return cast.files(*steps, keys=keys, connections=billing(outside), **hookline)


@on_sqlite
def test_a_retry_is_answered_from_the_record_and_may_then_go_on(api, models, outside):
    outside.script(Answer({"id": "re_1"}))
    cast = Cast(models, payer=[pay(), REFUSED, REFUSED, pay(), pay(url="/notes"), "Paid."])
    api.publish(paying(cast, outside, RETRIED))

    assert api.run(message="go")["output"] == "Paid."
    assert [each.path for each in outside.requests] == ["/refunds", "/notes"]
    assert "re_1" in cast.asked("payer")[-1].results_of("rest__request")[0]


@on_sqlite
def test_a_retry_that_writes_something_else_escalates_first(api, models, outside):
    cast = Cast(models, payer=[pay(5), REFUSED, pay(6), "unasked"])
    api.publish(paying(cast, outside, RETRIED))

    session = api.run(message="go")

    assert (session["status"], len(outside.requests)) == ("escalated", 1)
    assert '"cents"' in api.decision(session["id"])["brief"]
    api.decide(session["id"], "fail")
    assert (api.finished(session["id"])["status"], len(outside.requests)) == ("failed", 1)


@on_sqlite
def test_a_retry_sends_no_message_twice(api, models, outside):
    paid, done = (call("channels__send", channel="ops", text=text) for text in ("Paid.", "Done."))
    cast = Cast(models, payer=[paid, REFUSED, paid, done, "Told."])
    channels = {"ops": hook_channel(api, outside)}
    api.publish(paying(cast, outside, RETRIED, grant="channels__send", channels=channels))

    assert api.run(message="go")["output"] == "Told."
    until(lambda: all(each["status"] == "sent" for each in api.list("/notices")))
    assert sorted(each.json["data"]["text"] for each in outside.requests) == ["Done.", "Paid."]


@on_sqlite
def test_leave_to_repeat_a_write_is_no_leave_to_repeat_a_message(api, models, outside):
    told = call("channels__send", channel="ops", text="Paid.")
    cast = Cast(models, payer=[pay(5), told, REFUSED, pay(6), told, "Told."])
    keys = {"payer": {"tools": [BILLING, "channels__send"]}}
    channels = {"ops": hook_channel(api, outside)}
    api.publish(cast.files(RETRIED, keys=keys, connections=billing(outside), channels=channels))

    session = api.run(message="go")["id"]
    api.decide(session, "retry")

    assert api.finished(session)["output"] == "Told."
    until(lambda: all(each["status"] != "pending" for each in api.list("/notices")))
    assert sum(b'"Paid."' in each.body for each in outside.requests) == 1


@on_sqlite
def test_a_timeout_during_a_write_escalates_whatever_the_error_mode(api, models, outside):
    outside.script(Answer({"id": "re_1"}, gate=(gate := threading.Event())))
    cast = Cast(models, warm=["go"], payer=[pay(), "Paid."])
    step = {"agent": "payer", "error_mode": "Skip", "timeout_secs": 3}
    api.publish(paying(cast, outside, {"agent": "warm"}, step))

    session = api.run(message="go")
    assert session["status"] == "escalated"
    gate.set()

    assert api.finished(session["id"])["output"] == "Paid."
    assert len(outside.requests) == 1


@on_sqlite
def test_an_agents_calls_are_guarded_and_approved_like_any_other(api, models, outside):
    cast = Cast(models, payer=[pay(url="/orders/8"), pay(url="/orders/7"), "Paid."])
    grant = BILLING | {"args": {"url": "/orders/${{order}}"}}
    entry = {"tool": "rest__request", "workflows": "flow"}
    api.publish(paying(cast, outside, {"agent": "payer"}, grant=grant, tool_approvals=[entry]))

    session = api.run(message="go", variables={"order": 7})
    assert (session["status"], outside.requests) == ("awaiting_decision", [])
    assert "waiting for a person" in api.say(session["id"], message="Well?")["reply"]
    api.decide(session["id"], "allow")

    assert api.finished(session["id"])["output"] == "Paid."
    assert [each.path for each in outside.requests] == ["/orders/7"]


def test_a_crash_costs_only_the_member_that_was_at_work(up, models, database):
    gate = threading.Event()
    cast = Cast(models, first=["1"], quick=["Q"], slow=[Reply("lost", gate=gate), "S"])
    group = ({"agent": name, "mode": "FanOut"} for name in ("quick", "slow"))
    files = cast.files({"agent": "first"}, *group, {"mode": "Collect"})
    api = up(files, HOOKLINE_DATABASE_URL=database, HOOKLINE_LEASE="1s")
    id = api.start(message="go")
    until(lambda: cast.asked("slow") and len(api.list("/sessions", status="completed")) == 2)

    api.server.stop(signal.SIGKILL)
    api.server.start()

    assert api.finished(id)["output"] == "Q\n\n---\n\nS"
    assert [len(cast.asked(name)) for name in ("first", "quick", "slow")] == [1, 1, 2]
    gate.set()
