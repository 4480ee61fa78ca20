"""What holds for every session holds for a script and its agents."""

from tests.pipelines.support import Cast, agent
from tests.scripts.support import META, Echo, launch, run, states, until_states
from tests.support.files import BILLING, allow, billing, flow, source, store
from tests.support.marks import on_sqlite
from tests.support.models import call
from tests.support.waiting import until

pytestmark = on_sqlite


def pay(order):
    return call("rest__request", method="POST", url=f"/orders/{order}")


def test_the_default_agent_has_no_tool_that_reaches_out_and_no_memory(served, echo):
    run(served, "return agent('a')")
    assert sorted(echo.script.asked[0].tools) == ["grep", "read_file"]


def test_an_agents_calls_are_guarded_by_args_and_wait_for_approval(api, models, outside):
    model = Echo(models)
    model.script.replies[:0] = [pay(8), pay(7)]
    grant = BILLING | {"args": {"url": "/orders/${{order}}"}}
    keys = {
        "connections": billing(outside),
        "tool_approvals": [{"tool": "rest__request", "workflows": "flow"}],
        "scripts": {"flow": {"agent": "payer"}},
    }
    api.publish(model.files("return agent('pay')", **keys) | agent("payer", tools=[grant]))

    session = api.run(variables={"order": 7, "story": "long"})
    assert (session["status"], states(api, session["id"])) == ("awaiting_decision", ["waiting"])
    assert "story" not in api.get(f"/sessions/{session['id']}~1")["variables"]
    assert "waiting for a person" in api.say(session["id"], message="Well?")["reply"]
    api.decide(session["id"], "allow")

    assert api.finished(session["id"])["output"] == "<pay>"
    assert [each.path for each in outside.requests] == ["/orders/7"]


def test_an_agent_reads_the_mounts_that_it_is_granted(api, models):
    model = Echo(models)
    reads = [call("read_file", file_path=f"{name}/a.md") for name in ("open", "closed")]
    model.script.replies[:0] = reads
    mounts = {name: {"path": name} for name in ("open", "closed")}
    files = model.files("return agent('read')", mounts=mounts) | agent("default", mounts=["open"])
    api.publish(files | {"open/a.md": "The text.", "closed/a.md": "The secret."})

    api.finished(api.start())

    first, second = model.script.asked[-1].results_of("read_file")
    assert "The text." in first and "lacks the mount closed" in second


def test_a_spend_cap_holds_across_the_fan_out(api, echo):
    body = "return pipeline([...Array(30).keys()], n => agent(`${n}`))"
    api.publish(
        echo.files(body, spend={"flow": {"session": 0.004}}, scripts={"flow": {"concurrency": 3}})
    )

    session = api.run()
    assert (session["status"], api.decision(session["id"])["kind"]) == (
        "awaiting_decision",
        "spend",
    )
    assert 0 < len(echo.tasks) * 110e-6 <= 0.004

    while api.rested(session["id"])["status"] == "awaiting_decision":
        api.decide(session["id"], "continue")
    assert None not in api.finished(session["id"])["output"]
    assert len(echo.tasks) == 30


def test_a_suspended_script_takes_no_start_and_starts_no_agent(api, echo):
    api.publish(echo.files("return [await agent('hold'), await agent('b')]"))
    id = api.start()
    echo.until_asked("hold")

    api.request("PUT", "/workflows/flow/admission", json={"state": "suspended"})
    echo.free("hold")
    api.finished(f"{id}~1")
    until(lambda: api.get(f"/sessions/{id}")["status"] == "queued")
    assert api.post("/scripts/sessions", name="flow").status_code == 409
    assert echo.tasks == ["hold"]
    api.request("PUT", "/workflows/flow/admission", json={"state": "active"})

    assert api.finished(id)["output"] == ["<hold>", "<b>"]


def test_a_machine_calls_a_script_and_a_completion_carries_its_output(api, echo):
    body = "return { said: await agent(args.topic) }"
    calls = "const text = await tools.archmax_workflow_flow({ args: { topic: 'x' } });"
    caller = flow(
        {"s": {"run": calls + store("{ text }"), **allow("archmax_workflow_flow")}}, "top"
    )
    route = {"workflow": "next", "inputs": {"said": "output.said"}}
    after = {"workflows/next/workflow.mjs": META + "return args"}
    api.publish(
        echo.files(body) | caller | after | source(route, type="completion", workflow="flow")
    )

    session = api.finished(api.start("top"))

    assert (session["variables"]["text"], session["usage"]["output_tokens"]) == (
        '{"said":"<x>"}',
        10,
    )
    [second] = until(lambda: api.list("/sessions", workflow="next"))
    assert api.finished(second["id"])["output"] == {"said": "<x>"}
    progress = api.get(f"/sessions/{session['id']}/progress")
    assert [(a["label"], a["phase"], a["state"]) for a in progress["agents"]] == [
        ("flow", "s", "done")
    ]


def test_a_firing_reaches_the_sub_workflow_of_an_agent_that_waits_for_it(api, models):
    model = Echo(models)
    model.script.replies[:0] = [call("archmax_workflow_sub")]
    wait = "if (trigger != 'paid') await tools.archmax_wait({ reason: 'Payment.', for: ['paid'] });"
    files = model.files("return agent('a')") | flow({"s": {"run": wait}}, "sub")
    api.publish(files | agent("default", tools=["archmax_workflow_sub"]))

    session = api.run()
    assert session["status"] == "awaiting_input"
    api.say(session["id"], trigger="paid")

    assert api.finished(session["id"])["output"] == "<a>"


def test_a_pipelines_progress_has_its_steps_and_their_agents(api, models):
    cast = Cast(models, a=["1"], b=["2"])
    fan = [{"name": name, "agent": name, "mode": "FanOut"} for name in "ab"]
    api.publish(cast.files(*fan, {"name": "join", "mode": "Collect"}))

    progress = api.get(f"/sessions/{api.run(message='go')['id']}/progress")

    assert [phase["title"] for phase in progress["phases"]] == ["a", "b", "join"]
    assert [(a["phase"], a["state"]) for a in progress["agents"]] == [("a", "done"), ("b", "done")]


def test_only_an_author_runs_what_is_not_published(served, echo):
    operator, caller = served.as_role("operator"), served.as_role("caller", "bo@example.com")
    inline = launch(served.as_role("author"), "return agent('hold')")
    until_states(served, inline, "running")
    own = caller.finished(caller.post("/scripts/sessions", name="flow", args=[1]).json()["id"])[
        "id"
    ]

    for body in ({"source": META}, {"name": "review"}, {"name": "flow", "harness": "model"}):
        assert operator.post("/scripts/sessions", **body).status_code == 403
    assert operator.post(f"/sessions/{inline}/resume", args=1).status_code == 403
    assert caller.post(f"/sessions/{own}/resume", source=META).status_code == 403
    assert caller.post(f"/sessions/{own}/resume").status_code == 201
    assert caller.post(f"/sessions/{inline}/control", command="stop").status_code == 404
    assert caller.request("GET", f"/sessions/{inline}/progress").status_code == 404
    assert states(served, inline) == ["running"]
    [entry] = served.list("/audit", action="launched")
    assert (entry["subject"], entry["actor"]) == (inline, "ann@example.com")
