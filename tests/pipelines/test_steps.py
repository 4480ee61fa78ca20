"""The modes and error modes of `workflow.json`, on a running server."""

import threading

from tests.pipelines.support import REFUSED, Cast, agent, endings, pipeline
from tests.support.files import allow, deployment, flow, source, store
from tests.support.marks import on_sqlite
from tests.support.models import Reply
from tests.support.waiting import until


def test_a_webhook_runs_steps_in_order_and_its_completion_carries_the_output(api, models):
    cast = Cast(models, sorter=["billing {{order}}"], writer=["Sorry."])
    steps = (
        {"name": "sort", "agent": "sorter", "output_var": "kind"},
        {"agent": {"ByName": "writer"}, "prompt": "{{kind}}|{{input}}|{{order}}|{{other}}"},
    )
    route = {"message": "body.text", "inputs": {"order": "body.order"}}
    watch = {"workflow": "next", "inputs": {"got": "output"}}
    api.publish(
        cast.files(*steps)
        | deployment(route)
        | flow({"only": {"run": ""}}, "next")
        | source(watch, name="done", type="completion", workflow="flow")
    )

    session = api.finished(api.fire("in", {"text": "Charged twice", "order": 7}))

    assert (session["status"], session["output"], session["reply"]) == (
        "completed",
        *["Sorry."] * 2,
    )
    assert cast.prompts("sorter") == ["Charged twice"]
    assert cast.prompts("writer") == ["billing {{order}}|billing {{order}}|7|{{other}}"]
    assert session["variables"]["kind"] == "billing {{order}}"
    assert session["usage"]["input_tokens"] == 200
    assert [each["id"] for each in api.list("/sessions", workflow="flow")] == [session["id"]]
    [after] = until(lambda: api.list("/sessions", workflow="next", status="completed"))
    assert after["variables"]["got"] == "Sorry."


@on_sqlite
def test_a_group_runs_at_once_and_is_collected_in_the_files_order(api, models):
    gate, names = threading.Event(), "abcdef"
    replies = {name: [Reply(name.upper(), gate=gate)] for name in names} | {"c": [REFUSED]}
    cast = Cast(models, first=["one"], **replies)
    member = {"mode": "fan_out", "error_mode": "skip", "prompt": "{{input}} {{x}}"}
    group = [member | {"agent": name, "output_var": "x"} for name in names]
    api.publish(cast.files({"agent": "first"}, *group, {"mode": "Collect", "output_var": "all"}))

    id = api.start(message="go")
    until(lambda: all(cast.asked(name) for name in names))
    gate.set()

    session = api.finished(id)
    assert session["output"] == session["variables"]["all"] == "\n\n---\n\n".join("ABDEF")
    assert {cast.prompts(name)[0] for name in names} == {"one {{x}}"}
    assert session["variables"]["x"] == "F"


@on_sqlite
def test_conditions_and_loops_ignore_case(api, models):
    cast = Cast(models, a=["v1", "v2 DONE", "w1", "w2", "x1", REFUSED, "end"])
    api.publish(
        cast.files(
            {"name": "no", "agent": "a", "mode": {"Conditional": {"condition": "refund"}}},
            {"name": "l", "agent": "a", "mode": {"loop": {"until": "done"}}, "output_var": "v"},
            {"name": "m", "agent": "a", "mode": "LOOP", "until": "never", "max_iterations": 2},
            {"name": "n", "agent": "a", "mode": "Loop", "until": "never", "error_mode": "Skip"},
            {"name": "yes", "agent": "a", "mode": "conditional", "condition": "X1"},
        )
    )

    session = api.run(message="Start")

    assert cast.prompts("a") == ["Start", "v1", "v2 DONE", "w1", "w2", "x1", "x1"]
    assert (session["output"], session["variables"]["v"]) == ("end", "v2 DONE")
    assert endings(api, session) == [
        ("no", "skipped"),
        *((f"{name} (iter {n})", "completed") for name in "lm" for n in (1, 2)),
        *(("n (iter 1)", "completed"), ("n (iter 2)", "skipped"), ("yes", "completed")),
    ]


