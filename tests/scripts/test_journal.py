"""A crash costs the calls in flight, and an edit the calls that it changes."""

import signal

from tests.pipelines.support import REFUSED, agent
from tests.scripts.support import (
    META,
    Echo,
    control,
    launch,
    resume,
    run,
    states,
    until_states,
)
from tests.support.files import BILLING, billing, deployment
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.models import Reply, call

IN_ORDER_OF_ARRIVAL = """
    const seen = []
    await pipeline(['hold a', 'hold b', 'hold c'], x => agent(x), (reply) => {
        seen.push(reply)
        return agent(`after ${seen.join()}`)
    })
    return seen"""


def free_in_turn(echo, *tasks):
    seen = []
    for task in tasks:
        echo.free(task)
        seen.append(f"<{task}>")
        echo.until_asked(f"after {','.join(seen)}")
    return seen


def test_a_webhook_starts_a_script_and_its_inputs_are_the_args(api, echo):
    body = "return pipeline(args.files, file => agent(file))"
    api.publish(echo.files(body) | deployment({"inputs": {"files": "body.files"}}))
    files = [f"{n}.py" for n in range(40)]

    session = api.finished(api.fire("in", {"files": files}))

    assert session["output"] == [f"<{file}>" for file in files]
    assert (sorted(echo.tasks), session["usage"]["output_tokens"]) == (sorted(files), 400)


def test_after_a_kill_results_come_in_their_first_order_and_none_is_paid_twice(up, echo, backend):
    api = up(echo.files(IN_ORDER_OF_ARRIVAL), HOOKLINE_LEASE="1s", **backend)
    id = api.start()
    seen = free_in_turn(echo, "hold c", "hold a")
    until_states(api, id, "done", "running", "done", "done", "done")
    echo.until_asked("hold b")

    api.server.stop(signal.SIGKILL)
    api.server.start()
    echo.until_asked("hold b", "hold b")
    echo.free("hold b")

    assert api.finished(id)["output"] == [*seen, "<hold b>"]
    assert (len(echo.tasks), len(set(echo.tasks))) == (7, 6)


@on_sqlite
def test_a_resumed_script_meets_its_results_in_their_first_order(served, echo):
    id = launch(served, IN_ORDER_OF_ARRIVAL)
    seen = free_in_turn(echo, "hold b", "hold c", "hold a")
    served.finished(id)

    again = resume(served, id)

    assert (again["output"], len(echo.tasks), again["usage"]["cost"]) == (seen, 6, 0)
    assert again["id"] != id and states(served, again["id"]) == ["cached"] * 6


@on_both_databases
def test_an_edit_pays_only_for_the_calls_that_it_changes(served, echo):
    first = run(served, "return [await agent('a'), await agent('b'), await agent('c')]", args=7)
    edited = """return [
        await agent('new'), await agent('c', { label: 'other', phase: 'P' }), await agent('a'),
        await agent('a'), await agent('b', { profile: 'reviewer' }), args]"""

    second = resume(served, first["id"], edited)
    third = resume(served, second["id"], args=8)

    assert states(served, second["id"]) == ["done", "cached", "cached", "done", "done"]
    assert second["output"] == ["<new>", "<c>", "<a>", "<a>", "<b>", 7]
    assert (third["output"][-1], echo.tasks) == (8, ["a", "b", "c", "new", "a", "b"])


@on_sqlite
def test_calls_that_are_alike_get_their_own_results_back(api, models):
    numbers = iter("123")
    api.publish(Echo(models, lambda _: next(numbers)).files("return 1"))
    first = run(api, "return parallel([1, 2, 3].map(() => () => agent('pick')))")

    assert sorted(first["output"]) == ["1", "2", "3"]
    assert resume(api, first["id"])["output"] == first["output"]


@on_sqlite
def test_a_failure_is_replayed_unless_it_is_to_be_run_again(api, models):
    replies = [REFUSED, REFUSED]
    model = Echo(models, lambda task: replies.pop() if replies and task == "b" else None)
    api.publish(model.files("return [await agent('a'), await agent('b')]"))

    second = resume(api, api.finished(api.start())["id"])
    third = resume(api, second["id"], rerun_failures=True)

    assert (second["output"], third["output"]) == (["<a>", None], ["<a>", "<b>"])
    assert model.tasks == ["a", "b", "b", "b"]


