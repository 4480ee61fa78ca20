import pytest
import quickjs

from hookline.services.sandbox.runs import FRESH_START
from tests.sandbox.support import HEAVY

SCRIPTS = [
    "1; 2;;",
    "1, 2",
    "const a = 1\na + 1 // two; 3",
    "const a = 1; /* 5;\n 6 */ a /* ; 7 */ ; // 8",
    "const f = (n) => n + 1\nf\n(2)",
    "const a = [4, 5]\na\n[1]",
    "let a = 1\na\n+ 2\n- 1",
    "let a = 1\n++a",
    "const f = () => {}\n[7].length",
    "const a = String.raw\n`x`",
    "`a;\n${1}\nb`",
    "'a; b'.replace(/(;) ?b/, '')",
    "[1, 2]\n  .map((n) => { return n * 2 })\n  .join()",
    "const a = 1",
    "main(); function main() { 1; return 2 }",
    "4; const a = 5; class B { c = 6\n d() { 7 } }",
    "true\n ? 1\n : 2",
    "if (false)\n 1",
    "if (true) 1; else 2",
    "if (false) 1\nelse if (true) (2)\nelse 3",
    "if (true) { 1; if (false) 2 }",
    "if (true) { String\n(1) }",
    "if (true) { `a;\nif (b) c finally { d` }",
    "if (true) { 1; const f = () => { 2 }, g = f() }",
    "try { 1; throw 0 } catch { 2 } finally {3}",
    "switch (2) { case 1: 'a'; break; case 2: 'b'; break; default: 'c' }",
    "outer: for (const n of [1, 2]) { n * 2; continue outer }",
    "let n = 0; do n++; while (n < 3)",
    "{ 1; 2 }",
    "(() => { 1; return 2 })()",
]


def test_the_value_is_what_the_engine_gives_for_the_same_script_without_await(bench):
    for source in SCRIPTS:
        expected = quickjs.Context().eval(source)
        outcome = bench.run("eval", f"await (async () => {{}})(); undefined;\n{source}")

        assert outcome.error is None, source
        assert outcome.value == (None if expected is None else str(expected)), source


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("'text'", "text"),
        ("''", ""),
        ("null", "null"),
        ("undefined", None),
        ("({ a: new Set([1n]) })", '{"a":{"Set":["1n"]}}'),
        ("tools.echo({ a: args.a })", '{"a": 1}'),
        ("return 4", "4"),
        ("'x'.repeat(100)", "x" * 29 + "…"),
        ("export default async ({ a, tools }) => a + await tools.echo()", "1{}"),
        ("'use strict'; (function () { return typeof this })()", "undefined"),
    ],
)
def test_the_value_is_text_to_show(bench, source, value):
    outcome = bench.evaluate(source, {"a": 1}, output=30)

    assert (outcome.error, outcome.value) == (None, value)


@pytest.mark.parametrize(
    ("sources", "value"),
    [
        (
            [
                "var a = 1; let b = await 2; const { c, é: [$d] } = { c: 3, é: [4] }; e = 5;"
                "function f() { return 6 } class G { g = 7 }"
                "globalThis.h = 8; if (a) { var i = 9 }",
                "[a, b, c, $d, e, f(), new G().g, h, i].join('')",
            ],
            "123456789",
        ),
        (["{ const a = 1 } function f() { var b }", "typeof a + typeof b"], "undefinedundefined"),
        (["const a = 1; class B {}", "const a = await 2; class B {}", "let a = 3", "a"], "3"),
        (["let n = 0; const up = () => ++n", "up(); n += 10", "up()"], "12"),
        (["var n = (n ?? 0) + 1"] * 3 + ["globalThis.n"], "3"),
        (["const n = (globalThis.n ?? 0) + 1; globalThis.n = n"] * 3, "3"),
        (["function f() { return later }", "const later = 4; f()"], "4"),
        (["function f() { return 1 } const g = () => f()", "function f() { return 2 } g()"], "2"),
        (["const a = 1", "const b = 2, a = await tools.fail()", "a + b"], "3"),
        (["const a = 1", "const a = (", "a"], "1"),
        (["const a = 1; await new Promise(() => {})", "a"], "1"),
        (["const tools = 1, args = 2, JSON = 3", "JSON + await tools.echo(args)"], "3{}"),
        (["const k = 2; export default function main() { return k }"] * 2 + ["main()"], "2"),
        ([f"{HEAVY} const a = await tools.echo()", f"{HEAVY} a + await tools.echo()"], "{}{}"),
    ],
)
def test_globals_persist_as_in_a_repl(bench, sources, value):
    outcomes = [bench.evaluate(source) for source in sources]

    assert (outcomes[-1].error, outcomes[-1].value, outcomes[-1].console) == (None, value, "")
    assert all(outcome.record for outcome in outcomes)


