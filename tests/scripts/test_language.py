"""The globals, their rules for null and for throwing, and the limits."""

import pytest

from tests.scripts.support import META, Echo, launch, narration, result, run, states, until_states
from tests.support.marks import on_sqlite
from tests.support.models import Reply
from tests.support.waiting import until

pytestmark = on_sqlite

REFUSED = Reply("No.", status=400)
COUNT = "{ type: 'object', properties: { n: { type: 'integer', minimum: 1 } }, required: ['n'] }"


def answering(api, models, *replies):
    queue = list(replies)
    model = Echo(models, lambda _: queue.pop(0))
    api.publish(model.files("return 1"))
    return model


def test_a_script_is_the_body_of_a_function_that_is_not_strict(served):
    body = """
        const args = 1, log = 2, phase = 3
        undeclared = await 4
        with ({ five: 5 }) return [args, log, phase, undeclared, five, meta.name]"""

    assert result(served, body) == [1, 2, 3, 4, 5, "demo"]


@pytest.mark.parametrize("args", [None, 0, "text", [1], {}, {"maxItems": 2, "session": "é"}])
def test_args_arrive_untouched(served, args):
    assert result(served, "return [args]", args=args) == [args]


def test_absent_args_are_undefined_and_no_result_is_null(served):
    assert result(served, "return typeof args") == "undefined"
    assert result(served, "") is None


def test_pipeline_has_no_barrier_and_keeps_its_order(served, echo):
    body = (
        "return pipeline(['hold', 'b'], x => agent(x), (prev, x, i) => agent(`${i} ${x} ${prev}`))"
    )
    id = launch(served, body)

    echo.until_asked("1 b <b>")
    echo.free("hold")

    assert served.finished(id)["output"] == ["<0 hold <hold>>", "<1 b <b>>"]


def test_a_throw_makes_an_item_null_but_a_returned_null_is_passed_on(served):
    body = """return [
        await pipeline([1, 2, 3], n => {
            if (n == 1) throw Error('one')
            return n == 2 ? null : n
        }, prev => [prev]),
        await parallel([() => { throw 'sync' }, async () => agent(' '), () => 7]),
        await pipeline([], () => 1), await pipeline([4]), await parallel([]),
    ]"""
    session = run(served, body)

    assert session["output"] == [[None, [None], [3]], [None, None, 7], [], [4], []]
    assert "An item of pipeline() became null: Error: one" in narration(served, session["id"])


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("await agent('  ')", "a prompt, which is text that is not blank"),
        ("await agent(5)", "a prompt, which is text"),
        ("await agent('x'.repeat(1_000_001))", "at most 1,000,000 characters"),
        ("await agent('x', { profile: 'toString' })", "Use one of: reviewer, mutator"),
        ("await agent('x', { isolation: 'vm' })", "can only be 'worktree'"),
        ("await agent('x', { isolation: 'worktree' })", "'worktree' needs a harness"),
        ("await agent('x', { schema: { type: 'text' } })", "`schema` is not valid at $.type"),
        ("await parallel('ab')", "parallel() takes an array"),
        ("await parallel([() => agent('x'), 1])", "parallel() takes functions"),
        ("await pipeline([1], agent, 2)", "each stage of pipeline() must be a function"),
        (
            "await pipeline(Array(4097).fill('x'), agent)",
            "at most 4,096 items, but was given 4,097",
        ),
        ("await parallel(Array(4097).fill(() => 1))", "at most 4,096 items"),
        ("Date.now()", "Date.now() is not allowed: a script must do the same when it is replayed"),
        ("Date()", "Date() is not allowed"),
        ("new Date()", "new Date() with no argument is not allowed"),
        ("new (new Date(0).constructor)()", "new Date() with no argument"),
        ("Date.prototype.constructor.now()", "Date.now() is not allowed"),
        ("new (class extends Date {})()", "new Date() with no argument"),
        ("Math.random()", "Math.random() is not allowed"),
        ("require('fs')", "no imports, files, network or timers"),
        ("await import('fs')", "no imports, files, network or timers"),
        ("setTimeout(() => {}, 1)", "no imports, files, network or timers"),
        ("await new Promise(() => {})", "a promise that nothing will settle"),
        ("return 1n", "the script's result is not JSON"),
        ("let a = []; for (let i = 0; i < 101; i++) a = [a]; return a", "more than 100 levels"),
        ("throw { code: 7 }", 'the script threw {"code":7}'),
        ("const f = () => f(); f()", "stack"),
        ("const a = []; for (;;) a.push('x'.repeat(1e7) + a.length)", "256 MB of memory"),
        ("await parallel([() => new ArrayBuffer(1e9)])", "256 MB of memory"),
        ("await workflow('nothing')", "there is no such script. Use one of: design, flow"),
        ("await workflow({ scriptPath: '../../../x.mjs' })", "the environment has no script"),
    ],
)
def test_a_broken_rule_fails_the_run_and_is_named(served, echo, code, rule):
    session = run(served, code)

    assert (session["status"], session["error"]["code"]) == ("failed", "script-failed")
    assert rule in session["error"]["reason"]
    assert echo.tasks == []


