"""What is purged, what is not, and what still holds afterwards."""

import asyncio

from msgspec.structs import replace
from sqlalchemy import select

from hookline.core import clock
from hookline.core.deliveries import Delivery, Firing, Request, Verdict
from hookline.core.inbox import Cancel
from hookline.store import tables
from hookline.store.deliveries.refusals import Sample
from hookline.store.retention import sessions as purging
from hookline.store.sessions.budgets import Budget
from tests.support.files import ENDINGS, deployment, flow, review
from tests.support.processes import hookline
from tests.support.waiting import until

LONG_AGO = 1000


def is_gone(api, path):
    return api.request("GET", path).status_code == 404


def test_old_records_go_while_live_ones_stay_and_repeats_still_start_nothing(up, backend):
    routes = (
        {"when": "body.to == 'ask'", "key": "body.key", "concurrency": {"limit": 1, "key": "1"}},
        {"when": "body.to == 'quick'", "workflow": "quick", "key": "1", "on_finished": "ignore"},
        {"when": "body.to == 'early'", "key": "'nobody'", "start": False, "hold": "1h"},
    )
    files = flow({"ask": review(), **ENDINGS}) | flow({"only": {"run": ""}}, "quick")
    api = up(files | deployment(*routes), HOOKLINE_RETENTION="2s", **backend)
    parked = api.hook("in", {"to": "ask", "key": "a"}).json()
    # Through Kafka, another session's firing could overtake it and get the slot.
    api.rested(parked["sessions"][0])
    held, early = (api.hook("in", b).json() for b in ({"to": "ask", "key": "b"}, {"to": "early"}))
    first = api.hook("in", {"to": "quick"}, key="k").json()
    [quick] = first["sessions"]
    api.finished(quick)

    until(lambda: is_gone(api, f"/sessions/{quick}"))
    until(lambda: len(api.list("/deliveries")) == 2)

    assert {d["id"] for d in api.list("/deliveries")} == {held["delivery"], early["delivery"]}
    assert "purged" in api.request("GET", f"/deliveries/{first['delivery']}").json()["detail"]
    assert api.hook("in", {"to": "quick"}, key="k").json() == first
    fresh = api.hook("in", {"to": "quick"}, key="other").json()
    assert api.finished(quick)["turn"] == 1
    assert [e["delivery"] for e in api.events(quick, "triggered")] == [fresh["delivery"]]
    assert api.decide(parked["sessions"][0], "paid")["status"] == "completed"
    assert api.decision(held["sessions"][0])


def test_a_retention_that_is_no_duration_stops_the_start(tmp_path):
    done = hookline("migrate", "--data", tmp_path, HOOKLINE_RETENTION="a month")

    assert done.returncode == 1
    assert "HOOKLINE_RETENTION" in done.stderr and "or forever" in done.stderr


def test_every_table_with_a_session_is_accounted_for():
    having = {table.name for table in tables.metadata.sorted_tables if "session" in table.c}

    assert having == {t.name for t in (*purging.KEEPING, *purging.OWNED, *purging.OTHERWISE)}


class Worker:
    name, lease = "worker", 60_000


def delivery(id, session="ses_1", at=None, **fields):
    at = at or clock.now()
    firing = Firing(id, at, session, "env", "flow", "ver", "manual", "test", {}, {})
    verdicts = [Verdict("flow", "manual", "fired", session)]
    request = Request({"a": "b"}, {}, b"secret")
    return Delivery(id, "env", "in", "ver", at, "fired", verdicts, [firing], request, **fields)


async def put(store, table, **values):
    """A row whose other required columns hold anything."""
    blank = {c.name: c.type.python_type() for c in table.c if not c.nullable}
    async with store.database.transaction() as connection:
        await connection.execute(table.insert(), blank | values)


async def ended(store, id, **values):
    row = {"id": id, "parent": id.rpartition("~")[0] or None, "status": "completed"}
    row |= {"environment": "env", "workflow": "flow", "snapshot": '{"version":"ver"}'}
    await put(store, tables.sessions, **row | {"incarnation": "old"} | values)


async def column(store, column):
    return sorted(value for (value,) in await store.database.fetch(select(column)))


async def purge(store, days_on=0):
    now = clock.now() + days_on * clock.DAY
    await store.retention.purge(now - clock.MINUTE, now)


