"""No blind repeat: what becomes of a write when its answer, or the runtime, is lost."""

import json
import signal
import sqlite3
import threading
from contextlib import closing

import httpx2
import pytest

from tests.support.cluster import Cluster
from tests.support.files import BILLING, advance, allow, billing, config, flow, store
from tests.support.http_server import Answer, closed_port
from tests.support.models import call, together
from tests.support.waiting import until

PAY = """
const rate = JSON.parse(await tools.rest__request({ method: 'GET', url: '/rate' })).body;
const body = { cents: 500, at: Date.now(), nonce: Math.random(), rate };
await tools.rest__request({ method: 'POST', url: '/holds', body });
const paid = await tools.rest__request({ method: 'POST', url: '/refunds', body })
  .then(JSON.parse, (error) => error.message);
""" + store("{ paid }")
SHORT_LEASE = {"HOOKLINE_LEASE": "1s"}


def paying(outside, script=PAY, hookline=None, **connection):
    settings = config(connections=billing(outside, **connection), **hookline or {})
    return flow({"pay": {"run": script, **allow(BILLING)}}) | settings


def paths(outside):
    return [request.path for request in outside.requests]


def keys_of(outside, path):
    return [each.headers["idempotency-key"] for each in outside.requests if each.path == path]


def hold_the_refund(outside):
    gate = threading.Event()
    outside.script(Answer(), Answer(), Answer({"id": "re_1"}, gate=gate))
    return gate


def crash(api):
    api.server.stop(signal.SIGKILL)
    api.server.start()


def test_each_write_has_its_own_key_and_is_in_the_log(api, outside):
    api.publish(paying(outside))

    sessions = [api.run(), api.run()]

    assert [each["variables"]["paid"]["status"] for each in sessions] == [200, 200]
    assert len({each.headers["idempotency-key"] for each in outside.writes}) == 4
    read, _, refund = api.events(sessions[0]["id"], "outside_call")
    assert (read["key"], refund["key"]) == (None, keys_of(outside, "/refunds")[0])
    assert "/refunds" in refund["call"] and refund["status"] == "completed"


@pytest.mark.parametrize(
    ("choice", "refunds", "paid"),
    [
        ("retry", 2, {"id": "second"}),
        ("done", 1, {"id": "re_9"}),
        ("fail", 1, 'Error: a person looked into this call, and gave it up. {"id": "re_9"}'),
    ],
)
def test_a_write_with_no_answer_is_settled_by_a_person(api, outside, choice, refunds, paid):
    outside.script(Answer(), Answer(), Answer(drop=True), Answer({"id": "second"}))
    api.publish(paying(outside))

    session = api.run()
    decision = api.decision(session["id"])
    assert (session["status"], decision["kind"]) == ("escalated", "escalation")
    assert {each["id"] for each in decision["choices"]} == {"retry", "done", "fail"}
    [key] = keys_of(outside, "/refunds")
    for part in (f"POST {outside.url}/refunds", str(outside.writes[1].json["nonce"]), key):
        assert part in decision["brief"]
    session = api.decide(session["id"], choice, comment='{"id": "re_9"}')

    result = session["variables"]["paid"]
    assert (session["status"], result if choice == "fail" else result["body"]) == (
        "completed",
        paid,
    )
    assert paths(outside) == ["/rate", "/holds", *["/refunds"] * refunds]
    assert len({(each.headers["idempotency-key"], each.body) for each in outside.writes[1:]}) == 1
    assert "last_decision" not in session["variables"]


def test_a_write_that_times_out_escalates_and_a_read_that_does_is_an_error(api, outside):
    outside.default = Answer(gate=threading.Event())
    script = "await tools.rest__request({ method: 'GET', url: '/a' }).catch(console.log);"
    script += "await tools.rest__request({ method: 'DELETE', url: '/a' });"
    api.publish(paying(outside, script, timeout="500ms"))

    assert api.run()["status"] == "escalated"
    assert [request.method for request in outside.requests] == ["GET", "DELETE"]


def test_a_write_that_surely_did_not_leave_is_a_plain_error(api):
    script = "await tools.rest__request({ method: 'POST', url: '/refunds' });"
    with closed_port() as url:
        connections = {"billing": {"type": "http", "base_url": url}}
        api.publish(
            flow({"pay": {"run": script, **allow(BILLING)}}) | config(connections=connections)
        )
        session = api.run()

    assert (session["status"], api.list("/decisions")) == ("rejected", [])