def test_an_endless_script_is_ended_whatever_it_catches(served):
    loops = [
        "for (;;) try { for (;;); } catch {}",
        "for (;;) await null",
        "await parallel([() => /(a+)+$/.test('a'.repeat(99) + '!')])",
    ]
    for id in [launch(served, loop) for loop in loops]:
        # Each yields to all other work, so on a busy machine its 5 s take long to come.
        error = until(lambda id=id: served.finished(id)["error"], seconds=170)
        assert "more than 5 s of processor time" in error["reason"]


def test_a_flood_of_calls_or_of_lines_has_an_end(served, echo):
    session = run(served, "for (let i = 0; i < 20000; i++) log(i)")
    assert narration(served, session["id"])[-2:] == [
        "9999",
        "A run keeps 10,000 lines. The rest is left out.",
    ]

    session = run(served, "for (let i = 0; i < 20000; i++) agent('x')")
    assert "at most 10,000 times" in session["error"]["reason"]
    assert echo.tasks == []


def test_agent_1001_throws(served, echo):
    body = "for (let i = 0; i < 1000; i++) agent('hold')\nawait agent('one more')"

    session = run(served, body, concurrency=1)

    assert session["error"]["reason"] == "Error: a run has at most 1,000 agents (line 3)"
    assert "one more" not in echo.tasks


def test_fixed_dates_work_and_an_error_has_its_line(served):
    body = "return [new Date(5).toISOString(), Date.UTC(1970, 0, 2), Date.parse('1970-01-01T00:00:01Z'), new Date(0) instanceof Date]"  # noqa: E501
    assert result(served, body) == ["1970-01-01T00:00:00.005Z", 86_400_000, 1000, True]
    assert run(served, "\nawait agent('a')\nnull.x")["error"]["reason"].endswith("(line 4)")


def test_calls_past_the_concurrency_wait_in_order(served, echo):
    id = launch(served, "return pipeline([1, 2, 3, 4], n => agent(`hold ${n}`))", concurrency=2)
    until_states(served, id, "running", "running", "queued", "queued")

    echo.free("hold 2")

    until_states(served, id, "running", "done", "running", "queued")


@pytest.mark.parametrize(("asked", "held"), [(0, 1), (99, 16), (None, 16)])
def test_concurrency_is_held_between_1_and_16(served, asked, held):
    [launched] = served.events(run(served, "", concurrency=asked)["id"], "launched")
    assert launched["concurrency"] == held


def test_a_prompt_has_the_notice_the_profile_the_task_and_the_schema(api, models):
    model = answering(api, models, 'Here: {"n": 2, "s": "}"} and {more}')

    value = result(api, f"return agent('Count.', {{ profile: 'verifier', schema: {COUNT} }})")

    notice, profile, task, demand = model.script.asked[0].users[0].split("\n\n---\n\n")
    assert (value, task) == ({"n": 2, "s": "}"}, "Count.")
    assert "A program reads" in notice and "Edit nothing" in profile and '"minimum": 1' in demand


def test_a_reply_that_does_not_fit_is_repaired_without_the_task(api, models):
    model = answering(api, models, '{"n": 0}', '```json\n{"n": 1}\n```')

    value = result(api, f"return agent('Count sheep.', {{ profile: 'verifier', schema: {COUNT} }})")

    repair = model.tasks[1]
    assert value == {"n": 1}
    assert '{"n": 0}' in repair and "$.n: 0 is less than the minimum of 1" in repair
    assert "sheep" not in repair and "verifier" not in repair


