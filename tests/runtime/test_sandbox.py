import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.files import TRIVIAL, flow, store
from tests.support.marks import on_sqlite
from tests.support.waiting import until

BUSY = "for (let i = 0, n = 0; i < 2e7; i++) n += i;"


@on_sqlite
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


@on_sqlite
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


@on_sqlite
def test_nothing_passes_from_one_run_to_the_next(api):
    script = (
        store("{ seen: [globalThis.left ?? null, {}.left ?? null] }")
        + "globalThis.left = Object.prototype.left = 1;"
    )
    api.publish(flow({"only": {"run": script}}))

    assert [api.run()["variables"]["seen"] for _ in range(3)] == [[None, None]] * 3


@on_sqlite
def test_no_object_that_a_script_can_reach_keeps_a_mark_for_the_next_run(api):
    # No error may be made on the way, for that would give the script a new interpreter.
    # So would some names, if they were spelled out.
    script = """
        const compile = (() => {})["construc" + "tor"], world = compile("return this")();
        const list = [1], pairs = [[1, 2]], steps = () => list.values();
        const found = new Set([
          world, tools, console, Date, Object.getPrototypeOf(new Date()), (strings => strings)`t`,
          function* () {}, (function* () {})(), async () => {}, (async function* () {})(),
          compile("'use strict'; return argu" + "ments")(),
          class {}, /r/, "r".matchAll(/r/g), /r/d.exec("r"),
          "s"[Symbol.iterator](), new Map(pairs).keys(), new Set(list).entries(), steps(),
          new Uint8Array(1).keys(), steps().drop(1), steps().flatMap(steps), Iterator.concat(list),
          Iterator.from({ next() {} }), Iterator.zip([list]), Iterator.zipKeyed({ list }),
          Array.fromAsync(list), Proxy.revocable({}, {}), JSON.rawJSON("1"), new DisposableStack(),
        ]);
        const open = [];
        for (const value of found) {
          if (Object(value) !== value) continue;
          if (Object.hasOwn(value, "mark")) throw "a mark was left";
          if (Object["is" + "Extensible"](value) || !Object["is" + "Frozen"](value))
            open.push(value);
          found.add(Object.getPrototypeOf(value));
          const properties = Object["getOwnProperty" + "Descriptors"](value);
          const symbols = Object.getOwnPropertySymbols(properties).map((key) => properties[key]);
          for (const { value, get, set } of [...Object.values(properties), ...symbols])
            found.add(value).add(get).add(set);
        }
        for (const value of open) Object.defineProperty(value, "mark", { value: 1 });
    """ + store("{ found: found.size, open: open.length }")
    api.publish(flow({"only": {"run": script}}))

    sessions = [api.run() for _ in range(4)]

    assert [session["error"] for session in sessions] == [None] * 4
    # A worker that is busy may hand the script a new interpreter, in which everything is open.
    assert min(s["variables"]["open"] / s["variables"]["found"] for s in sessions) < 0.1


@on_sqlite
@pytest.mark.parametrize(
    ("script", "value"),
    [
        ("Array.prototype.last = function () { return this.at(-1) }; v = [1, 2].last();", 2),
        ("const counts = {}; counts['constructor'] = 3; v = counts.constructor;", 3),
        ("const counts = {}; counts['valueOf'] = 3; v = counts.valueOf;", 3),
        ("try { Math.tau = 6 } catch {} v = Math.tau;", 6),
        ("await tools.ls(); const own = {}; own.toString = () => 'own'; v = `${own}`;", "own"),
        ("Reflect.set(Math, 'tau', 6); v = Math.tau;", 6),
        ("class Late extends Error { name = 'Late' } v = `${new Late('x')}`;", "Late: x"),
    ],
)
def test_a_script_may_change_the_built_in_objects_for_itself(api, script, value):
    api.publish(flow({"only": {"run": f"let v; console.log('once'); {script}" + store("{ v }")}}))

    session = api.run()

    assert session["variables"]["v"] == value
    assert [event["text"] for event in api.events(session["id"], "console")] == ["once"]


@on_sqlite
@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("Object.isFrozen(Math)", False),
        ("Object.isSealed(Math)", False),
        ("Object.isExtensible(Math)", True),
        ("Object.getOwnPropertyDescriptor(Math, 'abs').writable", True),
        ("Object.getOwnPropertyDescriptors(Math).abs.writable", True),
        ("Error.stackTraceLimit", 10),
        ("'prepareStackTrace' in Error", True),
        ("typeof arguments", "undefined"),
        ("(() => {}).constructor('Math.tau = 6; return Math.tau')()", 6),
        ("(() => {})['constructor']('Math.tau = 6; return Math.tau')()", 6),
    ],
)
def test_a_script_does_not_see_that_interpreters_are_shared(api, expression, value):
    api.publish(TRIVIAL | {"workflows/flow/scripts/only.js": store(f"{{ v: {expression} }}")})

    assert [api.run()["variables"].get("v") for _ in range(2)] == [value] * 2


@on_sqlite
@pytest.mark.parametrize("guard", ["finally {}", "catch { return }"])
def test_a_replay_that_lacks_memory_names_the_limit(api, guard):
    # The shared interpreter has room for this, and the error then causes a replay.
    script = f"try {{ new ArrayBuffer(36e6) }} {guard} await tools.ls(); throw Error('late');"
    api.publish(flow({"only": {"run": script}}, settings={"memoryLimitBytes": 32_000_000}))

    reasons = [(session["error"] or {}).get("reason") for session in (api.run() for _ in range(3))]

    # A busy worker may start it in an interpreter of its own, where the guard ends it.
    assert any(reasons)
    assert all("(settings.memoryLimitBytes)" in reason for reason in reasons if reason)


@on_sqlite
@pytest.mark.parametrize(
    "source",
    [
        "export default async function main() { await set(main.name.length) }",
        "export default function () { return set(4) }\n[1].map(String)",
        "let n = 3; n++;\nexport default defineCodeState(() => set(n)) // the end",
        "await set(`\nexport default 1`.split(' ').length + 1);",
        "/*\nexport default set(1)\n*/\nexport default () => set(4)",
        "const main = () => set(4); export { main as default };",
        "let a = 5, b = 1; await set(a <!--b\n ? 1 : 4);",
    ],
)
def test_each_way_to_write_a_module_means_the_same_on_every_run(api, source):
    helper = "function set(v) { return tools.archmax_set_variables({ variables: { v } }) }\n"
    api.publish(TRIVIAL | {"workflows/flow/scripts/only.js": helper + source})

    assert [api.run()["variables"].get("v") for _ in range(2)] == [4, 4]


@on_sqlite
def test_scripts_that_hold_much_memory_leave_others_all_of_theirs(api):
    script = "let kept; try { kept = new ArrayBuffer(40e6) } catch {} await tools.ls();"
    api.publish(flow({"only": {"run": script + store("{ size: kept?.byteLength }")}}))

    with ThreadPoolExecutor(8) as pool:
        sessions = list(pool.map(lambda _: api.run(), range(24)))

    assert [session["variables"]["size"] for session in sessions] == [40e6] * 24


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
