"""What the log says of each delivery, and of the requests that were refused."""

import asyncio
import json

from hookline.store.deliveries import refusals
from tests.support.api import SECRET, signed
from tests.support.files import ENDINGS, TRIVIAL, deployment, flow, review
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.processes import API_KEY, hookline
from tests.support.waiting import until

ASKING = flow({"ask": review(), **ENDINGS})


def command(api, *arguments):
    server = {"HOOKLINE_URL": api.server.url, "HOOKLINE_API_KEY": API_KEY}
    return hookline("deliveries", *arguments, "--env", api.name, **server).stdout


def send(api, body, **options):
    return api.hook("in", body, **options).json()["delivery"]


def route(api, id):
    return api.get(f"/deliveries/{id}")["routes"][0]


@on_both_databases
def test_a_held_firing_names_its_control_its_key_and_how_many_are_ahead(api):
    long = " || ".join(f"body.missing == {n}" for n in range(20))
    gated = {"concurrency": {"limit": 1, "key": "body.shop"}}
    api.publish(ASKING | deployment(gated, {"when": long}, {"inputs": {"total": "body.total"}}))
    ids = [send(api, {"shop": "north"}) for _ in range(3)]

    until(lambda: route(api, ids[0])["firing"] == "delivered")

    holds = [route(api, id)["held"] for id in ids[1:]]
    assert [(h["control"], h["key"], h["ahead"]) for h in holds] == [
        ("concurrency", "north", 0),
        ("concurrency", "north", 1),
    ]
    shown = command(api, "show", ids[2])
    for words in ("behind the key 'north'", "with 1 ahead", long, "input total", "webhook"):
        assert words in shown
    assert f"hookline sessions show {route(api, ids[2])['session']}" in shown


@on_both_databases
def test_a_merged_firing_names_the_delivery_and_session_that_it_went_into(api):
    api.publish(TRIVIAL | deployment({"batch": {"size": 2, "wait": "1h"}}))
    first, last = send(api, {}), send(api, {})

    into = until(lambda: route(api, first)["merged_into"])

    assert into == {"delivery": last, "session": route(api, last)["session"]}
    assert route(api, first)["firing"] == "merged"


def test_repeats_are_counted_once_however_many_sessions_they_reach(api):
    api.publish(TRIVIAL | deployment({}, {}, {}))
    [id] = {send(api, {}, key="k") for _ in range(3)}

    until(lambda: api.get(f"/deliveries/{id}")["repeats"] >= 2)

    for session in api.get(f"/deliveries/{id}")["sessions"]:
        api.finished(session)
    [listed] = api.list("/deliveries")
    assert (listed["repeats"], listed["source_type"]) == (2, "webhook")
    assert listed["last_repeat_at"] > listed["received_at"]


@on_both_databases
def test_the_log_is_filtered_by_event_time_and_the_senders_id(api):
    api.publish(TRIVIAL | deployment())
    long = "".join(map(str, range(2000)))
    a, b, c = (
        send(api, {"type": t}, key=k) for t, k in (("x", "a"), ("y", long), ("x", long + "c"))
    )
    middle = api.get(f"/deliveries/{b}")["received_at"]

    def found(**filters):
        return [each["id"] for each in api.list("/deliveries", **filters)]

    assert (found(event="x"), found(sender_id=long)) == ([c, a], [b])
    assert (found(since=middle), found(until=middle)) == ([c, b], [b, a])
    assert api.request("GET", "/deliveries", params={"since": "soon"}).status_code == 422


@on_both_databases
def test_failed_verifications_are_counted_by_cause_with_nothing_secret(api):
    api.publish(TRIVIAL | deployment())
    body = b'{"card": "4242"}'
    wrong = signed(body, "another") | {"user-agent": "shop/1", "authorization": SECRET}

    def counts():
        return sorted(each["count"] for each in api.list("/refusals"))

    api.hook("in", body, sign=False)
    api.hook("in", body, wrong)
    until(lambda: counts() == [1, 1])
    for _ in range(7):
        api.hook("in", body, wrong)
    until(lambda: counts() == [1, 8])

    latest = api.list("/refusals", deployment="in")[0]
    sample = latest["samples"][0]
    assert (len(latest["samples"]), latest["first_at"] < latest["last_at"]) == (5, True)
    assert (sample["peer"], sample["user_agent"], sample["size"]) == ("127.0.0.1", "shop/1", 16)
    assert "x-signature" in sample["header_names"]
    shown = json.dumps(latest) + command(api, "refusals")
    assert "is missing" in shown
    assert not [each for each in ("card", SECRET, wrong["x-signature"]) if each in shown]
    assert api.list("/deliveries") == api.list("/refusals", deployment="other") == []


def test_ever_new_causes_fill_neither_memory_nor_the_table(migrated):
    async def flood(store):
        for n in range(300):
            store.refusals.note("env", "in", f"cause {n}", refusals.Sample(n, None, None, 0, []))
            if n % 100 == 99:
                await store.refusals.flush()
        return await store.refusals.of("env", None)

    found = asyncio.run(migrated(flood))

    assert (len(found), sum(each.count for each in found)) == (refusals.MAX_CAUSES + 1, 300)


@on_sqlite
def test_a_raw_body_is_only_ever_a_download(api):
    api.publish(TRIVIAL | deployment())
    id = send(api, b"<b>\xff</b>", headers={"content-type": "text/html"})

    response = api.request("GET", f"/deliveries/{id}/body")

    assert response.content == b"<b>\xff</b>"
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["x-content-type-options"] == "nosniff"