def test_an_idempotent_write_is_repeated_under_its_key_unless_the_key_is_forgotten(api, outside):
    outside.script(Answer(), Answer(), Answer(drop=True))
    api.publish(paying(outside, idempotent=True))
    assert api.run()["status"] == "completed"
    first, second = keys_of(outside, "/refunds")
    assert first == second

    outside.script(Answer(), Answer(), Answer(drop=True))
    api.publish(paying(outside, idempotent="100ms"))
    assert api.run()["status"] == "escalated"
    assert len(keys_of(outside, "/refunds")) == 3


def test_time_spent_in_other_systems_is_not_the_scripts(api, outside):
    script = "await tools.rest__request({ method: 'GET', url: '/a' }).catch(() => {});"
    outside.default = Answer(gate=threading.Event())
    states = {"pay": {"run": script, **allow(BILLING)}}
    files = flow(states, settings={"timeoutMs": 1000})
    api.publish(files | config(connections=billing(outside, timeout="1500ms")))

    assert api.run()["status"] == "completed"


def test_an_agent_is_answered_from_the_record_and_replies_meanwhile(api, outside, models):
    outside.script(Answer({"id": "hold"}), Answer(drop=True))
    writes = (call("rest__request", method="post", url=url) for url in ("/holds", "/refunds"))
    script = models.script("openai", [together(*writes), "Being checked.", "Refunded."])
    settings = config(connections=billing(outside), models={"default": script.model})
    api.publish(flow({"pay": allow(BILLING)}) | settings)

    id = api.run()["id"]
    waiting = api.say(id, message="Any news?")
    session = api.decide(id, "done", comment="re_9")

    assert (waiting["status"], waiting["reply"]) == ("escalated", "Being checked.")
    assert (session["status"], paths(outside)) == ("completed", ["/holds", "/refunds"])
    hold, refund = script.asked[-1].results_of("archmax_note")[-2:]
    assert '"hold"' in hold and '"body":"re_9"' in refund


def test_operators_are_mailed_a_link_whose_page_shows_the_call_as_text(api, outside, mailbox):
    outside.script(Answer(drop=True))
    script = "await tools.rest__request({ method: 'POST', url: '/a', body: '<script>x</script>' });"
    channels = {"mail": {"type": "smtp", "url": mailbox.url, "from": "hookline@example.com"}}
    api.publish(paying(outside, script, {"channels": channels, "operators": ["ops@example.com"]}))

    id = api.run()["id"]
    link = mailbox.link("ops@example.com")
    page = httpx2.get(link, trust_env=False).text
    httpx2.post(link, data={"choice": "done"}, trust_env=False)

    assert "&lt;script&gt;x" in page and "<script>" not in page
    assert api.finished(id)["status"] == "completed"
    assert api.events(id, "decided")[0]["votes"][0]["by"] == "ops@example.com"


def test_a_cancel_leaves_the_write_and_its_late_answer_in_the_log(api, outside):
    gate = hold_the_refund(outside)
    api.publish(paying(outside))
    id = api.start()
    until(lambda: len(outside.writes) == 2)

    assert api.post(f"/sessions/{id}/cancel").json()["status"] == "cancelled"
    gate.set()

    until(lambda: len(api.events(id, "outside_call")) == 3)
    statuses = [event["status"] for event in api.events(id, "outside_call")]
    assert (statuses, api.rested(id)["status"]) == (
        ["completed", "unknown", "completed"],
        "cancelled",
    )


def test_a_kill_during_a_write_escalates_and_nothing_before_it_is_repeated(up, backend, outside):
    hold_the_refund(outside)
    api = up(paying(outside), **backend, **SHORT_LEASE)
    id = api.start()
    until(lambda: len(outside.writes) == 2)

    crash(api)
    assert api.rested(id)["status"] == "escalated"
    crash(api)

    assert api.decide(id, "done")["status"] == "completed"
    assert paths(outside) == ["/rate", "/holds", "/refunds"]


def test_a_kill_during_an_idempotent_write_repeats_it_under_its_key(up, outside):
    hold_the_refund(outside)
    api = up(paying(outside, idempotent="24h"), **SHORT_LEASE)
    id = api.start()
    until(lambda: len(outside.writes) == 2)

    crash(api)

    assert api.rested(id)["status"] == "completed"
    _, first, second = outside.writes
    assert (first.headers["idempotency-key"], first.body) == (
        second.headers["idempotency-key"],
        second.body,
    )


