"""What comes again after a purge. Each test looks at what was paid, since its sessions soon go."""

import sqlite3
from contextlib import closing

from tests.approvals.support import hook_channel
from tests.chat.support import ECHO, chat
from tests.chat.test_http import ask, gist, stream
from tests.pipelines.support import agent
from tests.scripts.support import META
from tests.seams.support import PAYING, payments, strictly_on_sqlite, told
from tests.support.files import BILLING, ENDINGS, billing, config, deployment, flow, review
from tests.support.models import call
from tests.support.waiting import until


def until_purged(api, path):
    until(lambda: api.request("GET", path).status_code == 404)


def in_database(api, statement):
    path = api.server.folder / ".hookline/hookline.db"
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        return database.execute(statement, [api.name]).fetchall()


def read_the_stream_again(api, kafka):
    """As after a reset of the group's offsets."""
    prefix = api.server.variables["HOOKLINE_KAFKA_PREFIX"]
    topic = f"{prefix}firings"
    for record in kafka.read(topic):
        if api.name.encode() in record.value:
            kafka.write(topic, record.value, key=record.key, headers=list(record.headers))
    count = len(kafka.read(topic))
    until(lambda: kafka.committed(f"{prefix}runtimes") == count)


def test_after_a_purge_nothing_old_pays_again_and_a_recurring_key_starts_afresh(
    strict, outside, request
):
    keys = {"channels": {"ops": hook_channel(strict, outside)}, "connections": billing(outside)}
    files = flow({"ask": review(), **ENDINGS, "paid": PAYING}) | flow({"pay": PAYING}, "pay")
    routes = {"key": "'k'", "on_finished": "ignore"}, {"workflow": "pay", "when": "body.both"}
    strict.publish(files | deployment(*routes) | config(**keys))
    first = strict.hook("in", {"both": True}, key="evt_1").json()
    [old] = told(outside, "decision.requested")
    strict.http.post(old["link"], data={"choice": "paid"})
    until(lambda: len(payments(outside)) == 2)
    until(lambda: not strict.list("/sessions") and not strict.list("/deliveries"))

    assert strict.hook("in", {"both": True}, key="evt_1").json() == first
    replay = strict.post(f"/deliveries/{first['delivery']}/replay")
    assert (replay.status_code, "purged" in replay.json()["detail"]) == (404, True)
    assert strict.post("/deliveries/replay", deployment="in").json()["items"] == []
    if "HOOKLINE_KAFKA_PREFIX" in strict.server.variables:
        read_the_stream_again(strict, request.getfixturevalue("kafka"))
    assert strict.list("/sessions") == []

    assert strict.fire("in", {}, key="evt_2") == first["sessions"][0]
    new = told(outside, "decision.requested", 2)[1]
    assert strict.http.post(old["link"], data={"choice": "paid"}).status_code == 404
    assert (len(payments(outside)), new["decision"]["id"] != old["decision"]["id"]) == (2, True)
    strict.http.post(new["link"], data={"choice": "paid"})
    until(lambda: len(payments(outside)) == 3)
    assert len({each.headers["idempotency-key"] for each in payments(outside)}) == 3


@strictly_on_sqlite
def test_a_start_that_is_repeated_after_the_purge_is_told_that_it_has_run(strict, outside):
    strict.publish(flow({"pay": PAYING}) | config(connections=billing(outside)))
    once = {"idempotency-key": "once"}
    until_purged(strict, f"/sessions/{strict.start(headers=once)}")

    again = strict.post("/workflows/flow/sessions", once)

    assert (again.status_code, "made before" in again.json()["detail"]) == (409, True)
    assert len(payments(outside)) == 1


@strictly_on_sqlite
def test_a_threads_stream_misses_no_reply_of_the_session_after_the_purged_one(strict):
    strict.publish(flow(ECHO) | chat(sender="http"))
    _, status, place = ask(strict, "One", threadId="t")[-1]
    until_purged(strict, f"/sessions/{status['session']}")

    resumed = {"headers": {"last-event-id": place}, "params": {"threadId": "t"}, "timeout": 10}
    with stream(strict, "GET", **resumed) as events:
        ask(strict, "Two", threadId="t")
        assert gist([next(events), next(events)]) == ["Two", "completed"]


@strictly_on_sqlite
def test_a_resumed_script_that_waits_keeps_the_run_whose_results_it_needs(strict, models, outside):
    pay, check = (call("rest__request", method=each, url="/pay") for each in ("POST", "GET"))
    script = models.script("openai", [pay, "Paid.", check, "Checked."])
    consents = [{"tool": "rest__request", "args": {"method": "GET"}}]
    keys = {"connections": billing(outside), "tool_approvals": consents}
    files = {"workflows/flow/workflow.mjs": META + "return agent('Pay')"} | flow(ECHO, "later")
    files |= agent("default", tools=[BILLING]) | config(models={"default": script.model}, **keys)
    strict.publish(files)
    origin = strict.run()["id"]
    edited = META + "await agent('Check'); return agent('Pay')"
    id = strict.post(f"/sessions/{origin}/resume", source=edited).json()["id"]
    strict.decision(id)

    until_purged(strict, f"/sessions/{strict.start('later')}")

    # Any runtime that has to replay the script reads them there.
    assert strict.get(f"/sessions/{origin}")["output"] == "Paid."
    assert (strict.decide(id, "allow")["output"], len(payments(outside))) == ("Paid.", 1)


@strictly_on_sqlite
def test_an_event_that_first_fired_by_a_replay_is_remembered_for_good(strict, outside):
    files = flow({"pay": PAYING}) | config(connections=billing(outside))
    strict.publish(files | deployment({"when": "false"}))
    missed = strict.hook("in", {}, key="evt_1").json()["delivery"]
    strict.publish(files | deployment())
    replay = strict.post(f"/deliveries/{missed}/replay").json()
    until_purged(strict, f"/deliveries/{replay['delivery']}")

    # Thirty days pass.
    mortal = "WHERE environment = ? AND forget_at IS NOT NULL"
    in_database(strict, f"UPDATE deliveries SET forget_at = 1 {mortal}")
    until(lambda: not in_database(strict, f"SELECT id FROM deliveries {mortal}"))

    assert strict.hook("in", {}, key="evt_1").headers.get("idempotent-replayed") == "true"
    assert len(payments(outside)) == 1


@strictly_on_sqlite
def test_a_session_that_is_purged_while_it_is_read_is_not_found(strict):
    strict.publish(flow({"ask": review(), **ENDINGS}))
    id = strict.run()["id"]

    # What a reader meets when the purge falls between the session's row and its log.
    its_own = "SELECT id FROM sessions WHERE environment = ?"
    in_database(strict, f"DELETE FROM events WHERE session IN ({its_own})")

    assert strict.request("GET", f"/sessions/{id}").status_code == 404
    assert strict.list("/sessions") == []