def test_a_family_goes_whole_with_all_its_rows_and_only_when_nothing_keeps_any_of_it(migrated):
    async def check(store):
        for id in ("gone", "gone~1", "gone~1~1"):
            await ended(store, id)
            for table in purging.OWNED:
                own = {name: id for name in ("id", "token_hash") if name in table.c}
                lasting = {"expires_at": 2**50} if table is tables.shared_files else {}
                await put(store, table, session=id, **own, **lasting)
            await put(store, tables.decision_links, token_hash=id, decision=id)
            await put(store, tables.firing_fates, delivery=id, session="alias", into_session=id)
            await put(store, tables.budgets, id=Budget("env", "flow", id).id)
        await ended(store, "unstarted", status=None)
        for day in ("2020-01-01", today := clock.rfc3339(clock.now())[:10]):
            await put(store, tables.budgets, id=day, day=day)
        await put(store, tables.reservations, budget=today, session="gone", amount=7)
        live = [{"status": "awaiting_input"}, {"lessee": "w"}, {"due_at": 2**50}]
        children = [*live, {"updated_at": clock.now()}, *[{}] * (len(purging.KEEPING) + 1)]
        for n, values in enumerate(children):
            await ended(store, f"kept{n}")
            await ended(store, f"kept{n}~1", **values)
        await put(store, tables.outbox, session="kept4~1", status="pending")
        for n, table in enumerate(purging.KEEPING, 5):
            await put(store, table, session=f"kept{n}~1")
        await ended(store, "parked", status="awaiting_input")
        await ended(store, "parked~1")
        before = await column(store, tables.sessions.c.id)

        await asyncio.gather(purge(store), purge(store))

        kept = [id for id in before if id.startswith(("kept", "parked"))]
        assert await column(store, tables.sessions.c.id) == kept
        for table in (*purging.OWNED, *purging.OTHERWISE):
            assert set(await column(store, table.c.session)) <= {"kept4~1"}, table.name
        assert await column(store, tables.decision_links.c.decision) == []
        assert await store.database.fetch(select(tables.budgets)) == [(today, today, 7, 0)]

    asyncio.run(migrated(check))


def test_a_remnant_lasts_for_good_only_if_its_id_was_given_and_it_fired(migrated):
    async def check(store):
        kinds = {
            "sent": {"sender_id": "evt_1"},
            "called": {"caller_key": "key_1"},
            "nameless": {},
            "replayed": {"sender_id": "evt_1", "replay_of": "sent"},
        }
        for id, fields in kinds.items():
            await store.admission.admit(replace(delivery(id, at=LONG_AGO, **fields), firings=[]))
        await store.admission.admit(delivery("sent", at=LONG_AGO + 1))
        unwanted = delivery("unwanted", at=LONG_AGO, sender_id="evt_2")
        await store.admission.admit(replace(unwanted, outcome="filtered", firings=[]))
        await put(store, tables.shared_files, session="live", expires_at=LONG_AGO)
        store.refusals.note("env", "in", "cause", Sample(LONG_AGO, None, None, 0, []))
        await store.refusals.flush()

        await purge(store)
        await purge(store, days_on=29)
        requests = await store.database.fetch(select(*tables.deliveries.c["body", "headers"]))
        assert requests == [(None, None)] * 5
        for table in (tables.delivery_repeats, tables.shared_files, tables.refused_requests):
            assert await store.database.fetch(select(table)) == []

        await purge(store, days_on=31)
        assert await column(store, tables.deliveries.c.id) == ["called", "replayed", "sent"]

    asyncio.run(migrated(check))


def test_a_firing_that_comes_during_a_purge_starts_a_fresh_session(migrated):
    async def check(store):
        await ended(store, "ses_1")

        async with store.database.transaction() as connection:
            assert await purging.remove(connection, ["ses_1"], clock.now()) == 1
            admitting = asyncio.create_task(store.admission.admit(delivery("late")))
            assert not (await asyncio.wait([admitting], timeout=0.2))[0]
        await admitting

        [claim] = await store.leases.claim(Worker(), 10, take_over=True)
        assert (claim.inputs[0].item.delivery, claim.session.snapshot.turn) == ("late", 0)
        assert claim.session.incarnation != "old"

    asyncio.run(migrated(check))


def test_a_runtime_that_wakes_after_its_session_was_purged_changes_nothing(migrated):
    async def check(store):
        await store.admission.admit(delivery("first"))
        [stale] = await store.leases.claim(Worker(), 10, take_over=True)
        async with store.database.transaction() as connection:
            await connection.execute(tables.inbox.delete())
            await connection.execute(tables.sessions.delete())

        await store.sessions.tell("ses_1", Cancel("late news"))
        assert await column(store, tables.inbox.c.session) == []

        await store.admission.admit(delivery("second"))
        [fresh] = await store.leases.claim(Worker(), 10, take_over=True)
        stale.session.open_turn("ver", "a")
        assert fresh.epoch == stale.epoch
        assert not await store.leases.commit(Worker(), stale)

    asyncio.run(migrated(check))


def test_gateways_that_fire_one_instant_are_no_repeats(migrated):
    async def check(store):
        for at in (LONG_AGO, LONG_AGO + 1):
            await store.admission.admit(delivery("tick", at=at, planned_at=LONG_AGO))

        assert await store.deliveries.repeats(["tick"]) == {}

    asyncio.run(migrated(check))