def test_a_replay_is_silent_and_meets_the_same_input_replies_clock_and_dice(bench):
    drawn = "[args.a, Date.now(), await tools.echo({ b: 2 }), Date.now(), Math.random()]"
    source = f"console.log('once'); const drawn = {drawn}; drawn"
    first = bench.evaluate(source, {"a": 1}, seed=5, now=iter([10, 20]).__next__)

    second = bench.evaluate("drawn", {"a": 9}, seed=6, now=lambda: 30)

    assert first.value.startswith('[1,10,"{\\"b\\": 2}",20,0.')
    assert (second.value, second.console, len(bench.host.batches)) == (first.value, "", 1)


def test_nothing_persists_without_the_records(bench):
    bench.evaluate("const a = 1; Object.prototype.b = 2")

    assert bench.run("eval", "typeof a + typeof {}.b").value == "undefinedundefined"


@pytest.mark.parametrize(
    ("source", "start", "line"),
    [
        ("1;\nconst = 2;\n3", "SyntaxError", 2),
        ("if (1) {\n  2\n", "SyntaxError", 2),
        ("\nimport { a } from 'fs';\na", "SyntaxError: scripts cannot import 'fs'", 2),
        ("export * from 'fs'", "SyntaxError: scripts cannot import 'fs'", 1),
        ("await 1;\n\nmissing", "ReferenceError", 3),
        ("1;\n2;\nbreaks()", "Error: old", 3),
    ],
)
def test_an_error_names_its_line_in_the_new_source(bench, source, start, line):
    bench.evaluate("function breaks() { throw Error('old') }")

    error = bench.evaluate(source).error

    assert error.startswith(start)
    assert error.endswith(f"(line {line})")


@pytest.mark.parametrize(
    ("source", "setting"),
    [
        ("for (;;);", "timeoutMs"),
        ("new ArrayBuffer(1e9)", "memoryLimitBytes"),
        ("for (;;) await tools.ls()", "maxPtcCalls"),
    ],
)
def test_an_evaluation_that_passes_a_limit_leaves_nothing(bench, source, setting):
    bench.evaluate("let a = 1")

    outcome = bench.evaluate(f"a = 2; {source}", milliseconds=500, calls=3)

    assert setting in outcome.error
    assert (outcome.record, bench.evaluate("a").value) == (None, "1")


@pytest.mark.parametrize(
    ("source", "limits", "damage"),
    [
        (HEAVY * 10, {"milliseconds": 100}, []),
        ("new ArrayBuffer(9e6)", {"memory": 2_000_000}, []),
        ("", {}, [b"not a record"]),
    ],
)
def test_a_replay_that_fails_gives_a_fresh_start_once(bench, source, limits, damage):
    bench.evaluate(f"const a = 1; {source}")
    bench.records += damage

    fresh = bench.evaluate("const b = 2; console.log('new'); typeof a", **limits)
    later = bench.evaluate("typeof a + b")

    assert (fresh.value, fresh.console) == ("undefined", f"{FRESH_START}\nnew")
    assert (later.value, later.console) == ("undefined2", "")
