import os
import signal
from pathlib import Path

import pytest

from tests.support.files import TRIVIAL, flow, store
from tests.support.waiting import until

BUSY = "for (let i = 0, n = 0; i < 2e7; i++) n += i;"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("for (;;);", "more than 300 ms (settings.timeoutMs)"),
        ("for (;;) await 0;", "more than 300 ms"),
        ("for (;;) try { for (;;); } catch {}", "more than 300 ms"),
        ("const spin = () => queueMicrotask(spin); spin();", "more than 300 ms"),
        ("/(a+)+$/.test('a'.repeat(60) + '!');", "more than 300 ms"),
        ("Array(2 ** 32 - 1).includes(1);", "more than 300 ms"),
        ("for (;;) await tools.ls();", "more than 256 tool calls (settings.maxPtcCalls)"),
        (
            "const all = []; for (;;) all.push('x'.repeat(1e5) + all.length);",
            "(settings.memoryLimitBytes)",
        ),
        ("let all; for (;;) all = { all };", "(settings.memoryLimitBytes)"),
        ("new ArrayBuffer(1e9);", "(settings.memoryLimitBytes)"),
        ("JSON.stringify = () => 'x\\ny';", "cannot be read"),
        (
            "let v = []; for (let i = 0; i < 200; i++) v = [v];" + store("{ v }"),
            "more than 100 levels",
        ),
    ],
)
def test_a_runaway_script_fails_its_own_state_and_nothing_else(api, script, cause):
    settings = {"timeoutMs": 300, "memoryLimitBytes": 4_000_000}
    api.publish(flow({"only": {"run": script}}, "wild", settings=settings) | TRIVIAL)

    wild, others = api.start("wild"), [api.start() for _ in range(3)]

    assert [api.rested(id)["status"] for id in others] == ["completed"] * 3
    session = api.rested(wild)
    assert session["status"] == "rejected"
    assert cause in session["error"]["reason"]


def test_others_finish_while_endless_scripts_are_still_running_and_a_cancel_ends_those(api):
    api.publish(
        flow({"only": {"run": "for (;;);"}}, "wild", settings={"timeoutMs": 600_000}) | TRIVIAL
    )
    wild = [api.start("wild") for _ in range(20)]

    assert api.run()["status"] == "completed"
    assert {api.get(f"/sessions/{id}")["status"] for id in wild} == {"running"}
    assert {api.post(f"/sessions/{id}/cancel").json()["status"] for id in wild} == {"cancelled"}


def test_a_heavy_script_finishes_with_each_call_made_once_and_its_clock_and_dice_unchanged(api):
    drawn = "[Math.random(), Date.now(), new Date().getTime()]"
    script = (
        f"const drawn = {drawn}; console.log('once');"
        + store("{ before: drawn }")
        + BUSY
        + store("{ after: drawn }")
    )
    api.publish(flow({"only": {"run": script}}))

    session = api.run()

    assert session["variables"]["before"] == session["variables"]["after"]
    assert len(api.events(session["id"], "variables_set")) == 2
    assert api.events(session["id"], "console")[0]["text"] == "once"
    assert api.run()["variables"]["before"][0] != session["variables"]["before"][0]


def test_a_script_has_no_way_out(api):
    names = "['process', 'require', 'fetch', 'std', 'os', 'performance', 'WeakRef', 'setTimeout']"
    found = f"{names}.filter((name) => name in globalThis)"
    script = store(f"{{ found: {found}, os: await import('os').catch(String) }}")
    api.publish(flow({"only": {"run": script}}))

    variables = api.run()["variables"]

    assert (variables["found"], variables["os"]) == (
        [],
        "ReferenceError: could not load module 'os'",
    )


def test_nothing_passes_from_one_run_to_the_next(api):
    script = (
        store("{ seen: [globalThis.left ?? null, {}.left ?? null] }")
        + "globalThis.left = Object.prototype.left = 1;"
    )
    api.publish(flow({"only": {"run": script}}))

    assert [api.run()["variables"]["seen"] for _ in range(3)] == [[None, None]] * 3


def test_what_a_script_makes_is_stored_safely_and_its_output_is_bounded(api):
    script = (
        store("{ text: '\\0\\ud800', n: 1 / 0 }")
        + "console.log('x'.repeat(1e5)); throw '\\0\\ud800';"
    )
    api.publish(flow({"only": {"run": script}}, settings={"maxResultChars": 50}))

    session = api.run()

    assert (session["variables"]["text"], session["variables"]["n"]) == ("\ufffd\ufffd", None)
    assert session["error"]["reason"].endswith("\ufffd\ufffd")
    assert len(api.events(session["id"], "console")[0]["text"]) == 50


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="this reads Linux's /proc")
def test_workers_have_no_environment_and_are_replaced_when_they_die(up):
    api = up(TRIVIAL)
    api.run()
    pid = api.server.popen.pid
    [worker] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    assert Path(f"/proc/{worker}/environ").read_bytes() == b""
    os.kill(int(worker), signal.SIGKILL)
    until(lambda: not Path(f"/proc/{worker}").exists())
    assert api.run()["status"] == "completed"
