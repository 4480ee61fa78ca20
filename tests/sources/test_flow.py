"""Concurrency, throttle, debounce, batch and priority."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookline.core.flow import Gate, Waiter, groups
from tests.definitions.support import SEEDED
from tests.support.cluster import Cluster, metric
from tests.support.files import (
    BILLING,
    ENDINGS,
    TRIVIAL,
    allow,
    billing,
    config,
    deployment,
    flow,
    review,
    store,
)
from tests.support.http_server import Answer
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.waiting import until

ASKING = flow({"ask": review(), **ENDINGS})
N = {"inputs": {"n": "body.n"}}
BY_SHOP = {"key": "body.shop"}


def fire(api, n, shop="a", **body):
    return api.fire("in", {"n": n, "shop": shop} | body)


def parked(api):
    return sorted(
        each["variables"]["n"] for each in api.list("/sessions", status="awaiting_decision")
    )


def started_at(api, id):
    return datetime.fromisoformat(api.events(id, "triggered")[0]["at"]).timestamp()


def test_concurrency_holds_each_keys_firings_until_a_turn_finishes(api):
    api.publish(ASKING | deployment(N | {"concurrency": {"limit": 2} | BY_SHOP}))
    ids = [fire(api, n) for n in range(5)]

    assert api.rested(fire(api, 9, "b"))["status"] == "awaiting_decision"
    until(lambda: parked(api) == [0, 1, 9])
    assert api.get(f"/sessions/{ids[4]}")["status"] == "queued"

    api.decide(ids[1], "paid")
    until(lambda: parked(api) == [0, 2, 9])
    assert api.post(f"/sessions/{ids[3]}/cancel").json()["status"] == "cancelled"
    api.post(f"/sessions/{ids[0]}/cancel")
    until(lambda: parked(api) == [2, 4, 9])


@on_sqlite
def test_a_session_that_has_the_slot_gets_the_firing_that_it_waits_for(api):
    script = "if (variables.n < 2) await tools.archmax_wait({ reason: 'For more.' })"
    route = N | {"key": "body.shop", "concurrency": {"limit": 1, "key": "'all'"}}
    api.publish(flow({"a": {"run": script}}) | deployment(route))

    first = fire(api, 1)
    api.rested(first)
    other = fire(api, 5, "b")
    fire(api, 2)

    assert [api.finished(id)["variables"]["n"] for id in (first, other)] == [2, 5]


@on_both_databases
def test_priority_orders_those_that_wait(api):
    api.publish(ASKING | deployment(N | {"concurrency": {"limit": 1}, "priority": "body.rank"}))
    api.rested(fire(api, 0, rank=0))
    for n, rank in enumerate([-1, 0, 5, 0], 1):
        fire(api, n, rank=rank)

    order = []
    for _ in range(5):
        [session] = until(lambda: api.list("/sessions", status="awaiting_decision"))
        order.append(api.decide(session["id"], "paid")["variables"]["n"])

    assert order == [0, 3, 2, 4, 1]
    assert "priority: expected a whole number" in api.hook("in", {"n": 1, "rank": "high"}).text


def test_a_throttle_delays_and_drops_nothing(api):
    api.publish(TRIVIAL | deployment(N | {"throttle": {"limit": 2, "per": "1s"} | BY_SHOP}))

    ids = [fire(api, n) for n in range(5)]

    assert [api.finished(id)["variables"]["n"] for id in ids] == [*range(5)]
    sent = datetime.fromisoformat(api.list("/deliveries")[-1]["received_at"]).timestamp()
    assert started_at(api, ids[2]) >= sent + 1 and started_at(api, ids[4]) >= sent + 2


def test_a_debounce_runs_the_latest_and_the_others_ids_lead_to_it(api):
    api.publish(TRIVIAL | deployment(N | {"debounce": {"for": "2s"} | BY_SHOP}))

    ids = [fire(api, n) for n in range(3)]
    other = fire(api, 9, "b")

    sessions = [api.finished(id) for id in (*ids, other)]
    assert [(each["id"], each["variables"]["n"]) for each in sessions] == [(ids[2], 2)] * 3 + [
        (other, 9)
    ]
    assert (len(api.list("/sessions")), api.events(ids[0])) == (2, api.events(ids[2]))


@on_sqlite
def test_a_debounce_with_max_is_not_put_off_for_ever(api):
    api.publish(TRIVIAL | deployment(N | {"debounce": {"for": "1h", "max": "300ms"}}))

    until(lambda: fire(api, 1) and api.list("/sessions"))


def test_a_batch_goes_when_it_is_full_or_has_waited(api):
    route = N | {"batch": {"size": 3, "wait": "2s"}, "message": "'No. ' + string(body.n)"}
    typed = {"triggers": {"manual": {"requires": [{"name": "n", "type": "integer"}]}}}
    api.publish(
        flow({"a": {"run": store("{ all: variables.batch.map((e) => e.n) }")} | typed})
        | deployment(route)
    )

    ids = [fire(api, n) for n in range(4)]

    full, rest = api.finished(ids[0]), api.finished(ids[3])
    assert (full["variables"]["all"], rest["variables"]["all"]) == ([0, 1, 2], [3])
    assert [each["body"]["n"] for each in full["variables"]["triggers"]] == [0, 1, 2]
    assert api.events(ids[0], "user_message")[0]["text"] == "No. 0\n\nNo. 1\n\nNo. 2"


@on_sqlite
def test_controls_follow_each_other(api):
    controls = {
        "batch": {"size": 2, "wait": "1h"},
        "concurrency": {"limit": 1},
        "throttle": {"limit": 1, "per": "200ms"},
    }
    api.publish(ASKING | deployment(N | controls))
    ids = [fire(api, n) for n in range(4)]

    until(lambda: parked(api) == [1])
    assert api.get(f"/sessions/{ids[2]}")["status"] == "queued"
    api.decide(ids[1], "paid")

    assert api.rested(ids[2])["variables"]["batch"] == [{"n": 2}, {"n": 3}]


def test_a_limit_holds_across_replicas_and_a_kill(tmp_path, postgres, outside):
    active, most, lock = set(), [0], threading.Lock()

    def count(request):
        edge, n = request.path.strip("/").split("/")
        with lock:
            (active.add if edge == "in" else active.discard)(n)
            most[0] = max(most[0], len(active))
        return Answer()

    outside.default = count
    script = """for (const edge of ['in', 'out'])
        await tools.rest__request({ method: 'GET', url: `/${edge}/${variables.n}` })"""
    files = flow({"a": {"run": script, **allow(BILLING)}}) | config(connections=billing(outside))
    with Cluster(tmp_path, {"HOOKLINE_DATABASE_URL": postgres.new_database()}) as cluster:
        cluster.publish(files | deployment(N | {"concurrency": {"limit": 3}}))
        gateways = [cluster.gateway(), cluster.gateway()]
        with ThreadPoolExecutor(8) as pool:
            ids = list(pool.map(lambda n: fire(gateways[n % 2], n), range(80)))
        assert metric(gateways[0].server, "hookline_held_firings") == 80
        doomed, _ = cluster.serve("runtime"), cluster.serve("runtime")
        until(lambda: len(outside.requests) > 20)
        doomed.stop(signal.SIGKILL)

        assert {gateways[0].finished(id)["status"] for id in ids} == {"completed"}
        until(lambda: postgres.sql(cluster.database, "SELECT * FROM lanes") == [])
    assert 1 < most[0] <= 3


@on_sqlite
@pytest.mark.parametrize(
    ("route", "words"),
    [
        ({"debounce": {"for": "1s"}, "batch": {"size": 2, "wait": "1s"}}, "not both"),
        ({"batch": {"size": 2, "wait": "1s"}, "inputs": {"batch": "1"}}, "Use another"),
        ({"concurrency": {"limit": 1}, "start": False, "key": "'k'"}, "starts nothing"),
        ({"concurrency": {"limit": 0}}, "above 0"),
        ({"throttle": {"limit": 1}}, "throttle.per: this key is required"),
    ],
)
def test_controls_that_cannot_work_are_not_published(api, route, words):
    assert words in api.try_publish(TRIVIAL | deployment(route)).json()["detail"]


GATES = st.one_of(
    st.builds(
        lambda quiet, most: Gate("debounce", "", None, 0, quiet, most),
        st.integers(1, 9),
        st.integers(0, 20),
    ),
    st.builds(
        lambda size, wait: Gate("batch", "", None, size, 0, wait),
        st.integers(1, 5),
        st.integers(1, 20),
    ),
)


@SEEDED
@given(GATES, st.lists(st.integers(1, 60), max_size=12).map(sorted))
def test_groups_are_the_same_whether_they_are_tended_at_every_moment_or_late(gate, times):
    waiters = [Waiter(id, at, 1) for id, at in enumerate(times)]
    prompt = []
    for now in range(100):
        gone = {id for group in prompt for id in group}
        complete, due = groups(gate, [w for w in waiters if w.at <= now and w.id not in gone], now)
        prompt += complete
        assert due is None or due > now

    assert groups(gate, waiters, 100) == (prompt, None)
    assert [id for group in prompt for id in group] == [*range(len(times))]


@on_sqlite
def test_a_merge_never_crosses_versions_or_into_a_session_that_would_ignore_it(api):
    route = N | {"key": "body.n", "on_finished": "ignore", "debounce": {"for": "1s"} | BY_SHOP}
    api.publish(TRIVIAL | deployment(route))
    first, second = fire(api, 1), fire(api, 2)
    api.publish(TRIVIAL | deployment(route | {"inputs": {"m": "body.n"}}))
    fire(api, 2)

    assert [api.finished(id)["variables"]["n"] for id in (first, second)] == [1, 2]


@on_sqlite
def test_each_firing_of_a_batch_keeps_its_own_file(api):
    read = "await Promise.all(variables.batch.map((e) => tools.read_file({ path: e.bill })))"
    typed = {"triggers": {"manual": {"requires": [{"name": "bill", "type": "file"}]}}}
    route = {"inputs": {"bill": "body.bill"}, "batch": {"size": 2, "wait": "1h"}}
    states = {"a": {"run": store(f"{{ bills: {read} }}")} | typed}
    api.publish(flow(states) | deployment(route, sender="none", secret=None))

    url = f"{api.server.url}/hooks/{api.name}/in"
    answers = [api.http.post(url, files={"bill": ("bill.txt", who)}) for who in (b"Ana", b"Bo")]

    assert api.finished(answers[0].json()["sessions"][0])["variables"]["bills"] == ["Ana", "Bo"]