@on_sqlite
def test_a_refused_key_fails_the_run_and_leaves_no_null_behind(api, models):
    replies = [Reply("bad key", status=401)]
    model = Echo(models, lambda task: replies.pop() if replies and task == "b" else None)
    api.publish(model.files("return [await agent('a'), await agent('b').catch(() => 0)]"))

    first = api.finished(api.start())

    assert (first["error"]["code"], "401" in first["error"]["reason"]) == ("no-model", True)
    assert (resume(api, first["id"])["output"], model.tasks) == (["<a>", "<b>"], ["a", "b", "b"])


@on_sqlite
def test_results_outlast_a_resumption_that_fails_before_it_reaches_them(served, echo):
    body = "const a = await agent('a'); %s; return [a, await agent('b')]"
    broken = resume(served, run(served, body % "")["id"], body % "oops()")

    mended = resume(served, broken["id"], body % "")

    assert (broken["status"], mended["output"]) == ("failed", ["<a>", "<b>"])
    assert echo.tasks == ["a", "b"]


@on_sqlite
def test_resuming_a_run_that_is_going_stops_it_and_repeats_only_what_had_no_result(served, echo):
    id = launch(served, "return pipeline(['a', 'hold'], x => agent(x))")
    until_states(served, id, "done", "running")

    again = resume(served, id, "return pipeline(['a', 'b'], x => agent(x))")

    assert (again["output"], echo.tasks.count("a")) == (["<a>", "<b>"], 1)
    assert served.finished(id)["error"]["code"] == "stopped"


@on_sqlite
def test_a_published_script_resumes_as_it_was_unless_it_is_named(api, echo):
    api.publish(echo.files("return [await agent('a'), 1]"))
    id = api.finished(api.start())["id"]
    api.publish(echo.files("return [await agent('a'), 2]"))

    old, new = resume(api, id), resume(api, id, name="flow")

    assert (old["output"], new["output"], echo.tasks) == (["<a>", 1], ["<a>", 2], ["a"])
    assert old["workflow"] == new["workflow"] == "flow"


@on_sqlite
def test_no_second_attempt_restart_or_resumption_repeats_a_write(api, models, outside):
    pay = call("rest__request", method="POST", url="/refunds", body={"cents": 5})
    model = Echo(models)
    hold = model.script.replies[0]
    model.script.replies[:0] = [pay, REFUSED, pay, hold, pay, hold, pay, "Paid."]
    files = model.files(
        "return agent('hold', { agentType: 'payer' })", connections=billing(outside)
    )
    api.publish(files | agent("payer", tools=[BILLING]))
    id = api.start()

    model.until_asked(*["hold"] * 4)
    control(api, id, "restart-agent", agent="a1")
    model.until_asked(*["hold"] * 6)
    control(api, id, "stop")

    assert (api.finished(id)["output"], resume(api, id)["output"]) == (None, "Paid.")
    assert len(outside.requests) == 1
    model.free("hold")


@on_sqlite
def test_each_turn_of_a_keyed_session_is_a_run_of_its_own(api, echo):
    api.publish(echo.files("return agent(args)"))
    id = api.finished(api.start(key="k", message="a"))["id"]
    api.say(id, message="b")

    assert (api.finished(id)["output"], states(api, id)) == ("<b>", ["done"])
    assert (resume(api, id)["output"], echo.tasks) == ("<b>", ["a", "b"])


@on_sqlite
def test_a_resumption_that_is_refused_leaves_the_run_alone(served, echo):
    id = launch(served, "return agent('hold')")
    echo.until_asked("hold")

    refused = served.post(f"/sessions/{id}/resume", source=META + "let let")
    echo.free("hold")

    assert (refused.status_code, served.finished(id)["output"]) == (422, "<hold>")
    assert served.post(f"/sessions/{id}~1/resume").status_code == 409
    assert served.post("/sessions/ses_nothing/resume").status_code == 404
