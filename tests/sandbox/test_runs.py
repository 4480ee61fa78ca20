import asyncio
import os
import time
from pathlib import Path

import pytest

from hookline.services.sandbox import processes, seats
from tests.sandbox.support import HEAVY, PRIVATE, Echo, until

PLACES = pytest.mark.parametrize("place", ["", PRIVATE, HEAVY], ids=["shared", "private", "alone"])
needs_proc = pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="this reads /proc")


def workers():
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return [pid for pid in children if "sandbox.worker" in command_of(pid)]


def command_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return ""


def test_calls_made_together_reach_the_host_in_one_batch(bench):
    source = "const all = await Promise.allSettled([tools.readFile({ a: 1 }), tools.fail()]);"

    outcome = bench.run("code", source + "console.log(all.map((one) => one.status))")

    assert bench.host.batches == [[("readFile", {"a": 1}), ("fail", {})]]
    assert outcome == (None, '["fulfilled","rejected"]', None, None)


def test_the_seed_and_the_clock_decide_what_a_script_does_wherever_it_runs(bench):
    source = """
        const note = (by) => tools.note({ by, at: Date.now(), drawn: Math.random() });
        (async () => { for (let n = 0; n < 9; n++) { await 0; note(n) } })();
        export default async () => { await note("main"); await note("again") };
    """

    def calls(place, seed):
        host, now = Echo(), iter([10, 20, 30]).__next__
        assert bench.run("code", place + source, host=host, seed=seed, now=now).error is None
        return host.batches

    first = calls("", 7)

    assert [batch[0][1]["at"] for batch in first] == [10, 20]
    assert first == calls(PRIVATE, 7) == calls(HEAVY, 7) != calls("", 8)


def test_the_machines_time_zone_does_not_show(bench, monkeypatch):
    zone = "import os, time; os.environ['TZ'] = 'EST5'; time.tzset()"
    monkeypatch.setattr(processes, "_BOOT", zone + processes._BOOT)

    outcome = bench.run("hook", "[new Date().getHours(), +new Date(1970, 0, 1), Date()]")

    assert outcome.value == [0, 0, "Thu Jan 01 1970 00:00:00 GMT+0000"]


@pytest.mark.parametrize("is_outside", [True, False])
def test_a_slow_call_costs_time_unless_the_clock_moves_with_it(bench, is_outside):
    async def slow(calls):
        await asyncio.sleep(0.4)
        return await bench.host(calls)

    now = (lambda: time.monotonic_ns() // 1_000_000) if is_outside else (lambda: 0)
    outcome = bench.run("code", "await tools.ls()", host=slow, now=now, milliseconds=300)

    timed_out = "the script ran for more than 300 ms (settings.timeoutMs)"
    assert outcome.error == (None if is_outside else timed_out)


def test_a_clock_that_leaps_earns_no_time(bench):
    now = iter([0, 10**9]).__next__

    outcome = bench.run("code", "await tools.ls(); for (;;);", now=now, milliseconds=200)

    assert "settings.timeoutMs" in outcome.error


@PLACES
@pytest.mark.parametrize("kind", ["code", "hook", "eval"])
def test_a_script_that_gave_up_its_place_goes_on_with_no_call_made_twice(
    bench, monkeypatch, kind, place
):
    monkeypatch.setattr(seats, "PATIENCE_SECONDS", -1000)
    monkeypatch.setattr(seats, "SWEEP_SECONDS", 0)

    async def yielding(calls):
        await until(lambda: not bench.sandbox._pool.waiting)
        return await bench.host(calls)

    source = "for (const n of [1, 2, 3]) console.log(await tools.echo({ n }).then(JSON.parse))"
    outcome = bench.run(kind, place + source, host=yielding)

    assert (outcome.error, outcome.console) == (None, '{"n":1}\n{"n":2}\n{"n":3}')
    assert len(bench.host.batches) == 3


@needs_proc
def test_waiting_scripts_hold_no_process_and_block_nobody(bench, monkeypatch):
    monkeypatch.setattr(seats, "OWN_WORKERS", 2)
    monkeypatch.setattr(seats, "STARTS_AT_ONCE", 2)
    bench.sandbox = type(bench.sandbox)()
    waiting, answered = [], asyncio.Event()

    async def held(calls):
        waiting.append(calls)
        await answered.wait()
        return await bench.host(calls)

    async def scenario():
        source = "const kept = new ArrayBuffer(5e6); await tools.ls(); kept.byteLength"
        starts = [
            bench.start("hook", place + source, host=held, milliseconds=120_000)
            for place in [HEAVY, ""] * 3
        ]
        runs = asyncio.gather(*starts)
        await until(lambda: len(waiting) == 6)
        assert (await bench.start("hook", HEAVY + "1")).value == 1
        await until(lambda: len(workers()) <= seats.SHARED_WORKERS)
        answered.set()
        return await runs

    assert [outcome.value for outcome in bench.wait(scenario())] == [5e6] * 6
    assert len(waiting) == 6


class Suspended(BaseException):
    pass


@needs_proc
@PLACES
@pytest.mark.parametrize("ending", [Suspended, asyncio.CancelledError])
def test_a_host_that_raises_or_is_cancelled_frees_everything(bench, monkeypatch, place, ending):
    monkeypatch.setattr(seats, "OWN_WORKERS", 1)
    monkeypatch.setattr(seats, "STARTS_AT_ONCE", 1)
    bench.sandbox = type(bench.sandbox)()

    async def host(calls):
        if ending is Suspended:
            raise Suspended
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    async def scenario():
        for _ in range(2):
            with pytest.raises(ending):
                await asyncio.create_task(bench.start("code", place + "tools.ls()", host=host))
            assert len(workers()) <= seats.SHARED_WORKERS
        return await bench.start("hook", place + "1")

    assert bench.wait(scenario()).value == 1