@on_sqlite
def test_a_step_is_retried_with_its_prompt_and_then_fails_the_run(api, models):
    cast = Cast(models, a=[REFUSED, "ok"], b=[REFUSED] * 3, c=[])
    retry = {"error_mode": {"Retry": {"max_retries": 2}}}
    api.publish(
        cast.files({"agent": "a"} | retry, {"name": "b", "agent": "b"} | retry, {"agent": "c"})
    )

    session = api.run(message="go")

    assert (cast.prompts("a"), cast.prompts("b"), cast.asked("c")) == (["go"] * 2, ["ok"] * 3, [])
    assert (session["status"], session["state"], session["output"]) == ("failed", "b", None)
    assert session["error"]["code"] == "step-failed"
    assert session["error"]["reason"].startswith("step 2 (b) failed after 3 attempts: ")


@on_sqlite
def test_a_step_that_overstays_fails_as_a_timeout(api, models):
    gate = threading.Event()
    cast = Cast(models, a=[Reply("Late.", gate=gate)])
    api.publish(cast.files({"agent": "a", "timeout_secs": 1, "timeout_seconds": 600}))

    session = api.run(message="go")
    gate.set()

    assert session["error"] == {
        "code": "timeout",
        "reason": "step 1 (step) failed: it took more than 1 s",
    }


@on_sqlite
def test_a_machine_calls_a_pipeline_and_each_turn_is_a_new_run(api, models):
    cast = Cast(models, a=["first", "second", "third"])
    run = "const got = await tools.archmax_workflow_flow({ input: 'Sum up' });" + store("{ got }")
    parent = flow({"call": {"run": run, **allow("archmax_workflow_flow")}}, "parent")
    api.publish(cast.files({"agent": "a", "prompt": "{{input}} {{v}}", "output_var": "v"}) | parent)

    assert api.run("parent")["variables"]["got"] == "first"
    again = api.say(api.run(message="One")["id"], message="Two")

    assert cast.prompts("a") == ["Sum up {{v}}", "One {{v}}", "Two {{v}}"]
    assert (again["turn"], again["output"]) == (2, "third")
    assert api.get(f"/sessions/{again['id']}", turn=1)["output"] == "second"


@on_sqlite
def test_a_spend_cap_covers_all_steps_and_a_stop_is_not_skipped(api, models):
    cast = Cast(models, a=["unasked"])
    step = {"agent": "a", "error_mode": "Skip"}
    api.publish(cast.files(step, step, spend={"flow": {"session": 0.0001}}))

    session = api.run(message="go")
    assert api.decision(session["id"])["kind"] == "spend"
    api.decide(session["id"], "stop")

    assert (api.finished(session["id"])["error"]["code"], cast.asked("a")) == ("spend-cap", [])


@on_sqlite
def test_an_agent_is_found_by_its_id_and_told_its_competency_and_skills(api, models):
    cast = Cast(models, a=["ok"])
    model = cast.scripts["a"].model
    files = cast.files({"agent": "a"}) | {
        "AGENTS.md": "House style.",
        "competencies/claims/COMPETENCY.md": "---\nid: claims\nskills: [sums]\n---\nKnow claims.",
        "skills/sums/SKILL.md": "---\nname: sums\ndescription: Sums.\n---\nAdd with care.",
    }
    files |= agent("a", "Be brief.", competency="claims", model=f"openai/{model['name']}")
    api.publish(files)
    [listed] = api.list("/agents")
    api.publish(files | pipeline({"agent": {"ById": listed["id"].upper()}}))

    assert api.run(api.get("/workflows/flow")["id"], message="go")["output"] == "ok"
    [asked] = cast.asked("a")
    assert asked.system.startswith(
        "House style.\n\nBe brief.\n\nKnow claims.\n\n# Skill: sums\n\nAdd with care."
    )
    assert not [tool for tool in asked.tools if tool.startswith("archmax")]


@on_sqlite
def test_an_empty_input_reaches_its_agent_as_empty(api, models):
    cast = Cast(models, a=["Done."])
    api.publish(cast.files({"agent": "a"}))

    api.run()

    assert cast.prompts("a") == ["(empty)"]
