import json
import time

import pytest

from tests.support.files import advance, flow, store
from tests.support.marks import on_sqlite

RAISE = "await tools.archmax_raise({ code: 'no-stock', reason: 'None left.', message: 'Sorry.' });"
SAY = "await tools.archmax_add_message({ text: 'Hello.' });"


def attempt(api, calls, state=None, variables=None, **root):
    """What each of `calls`, a JavaScript expression, resolves to or rejects with."""
    tried = "".join(f"out.push(await {call}.catch((e) => e.message));" for call in calls)
    script = (
        f"const out = []; {tried} await tools.archmax_add_message({{ text: JSON.stringify(out) }});"
    )
    api.publish(
        flow(
            {"only": {"run": script} | (state or {}), "other": {"run": "", "locks": ["owned"]}},
            **root,
        )
    )
    session = api.run(variables=variables)
    assert session["status"] == "completed", session["error"]
    return json.loads(session["reply"])


def test_states_pass_variables_along_and_leave_a_trail(api):
    api.publish(
        flow(
            {
                "one": {"run": store("{ n: variables.n0 + 1 }") + advance("two"), "to": ["two"]},
                "two": {"run": "console.log('n is', variables.n, { state, trigger });" + SAY},
            }
        )
    )

    session = api.run(variables={"n0": 1})

    assert (session["status"], session["state"], session["reply"]) == ("completed", "two", "Hello.")
    [moved], [logged] = api.events(session["id"], "moved"), api.events(session["id"], "console")
    assert (moved["to"], moved["kind"], moved["reason"]) == ("two", "code", "Next.")
    assert logged["text"] == 'n is 2 {"state":"two","trigger":"manual"}'


@on_sqlite
@pytest.mark.parametrize(
    "source",
    [
        "await tools.archmaxSetVariables({ variables: { ran: args.state } });",
        "import { defineCodeState } from '@archmax-ai/harness/code';\r\n"
        "export default defineCodeState(({ tools, state }) => {"
        " tools.archmax_set_variables({ variables: { ran: state } }) });",
        "\ufeffconst run = ({ state }) => "
        "tools.archmax_set_variables({ variables: { ran: state } });\nexport { run as default };",
    ],
    ids=["globals", "wrapped and not awaited", "named export"],
)
def test_each_way_of_writing_a_script_runs(api, source):
    api.publish(flow({"only": {"run": ""}}) | {"workflows/flow/scripts/only.js": source})

    assert api.run()["variables"]["ran"] == "only"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("\nthrow new Error('Out of paper');", "scripts/one.js: Error: Out of paper (line 3)"),
        (SAY + advance("two") + "variables.nope.x;", "TypeError"),
        (SAY, "ended without advancing to two"),
        (advance("three"), "no transition leads to 'three'"),
        ("await new Promise(() => {});", "waits for a promise that nothing will settle"),
        ("const f = () => f(); f();", "stack"),
    ],
)
def test_a_failed_script_takes_on_error_and_leaves_no_advance_or_message(api, script, cause):
    states = {
        "one": {"run": script, "to": ["two"], "on_error": "mend"},
        "two": {"run": ""},
        "mend": {"run": ""},
    }
    api.publish(flow(states))

    session = api.run()

    assert (session["status"], session["state"], session["reply"]) == ("completed", "mend", "")
    [moved] = api.events(session["id"], "moved")
    assert moved["kind"] == "on_error" and cause in moved["reason"]


def test_a_failure_with_no_on_error_rejects_the_turn(api):
    api.publish(flow({"only": {"run": "throw 'no';"}}))

    session = api.run()

    assert (session["status"], session["error"]) == (
        "rejected",
        {"code": "state-failed", "reason": "the state only failed: scripts/only.js: no"},
    )


