"""The races that no outside test can time, on the real store of each kind."""

import asyncio
import functools
from contextlib import asynccontextmanager

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec.structs import replace
from sqlalchemy import text

import hookline_migrations
from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.decisions import Choice, Policy, Question
from hookline.core.deliveries import Delivery, Firing, Verdict
from hookline.core.errors import Conflict, Unavailable, UnknownFormat
from hookline.core.events import Noted
from hookline.core.inbox import Act
from hookline.core.snapshots import Park, Status
from hookline.store.store import Store, StoreSettings
from hookline.store.tables import metadata


class Worker:
    def __init__(self, name="worker", lease=60_000):
        self.name, self.lease = name, lease


@pytest.fixture
def store(database, tmp_path):
    return Store(StoreSettings(database_url=database), tmp_path)


def on_a_migrated(test):
    async def run(store):
        try:
            await store.database.migrate(hookline_migrations.upgrade)
            await test(store)
        finally:
            await store.close()

    return functools.wraps(test)(lambda store: asyncio.run(run(store)))


def delivery(id, session="ses_1", **fields):
    now = clock.now()
    firing = Firing(id, now, session, "env", "flow", "ver", "manual", "test", {}, {}, **fields)
    return Delivery(
        id,
        "env",
        "in",
        "ver",
        now,
        "fired",
        [Verdict("flow", "manual", "fired", session)],
        [firing],
    )


async def opened(store, worker):
    """A claim whose first turn is open and committed."""
    await store.admission.admit(delivery("first"))
    [claim] = await store.leases.claim(worker, 10, take_over=True)
    claim.session.open_turn("ver", "a")
    assert await store.leases.commit(worker, claim)
    return claim


def lose_the_next_answer(store):
    """The next transaction commits, and its caller hears only of a broken connection."""
    real = store.database.transaction

    @asynccontextmanager
    async def unheard():
        store.database.transaction = real
        async with real() as connection:
            yield connection
        raise Unavailable("the connection broke")

    store.database.transaction = unheard


@on_a_migrated
async def test_the_migrations_build_the_schema_and_can_run_again(store):
    await store.database.migrate(hookline_migrations.upgrade)

    async with store.database.reading() as connection:
        differences = await connection.run_sync(
            lambda c: compare_metadata(MigrationContext.configure(c), metadata)
        )

    assert differences == []


@on_a_migrated
async def test_a_database_from_a_newer_release_is_refused(store):
    async with store.database.transaction() as connection:
        await connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(Conflict, match="a newer Hookline"):
        await store.database.migrate(hookline_migrations.upgrade)


@on_a_migrated
async def test_commits_wait_for_the_disk(store):
    async with store.database.transaction() as connection:
        if connection.dialect.name == "sqlite":
            found = [
                await connection.scalar(text(f"PRAGMA {name}"))
                for name in ("journal_mode", "synchronous")
            ]
            assert found == ["wal", 2]
        else:
            assert await connection.scalar(text("SHOW synchronous_commit")) == "on"


@on_a_migrated
async def test_what_arrives_together_is_committed_together(store):
    real, transactions = store.database.transaction, []
    store.database.transaction = lambda: transactions.append(1) or real()

    await asyncio.gather(
        *(store.admission.admit(delivery(f"d{n}", f"ses_{n}")) for n in range(200))
    )

    assert len(transactions) == 1
    assert len(await store.leases.claim(Worker(), 500, take_over=True)) == 200


@on_a_migrated
async def test_a_bad_row_fails_alone(store):
    batch = [delivery(f"d{n}", f"ses_{n}") for n in range(9)]
    batch[4].version = None

    results = await asyncio.gather(*map(store.admission.admit, batch), return_exceptions=True)

    assert [n for n, result in enumerate(results) if isinstance(result, Exception)] == [4]
    assert len(await store.leases.claim(Worker(), 500, take_over=True)) == 8


@on_a_migrated
async def test_an_admission_whose_answer_was_lost_is_not_doubled(store):
    lose_the_next_answer(store)

    receipt = await store.admission.admit(delivery("first"))

    assert receipt.sessions == ["ses_1"]
    assert await store.database.fetch(text("SELECT count(*) FROM inbox")) == [(1,)]


@on_a_migrated
async def test_a_step_whose_answer_was_lost_is_not_doubled(store):
    claim = await opened(store, worker := Worker())
    claim.session.record(Noted("once"))
    lose_the_next_answer(store)

    assert await store.leases.commit(worker, claim)

    assert [
        event.text for event in (await store.sessions.events("ses_1", after=0, limit=9)).values()
    ] == ["once"]


