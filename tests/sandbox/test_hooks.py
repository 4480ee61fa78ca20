import pytest

from hookline.definitions.javascript import find_fault, runnable
from tests.sandbox.support import PRIVATE

OK, VETO = {"verdict": "ok"}, {"verdict": "veto", "reason": "no"}


@pytest.mark.parametrize("place", ["", PRIVATE])
@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("ok()", OK),
        ("correct('again');", {"verdict": "correct", "reason": "again"}),
        ("await tools.ls();\nveto(args.why) // the end", VETO),
        ("if (await tools.ls()) { veto('no') } else { ok() }", VETO),
        ("try { await tools.fail(); ok() } catch { veto('no') } finally { console.log(1) }", VETO),
        ("export const why = 'no';\nveto(why)", VETO),
        ("export default ({ why }) => veto(why)", VETO),
        ("export default async function ({ tools }) { await tools.ls(); return false }", False),
        ("export default function main() { return main.name }\nok()", "main"),
        ("const main = () => veto('no'); export { main as default };", VETO),
        ("/*\nexport default veto\n*/\nconst s = `\nexport default 1`; ok()", OK),
        (
            "import { defineHook, ok } from '@archmax-ai/harness/hooks';\n"
            "export default defineHook(() => ok())",
            OK,
        ),
        ("const ok = 4; ok", 4),
        ("export default () => {}", None),
        ("null", None),
        ("", None),
        ("'\\0'", "\ufffd"),
    ],
)
def test_a_hook_is_worth_its_export_or_its_last_expression(bench, place, source, value):
    source = runnable(place + source)

    outcome = bench.run("hook", source, {"why": "no"})

    assert find_fault(source) is None
    assert (outcome.error, outcome.value, outcome.record) == (None, value, None)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("ok", "a hook's result cannot be a function"),
        ("export default () => Symbol()", "a hook's result cannot be a symbol"),
        ("const loop = {}; loop.loop = loop; loop", "circular"),
        ("let v = []; for (let i = 0; i < 200; i++) v = [v]; v", "more than 100 levels"),
        ("export default\n() => {\n  throw Error('bad');\n}", "Error: bad (line 3)"),
        ("export default 4", "not a function"),
        ("undeclared = 1", "ReferenceError"),
        ("for (;;);", "settings.timeoutMs"),
        ("} }).script, tools.ls(args), ({ script() {", "SyntaxError"),
    ],
)
def test_a_hook_without_a_plain_result_is_an_error(bench, source, error):
    outcome = bench.run("hook", source, milliseconds=300)

    assert error in outcome.error
    assert (outcome.value, bench.host.batches) == (None, [])


def test_a_hook_asks_the_host_for_the_sessions_calls(bench):
    source = "export default async (given) => [await given.toolCalls({ last: 1 }), "
    outcome = bench.run("hook", source + "await args.toolCalls(), 'tools' in args]")

    assert outcome.value == [{"last": 1}, {}, False]
    assert bench.host.batches == [[("$toolCalls", {"last": 1})], [("$toolCalls", {})]]


def test_each_kind_has_its_own_globals_and_contract(bench):
    source = "console.log(typeof veto, typeof args.toolCalls, SANDBOX_CONTRACT)"
    for kind, contract in [("hook", "2"), ("code", "3"), ("hook", "3"), ("eval", "2")]:
        found = "function" if kind == "hook" else "undefined"
        expected = f'{found} {found} {{"context":"{kind}","version":"{contract}"}}'
        assert bench.run(kind, source, contract=contract).console == expected


def test_a_hook_leaves_nothing_for_the_next(bench):
    source = "const seen = [ok.mark, toolCalls.mark]; ok.mark = toolCalls.mark = 1; seen"

    assert [bench.run("hook", source).value for _ in range(3)] == [[None, None]] * 3