@on_sqlite
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("await tools.read_file({ file_path: 'a' });", "Error: there is no file a"),
        ("\ntools.ls({ n: 1n });", "TypeError: BigInt are forbidden in JSON.stringify (line 3)"),
        ("new Date(1n);", "TypeError: cannot convert BigInt to number (line 2)"),
        ("JSON.parse('\\n\\n{');", ") (line 2)"),
        ("eval('\\n\\nnull.x');", "of null (line 2)"),
        ("throw Error('printer is out of memory');", "Error: printer is out of memory (line 2)"),
        ("throw 'out of memory';", "out of memory"),
        (
            "throw Error('see\\n    at a (<input>:1:1)');",
            "Error: see\n    at a (<input>:1:1) (line 2)",
        ),
        ("throw null;", "(settings.memoryLimitBytes), or it threw null"),
        ("throw '';", 'the script threw ""'),
        ("throw undefined;", "the script threw undefined"),
        ("throw Symbol('odd');", "the script threw Symbol(odd)"),
        ("throw { code: 7 };", 'the script threw {"code":7}'),
        ("throw Object.create(null);", "the script threw {}"),
    ],
)
def test_a_failure_says_what_was_thrown_and_gives_no_line_but_the_scripts_own(api, script, cause):
    api.publish(flow({"only": {"run": script + "\n" * 200}}))

    reason = api.run()["error"]["reason"]

    assert reason.endswith(cause) and "Error: Error" not in reason


def test_a_failed_call_that_nothing_awaits_leaves_a_trace(api):
    script = "tools.read_file({ file_path: 'a' }); tools.ls(); tools.made_up();"
    api.publish(flow({"only": {"run": script}}))

    session = api.run()

    [logged] = api.events(session["id"], "console")
    missing, refused = logged["text"].splitlines()
    assert (session["status"], missing) == ("completed", "tools.read_file: there is no file a")
    assert refused.startswith("tools.made_up: made_up blocked")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (
            "{ state, tools }, tools, `${tools}`",
            '{"state":"only","tools":"[tools]"} "[tools]" [tools]',
        ),
        ("loop", '{"all":["[circular]"],"map":{"Map":[[1,"[circular]"]]}}'),
        ("[twice, twice]", '[{"n":1},{"n":1}]'),
        ("1n, { n: 2n }", '1 {"n":"2n"}'),
        ("new Map([['a', new Set([1])]])", '{"Map":[["a",{"Set":[1]}]]}'),
        (
            "{ e: TypeError('x'), at: new Date(0) }",
            '{"e":"TypeError: x","at":"1970-01-01T00:00:00.000Z"}',
        ),
        (
            "{ get x() { throw 1 } }, null, undefined, Symbol('s')",
            "[unreadable] null undefined Symbol(s)",
        ),
    ],
)
def test_anything_can_be_logged_and_calls_no_tool(api, value, text):
    script = f"""
        const twice = {{ n: 1 }}, loop = {{}};
        loop.all = [loop];
        loop.map = new Map([[1, loop]]);
        console.log({value});
    """
    api.publish(flow({"only": {"run": script}}))

    session = api.run()

    assert session["status"] == "completed"
    assert [event["text"] for event in api.events(session["id"], "console")] == [text]


def test_a_raise_fails_the_turn_whatever_follows(api):
    api.publish(
        flow({"one": {"run": SAY + RAISE + "throw 1;", "on_error": "mend"}, "mend": {"run": ""}})
    )

    session = api.run()

    assert (session["status"], session["state"], session["reply"]) == (
        "failed",
        "one",
        "Hello.\n\nSorry.",
    )
    assert session["error"] == {"code": "no-stock", "reason": "None left."}


def test_the_first_accepted_control_counts(api):
    again = "await tools.archmax_raise({ code: 'x', reason: 'y' }).catch(() => {});"
    api.publish(flow({"one": {"run": advance("two") + again, "to": ["two"]}, "two": {"run": ""}}))

    session = api.run()

    assert (session["status"], session["state"]) == ("completed", "two")