def test_a_kill_during_a_hook_runs_it_again_without_its_write(up, database, outside, models):
    outside.script(Answer(), Answer(gate=threading.Event()))
    hook = """
        await tools.rest_Request({ method: "POST", url: "/audit", body: { to: args.to } });
        await tools.rest_Request({ method: "GET", url: "/limits" });
        ok();
    """
    script = models.script("openai", [call("archmax_advance", to="end", reason="Done."), "Bye."])
    states = {"work": {"after": {"script": "hooks/a.js"}, "to": ["end"]}, "end": allow(BILLING)}
    settings = config(connections=billing(outside), models={"default": script.model})
    files = flow(states) | settings | {"workflows/flow/hooks/a.js": hook}
    api = up(files, HOOKLINE_DATABASE_URL=database, **SHORT_LEASE)
    id = api.start()
    until(lambda: len(outside.requests) == 2)

    crash(api)

    assert (api.rested(id)["status"], len(script.asked)) == ("completed", 2)
    assert paths(outside) == ["/audit", "/limits", "/limits"]
    assert [event["verdict"] for event in api.events(id, "checked")] == ["ok"]


def test_a_kill_during_a_child_starts_no_second_one(up, database, outside):
    outside.script(Answer(), Answer(gate=threading.Event()))
    child = "await tools.rest__request({ method: 'POST', url: '/book' });"
    child += "await tools.rest__request({ method: 'GET', url: '/slow' });" + store("{ n: 7 }")
    start = {"triggers": {"manual": {"returns": ["n"]}}}
    parent = store("JSON.parse(await tools.archmax_workflow_child()).returns") + advance("end")
    files = flow(
        {"a": {"run": parent, "to": ["end"], **allow("archmax_workflow_child")}, "end": {"run": ""}}
    )
    files |= flow({"a": {"run": child, **start, **allow(BILLING)}}, "child")
    api = up(
        files | config(connections=billing(outside)), HOOKLINE_DATABASE_URL=database, **SHORT_LEASE
    )
    id = api.start()
    until(lambda: len(outside.requests) == 2)

    crash(api)

    assert api.rested(id)["variables"]["n"] == 7
    assert [each["id"] for each in api.list("/sessions", parent=id)] == [f"{id}~1"]
    assert paths(outside) == ["/book", "/slow", "/slow"]


def test_a_frozen_runtimes_late_answer_closes_its_escalation(tmp_path, postgres, outside):
    gate = hold_the_refund(outside)
    with Cluster(tmp_path, {"HOOKLINE_DATABASE_URL": postgres.new_database()}) as cluster:
        cluster.publish(paying(outside))
        api, frozen = cluster.gateway(), cluster.runtime()
        id = api.start()
        until(lambda: len(outside.writes) == 2)
        frozen.popen.send_signal(signal.SIGSTOP)
        cluster.runtime()
        decision = api.decision(id)

        gate.set()
        frozen.popen.send_signal(signal.SIGCONT)

        assert api.finished(id)["variables"]["paid"]["body"] == {"id": "re_1"}
        assert api.post(f"/decisions/{decision['id']}", choice="retry").status_code == 409
    assert paths(outside) == ["/rate", "/holds", "/refunds"]


def test_a_runtime_that_is_stopping_waits_for_its_write_and_begins_no_other(up, outside):
    gate = threading.Event()
    outside.script(Answer(), Answer(gate=gate))
    api = up(paying(outside))
    id = api.start()
    until(lambda: outside.writes)

    api.server.popen.terminate()
    api.server.find("waiting for writes")
    gate.set()
    assert (api.server.popen.wait(30), paths(outside)) == (0, ["/rate", "/holds"])
    api.server.start()

    assert (api.rested(id)["status"], api.list("/decisions")) == ("completed", [])
    assert paths(outside) == ["/rate", "/holds", "/refunds"]


@pytest.mark.parametrize(
    ("choice", "status", "holds"), [("fail", "failed", 1), ("retry", "completed", 2)]
)
def test_a_replay_that_goes_another_way_after_a_write_escalates(up, outside, choice, status, holds):
    outside.script(Answer({"rate": 1}), Answer(), Answer(drop=True))
    api = up(paying(outside))
    id = api.run()["id"]
    with closing(sqlite3.connect(api.folder / ".hookline/hookline.db", timeout=30)) as db, db:
        other = json.dumps({"status": 200, "body": 2})
        db.execute(
            "UPDATE journal SET entry = json_set(entry, '$.result.text', ?) WHERE position = 0",
            [other],
        )

    assert api.decide(id, "done")["status"] == "escalated"
    assert "/holds" in api.decision(id)["brief"]
    assert paths(outside) == ["/rate", "/holds", "/refunds"]

    assert (api.decide(id, choice)["status"], paths(outside).count("/holds")) == (status, holds)
    assert len(api.events(id, "outside_call")) >= 2 * holds