@pytest.mark.parametrize(
    ("replies", "value"),
    [
        (("no", "still no"), None),
        ((REFUSED, REFUSED), None),
        ((REFUSED, "no"), None),
        ((REFUSED, '{"n":1}'), {"n": 1}),
    ],
)
def test_a_call_has_two_attempts_in_all(api, models, replies, value):
    model = answering(api, models, *replies)

    session = run(api, f"return [await agent('Count.', {{ schema: {COUNT} }})]")

    assert (session["output"], len(model.tasks)) == ([value], 2)
    assert (model.tasks[1] == "Count.") == (replies[0] is REFUSED)
    assert states(api, session["id"]) == ["done" if value else "error"]


def test_labels_phases_and_narration_make_the_tree(served):
    meta = "export const meta = { name: 'n', description: 'd', phases: [{ title: 'B', detail: 'b' }, { title: 'Z' }] }\n"  # noqa: E501
    body = """
        await agent('x'.repeat(60)); phase('A'); log({ a: 1 }); console.warn('two', 2)
        await agent('y', { label: 'why', model: 'big', effort: 'low' })
        await agent('z', { phase: 'B', effort: 'low', agentType: 'Explore' })"""
    id = served.post("/scripts/sessions", source=meta + body).json()["id"]
    served.finished(id)

    progress = served.get(f"/sessions/{id}/progress")

    phases = [(each["title"], each["reached"]) for each in progress["phases"]]
    assert (progress["phase"], phases) == ("A", [("B", True), ("Z", False), ("A", True)])
    assert [(each["id"], each["label"], each["phase"]) for each in progress["agents"]] == [
        ("a1", "x" * 55 + "…", None),
        ("a2", "why", "A"),
        ("a3", "z", "B"),
    ]
    assert narration(served, id) == [
        '{"a":1}',
        "two 2",
        "Warning: the option `model` of agent() is passed over.",
        "Warning: the option `effort` of agent() is passed over.",
        "Warning: there is no agent 'Explore' for `agentType`, so default does its work.",
    ]


def test_the_budget_is_metered_and_a_call_with_nothing_left_throws(served, echo):
    body = """
        const seen = [budget.total]
        while (budget.remaining() > 0) { await agent('x'); seen.push(budget.spent()) }
        return [seen, await agent('y').catch(error => error.message)]"""

    seen, message = result(served, body, budget=300)

    assert (seen, message) == ([300, 110, 220, 330], "the run's budget is spent: 330 of 300 tokens")
    assert result(served, "return [budget.total, String(budget.remaining())]") == [None, "Infinity"]


def test_calls_that_are_queued_when_the_budget_runs_out_do_not_start(served):
    body = "return pipeline(['a', 'b', 'c'], x => agent(x))"
    assert result(served, body, budget=200, concurrency=1) == ["<a>", "<b>", None]


def test_a_child_script_has_its_own_args_and_shares_the_rest(api, echo):
    body = """return [
        await workflow('other', 'n'), await workflow({ scriptPath: 'lib/part.js' }),
        args.own, budget.spent(),
        await workflow('other', 'bad').catch(error => error.message),
    ]"""
    child = META + "if (args == 'bad') await workflow('flow')\nreturn agent(args)"
    files = {
        "workflows/other/workflow.mjs": child,
        "workflows/flow/lib/part.js": META + "return agent(typeof args)",
    }
    api.publish(echo.files(body) | files)

    session = api.finished(api.start(variables={"own": 1}))

    nested = "a child script cannot call workflow(): scripts nest one level deep"
    assert session["output"] == ["<n>", "<undefined>", 1, 220, nested]
    assert states(api, session["id"]) == ["done", "done"]


def test_an_error_in_a_child_names_its_script_and_line(api, echo):
    api.publish(echo.files("\n\nthrow Error('no')"))
    assert run(api, "await workflow('flow')")["error"]["reason"] == "Error: no (line 4 of flow)"


def test_agents_that_outlast_their_script_are_cancelled(served, echo):
    id = launch(served, "return Promise.race([agent('hold 1'), agent('hold 2')])")
    echo.until_asked("hold 1", "hold 2")
    echo.free("hold 2")

    assert served.finished(id)["output"] == "<hold 2>"
    assert served.finished(f"{id}~1")["status"] == "cancelled"