@on_a_migrated
async def test_a_lease_keeps_others_out_until_it_ends_and_then_fences_its_holder(store):
    stalled, other = Worker("stalled"), Worker("other")
    claim = await opened(store, stalled)
    assert await store.leases.claim(other, 10, take_over=True) == []

    await store.leases.renew(Worker("stalled", lease=-1), [claim])
    assert await store.leases.claim(other, 10, take_over=False) == []
    [taken] = await store.leases.claim(other, 10, take_over=True)
    claim.session.record(Noted("too late"))

    assert not await store.leases.commit(stalled, claim)
    assert await store.leases.renew(stalled, [claim]) == [claim]
    assert await store.sessions.events("ses_1", after=0, limit=9) == {}
    assert await store.leases.commit(other, taken)


@on_a_migrated
async def test_a_firing_that_lands_during_the_step_that_parks_is_not_missed(store):
    claim = await opened(store, worker := Worker())
    claim.session.park(Park(clock.now()))
    await store.admission.admit(delivery("second"))

    assert await store.leases.commit(worker, claim)

    assert [(taken.act, taken.item.delivery) for taken in claim.inputs] == [(Act.RESUME, "second")]
    assert await store.sessions.status("env", "ses_1") is Status.RUNNING


@on_a_migrated
async def test_a_parked_session_holds_no_lease_and_is_due_only_at_its_timer(store):
    claim = await opened(store, worker := Worker())
    later = clock.now() + clock.HOUR
    claim.session.park(Park(clock.now(), resume_at=later))

    assert not await store.leases.commit(worker, claim)
    await store.leases.renew(worker, [claim])

    assert await store.leases.next_due() == later


@on_a_migrated
async def test_no_step_is_committed_after_a_cancel(store):
    claim = await opened(store, worker := Worker())
    claim.session.finish(Status.COMPLETED)

    await store.sessions.cancel("env", "ses_1", Actor("test", "api"))

    assert not await store.leases.commit(worker, claim)
    [again] = await store.leases.claim(worker, 10, take_over=True)
    assert [taken.act for taken in again.inputs] == [Act.CANCEL]


@on_a_migrated
async def test_cancelling_a_queued_session_takes_the_firing_that_would_start_it(store):
    await store.admission.admit(delivery("first"))

    await store.sessions.cancel("env", "ses_1", Actor("test", "api"))

    [claim] = await store.leases.claim(Worker(), 10, take_over=True)
    assert [taken.act for taken in claim.inputs] == [Act.OPEN, Act.CANCEL]


async def rewrite(store, table, column, where):
    """Gives those records a key that only a newer release knows."""
    newer = f"""'{{"newer": 1,' || substr({column}, 2)"""
    async with store.database.transaction() as connection:
        await connection.execute(text(f"UPDATE {table} SET {column} = {newer} WHERE {where}"))


@on_a_migrated
async def test_a_session_from_a_newer_release_is_left_whole_and_holds_up_no_other(store):
    for id in ("ses_1", "ses_2", "ses_3"):
        await store.admission.admit(delivery(f"first {id}", id))
    await rewrite(store, "sessions", "snapshot", "id = 'ses_1'")
    await rewrite(store, "inbox", "item", "session = 'ses_2'")
    kept = text("SELECT snapshot, item FROM sessions JOIN inbox ON id = session ORDER BY id")
    before = await store.database.fetch(kept)

    claims = await store.leases.claim(Worker(), 10, take_over=True)

    assert [claim.session.id for claim in claims] == ["ses_3"]
    assert await store.database.fetch(kept) == before
    assert await store.leases.next_due() > clock.now()
    refused, taken = await asyncio.gather(
        *(store.admission.admit(delivery(id, id)) for id in ("ses_1", "ses_4")),
        return_exceptions=True,
    )
    assert (type(refused), taken.sessions) == (UnknownFormat, ["ses_4"])


@on_a_migrated
async def test_a_decision_or_a_letter_from_a_newer_release_holds_up_no_other(store):
    worker, late = Worker(), [Choice("late", "none", "Too late.")]
    claim = await opened(store, worker)
    for title in ("newer", "known"):
        policy = Policy(expire_after=1, expire_to="late")
        question = Question("review", "flow", "ver", "a", title, None, "", [title], late)
        claim.session.ask(replace(question, policy=policy))
    await store.leases.commit(worker, claim)
    await rewrite(store, "decisions", "question", "question LIKE '%newer%'")
    await rewrite(store, "outbox", "message", "message LIKE '%newer%'")

    letters = await store.outbox.take({"notice": 10}, 1000, keep=[])
    assert [letter.message.approver for letter in letters] == ["known"]

    await store.signals.outbox_due.wait()
    tending = asyncio.create_task(store.decisions.serve())
    store.signals.decisions_due.ring()
    statuses = text("SELECT status FROM decisions ORDER BY status")
    await store.signals.outbox_due.wait()
    tending.cancel()
    assert await store.database.fetch(statuses) == [("expired",), ("open",)]