def test_a_state_is_left_only_with_what_it_requires(api):
    script = advance("two").replace(
        ";", ".catch((e) => tools.archmax_set_variables({ variables: { why: e.message } }));"
    )
    api.publish(
        flow(
            {
                "one": {"run": script + advance("two"), "to": ["two"], "requires": ["why"]},
                "two": {"run": ""},
            }
        )
    )

    assert (
        api.run()["variables"]["why"] == "archmax_advance rejected: set these variables first: why"
    )


def test_a_loop_without_rest_ends_at_the_step_limit(api):
    api.publish(flow({"spin": {"run": advance("spin"), "to": ["spin"], "on_error": "spin"}}))

    session = api.run()

    assert (session["status"], session["error"]["code"]) == ("failed", "recursion-limit")
    assert len(api.events(session["id"], "moved")) == 400


def test_a_turn_that_ends_without_its_returns_is_rejected(api):
    states = {
        "only": {"run": "", "triggers": {"manual": {"returns": ["total"]}}, "on_error": "only"}
    }
    api.publish(flow(states))

    session = api.run()

    assert (session["status"], session["returns"]) == ("rejected", None)
    assert session["error"] == {
        "code": "invalid-return",
        "reason": "declared return: total is missing",
    }


def test_writes_that_variables_refuse_change_nothing(api):
    def write(values, lock="false"):
        return f"tools.archmax_set_variables({{ variables: {values}, lock: {lock} }})"

    refusals = {
        write("{ fresh: 1, seed: 2 }"): "seed is locked",
        write("{ trigger: 'x' }"): "trigger is locked",
        write("{ last_decision: { choice: 'paid' } }"): "last_decision is locked",
        write("{ owned: 1 }"): "only the state other may write owned",
        write("{ 'Bad-Name': 1 }"): "is not a variable name",
        write("{ title: 'two\\nlines' }"): "title must be one line",
        write("{ title: 'x' }", "true"): "title cannot be locked",
        write("{ total: '5' }"): "total must be of type integer",
        write("{}"): "invalid arguments",
        write("{ kept: 1, total: 5 }", "true"): "Set kept, total (locked).",
        write("{ kept: 2 }"): "kept is locked",
        "tools.archmax_get_variables({ name: 'fresh' })": "fresh is not set",
        "tools.archmax_get_variables({ name: 'kept' })": '{"value":1,"locked":true}',
        "tools.archmax_get_variables({ name: 'seed', path: '-1.a' })": '{"value":2}',
        "tools.archmax_reset({ reason: 'x' })": "not available in code states",
        "tools.made_up()": "made_up is not granted",
    }
    returns = {"triggers": {"manual": {"returns": [{"name": "total", "type": "integer"}]}}}

    answers = attempt(api, refusals, returns, {"seed": [{"a": 1}, {"a": 2}]})

    for answer, expected in zip(answers, refusals.values(), strict=True):
        assert expected in answer


def test_a_script_may_renew_its_own_lock_on_a_later_visit(api):
    api.publish(flow({"only": {"run": store("{ n: (variables.n ?? 0) + 1 }", lock=True)}}))

    assert [api.run(key="k")["variables"]["n"] for _ in range(2)] == [1, 2]


def use(tool, **arguments):
    return f"tools.{tool}({json.dumps(arguments)})"


def test_the_file_tools_work_on_the_sessions_own_workspace(api):
    a, b, c = "scratchpad/a.txt", "notes/b.md", "notes/deep/c.md"
    steps = [
        (use("write_file", file_path=a, content="one\ntwo\ntwo\n"), f"Wrote {a}."),
        (
            use("edit_file", path=f"/{a}", old_string="two", new_string="2"),
            "Error: old_string occurs 2 times. Give more of it, or set replace_all.",
        ),
        (use("editFile", path=a, old_string="one", new_string="1"), f"Replaced 1 in {a}."),
        (use("copy_file", source=a, destination=b), f"Copied {a} to {b}."),
        (
            use("move_file", source=b, destination=a),
            f"Error: {a} exists. Set overwrite to replace it.",
        ),
        (use("move_file", source=b, destination=c), f"Moved {b} to {c}."),
        (use("write_file", file_path="notes", content=""), "Error: notes is a folder"),
        (use("readFile", file_path="notes/deep/./c.md"), "1\ntwo\ntwo\n"),
        (use("read_file", file_path=c, offset=1, limit=1), "two\n"),
        (use("ls"), "/notes/\n/scratchpad/"),
        (use("ls", path="notes"), "/notes/deep/"),
        (use("glob", pattern="**/*.md"), f"/{c}"),
        (use("grep", pattern="two", glob="*.txt", max_count=1), f"/{a}:2:two"),
        (use("grep", pattern="two", output_mode="count"), f"/{c}:2\n/{a}:2"),
        (use("remove_file", file_path=c), f"Removed {c}."),
        (use("read_file", file_path=c), f"Error: there is no file {c}"),
        (use("read_file", file_path="../x"), "read_file blocked: '../x' leaves the workspace"),
        (use("read_file", file_path="workflows/flow/x"), "read_file blocked: workflows/ is closed"),
    ]

    assert attempt(api, [call for call, _ in steps]) == [answer for _, answer in steps]
    assert attempt(api, [use("ls")]) == [""]


def test_files_outlast_their_step_and_their_turn(api):
    script = """
        const before = await tools.read_file({ file_path: 'log' }).catch(() => '');
        await tools.write_file({ file_path: 'log', content: before + 'x' });
        const shared = await tools.read_file({ file_path: 'AGENTS.md' });
        await tools.archmax_add_message({ text: before + shared });
    """
    api.publish(flow({"only": {"run": script}}) | {"AGENTS.md": "!"})

    assert [api.run(key="k")["reply"] for _ in range(3)] == ["!", "x!", "xx!"]


@on_sqlite
def test_a_script_passes_the_same_governance_as_a_model(api):
    tools = {
        "allow": [{"tool": "write_file", "paths": "out/${{name}}.txt"}, "copy_file"],
        "forbid": ["remove_file", {"tool": "grep", "paths": "out/**"}],
    }
    steps = {
        "tools.write_file({ file_path: 'out/a*.txt', content: 'hidden' })": "Wrote",
        use("write_file", path="out/ab.txt", content=""): "states.only.tools.allow",
        "tools.write_file({ file_path: 'scratchpad/x', content: 'not hidden' })": "Wrote",
        "tools.remove_file({ file_path: 'scratchpad/x' })": "forbidden by states.only.tools.forbid",
        "tools.ls()": "forbidden by tools.forbid_always",
    }

    *answers, found = attempt(
        api,
        [*steps, "tools.grep({ pattern: 'hidden' })"],
        {"tools": tools},
        {"name": "a*"},
        tools={"forbid_always": ["ls"]},
    )

    for answer, expected in zip(answers, steps.values(), strict=True):
        assert expected in answer
    assert found == "/scratchpad/x:1:not hidden"


def test_a_script_reads_the_history(api):
    read = "const { messages, trail } = JSON.parse(await tools.archmax_get_history());"
    keep = store("{ roles: messages.map((m) => m.role), trail: trail.map((s) => [s.kind, s.to]) }")
    api.publish(
        flow({"one": {"run": SAY + advance("two"), "to": ["two"]}, "two": {"run": read + keep}})
    )

    variables = api.run(message="Hi.")["variables"]

    assert variables["roles"] == ["user", "assistant", "runtime"]
    assert variables["trail"] == [["trigger", "one"], ["code", "two"]]


def test_a_script_knows_the_time(api):
    before = time.time_ns() // 1_000_000
    first = "const first = Date.now(); await tools.ls();"
    api.publish(flow({"a": {"run": first + store("{ times: [first, +new Date()] }")}}))

    first, second = api.run()["variables"]["times"]

    assert before <= first <= second <= time.time() * 1000
