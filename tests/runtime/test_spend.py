"""Spend caps. The scripted model counts 10 output tokens a call, which here cost a cent."""

import threading

import pytest

from tests.support.cluster import Cluster
from tests.support.files import allow, config, flow
from tests.support.marks import on_both_databases, on_openai, on_sqlite
from tests.support.models import Reply, call, go, together
from tests.support.waiting import until

PRICED = {"price": {"input": 0, "output": 1000}, "max_output_tokens": 10}
ONLY = {"work": {}}


def capped(**caps):
    return {"model": PRICED, "hookline": {"spend": {"flow": caps}}}


@on_both_databases
@on_openai
def test_a_session_parks_at_its_cap_and_continue_grants_as_much_again(api, agent):
    script = agent(ONLY, *[call("ls")] * 9, **capped(session=0.03))

    session = api.run()
    decision = api.decision(session["id"])
    assert (session["status"], session["usage"]["cost"]) == ("awaiting_decision", 0.03)
    assert (decision["kind"], [c["id"] for c in decision["choices"]]) == (
        "spend",
        ["continue", "stop"],
    )
    assert "$0.03" in decision["brief"] and "$0.06" in decision["choices"][0]["description"]
    assert "waiting" in api.say(session["id"], message="Well?")["reply"]

    assert api.decide(session["id"], "continue")["usage"]["cost"] == 0.06
    session = api.decide(session["id"], "stop")
    assert (session["status"], session["error"]["code"], len(script.asked)) == (
        "failed",
        "spend-cap",
        6,
    )


@on_sqlite
@on_openai
def test_a_cap_covers_children_rubrics_and_graders(api, agent):
    grader = {"type": "grader", "instructions": "Judge.", "to": ["end"]}
    files = flow({"g": grader, "end": {"run": ""}}, "child")
    states = {
        "work": {"before": {"rubric": {"instructions": "Fine."}}, **allow("archmax_workflow_child")}
    }
    replies = (
        '{"verdict": "ok"}',
        call("archmax_workflow_child"),
        call("ls"),
        call("ls"),
        go("end"),
        "Done.",
    )
    script = agent(states, *replies, files=files, **capped(session=0.04))

    session = api.run()
    assert (session["status"], len(script.asked)) == ("awaiting_decision", 4)
    session = api.decide(session["id"], "continue")

    assert (session["status"], session["usage"]["cost"], len(script.asked)) == (
        "completed",
        0.06,
        6,
    )
    assert api.get(f"/sessions/{session['id']}~1")["usage"]["cost"] == 0.03


@on_sqlite
def test_an_answer_is_limited_to_what_the_cap_has_left(api, agent):
    model = {"price": PRICED["price"]}
    script = agent(ONLY, "Done.", model=model, hookline={"spend": {"flow": {"session": 0.5}}})

    assert api.run()["status"] == "completed"
    body = script.asked[0].body
    assert body.get("max_tokens", body.get("max_completion_tokens")) == 500


@on_sqlite
@on_openai
def test_input_is_reserved_too(api, agent):
    model = PRICED | {"price": {"input": 10, "output": 0}}
    script = agent(ONLY, "Done.", model=model, hookline={"spend": {"flow": {"session": 0.5}}})

    assert api.run(message="Short")["status"] == "completed"
    assert (api.run(message="x" * 50_000)["status"], len(script.asked)) == ("awaiting_decision", 1)


@on_both_databases
@on_openai
def test_a_call_that_only_reservations_block_waits_for_them(api, agent):
    gate = threading.Event()
    model = PRICED | {"max_output_tokens": 50}
    script = agent(
        ONLY, Reply("A.", gate=gate), "B.", model=model, hookline={"spend": {"flow": {"day": 0.07}}}
    )
    first = api.start()
    until(lambda: script.asked)
    second = api.start()

    assert (api.get(f"/sessions/{second}", wait=0.5)["status"], len(script.asked)) == ("running", 1)
    gate.set()

    assert [api.rested(id)["status"] for id in (first, second)] == ["completed"] * 2


@on_sqlite
@on_openai
@pytest.mark.parametrize(("fault", "asked"), [(Reply(status=429), 3), (Reply(raw=b"{"), 2)])
def test_an_attempt_of_unknown_cost_counts_in_full_and_a_refused_one_not_at_all(
    api, agent, fault, asked
):
    script = agent(ONLY, fault, *[call("ls")] * 3, **capped(session=0.02))

    assert (api.run()["status"], len(script.asked)) == ("awaiting_decision", asked)


@on_both_databases
@on_openai
def test_a_cancelled_call_counts_as_spent(api, agent):
    script = agent(ONLY, Reply(gate=threading.Event()), "Done.", **capped(day=0.02))
    id = api.start()
    until(lambda: script.asked)

    api.post(f"/sessions/{id}/cancel")

    assert [api.run()["status"] for _ in range(2)] == ["completed", "awaiting_decision"]


@on_sqlite
@on_openai
def test_parallel_children_cannot_overshoot_together(api, agent):
    four = together(*[call("archmax_workflow_child")] * 4)
    files = flow(ONLY, "child")
    script = agent(
        {"a": allow("archmax_workflow_child")},
        four,
        *["Done."] * 5,
        files=files,
        **capped(session=0.03),
    )

    id = api.run()["id"]

    assert (len(script.asked), len(api.list("/decisions", session=id, status="open"))) == (3, 2)
    assert api.get(f"/sessions/{id}")["usage"]["cost"] == 0.03


def test_sessions_on_several_runtimes_share_one_days_cap(tmp_path, postgres, models):
    script = models.script("openai", ["Done."] * 40)
    settings = config(models={"default": script.model | PRICED}, spend={"flow": {"day": 0.1}})
    with Cluster(tmp_path, {"HOOKLINE_DATABASE_URL": postgres.new_database()}) as cluster:
        cluster.publish(flow(ONLY) | settings)
        api, _, _ = cluster.gateway(), cluster.runtime(), cluster.runtime()

        ids = [api.start() for _ in range(30)]
        parked = [id for id in ids if api.rested(id)["status"] == "awaiting_decision"]
        assert (len(script.asked), len(parked)) == (10, 20)

        # All were asked about the same cap, so their answers raise it once.
        for decision in api.list("/decisions", status="open"):
            api.post(f"/decisions/{decision['id']}", choice="continue")
        completed = [id for id in ids if api.rested(id)["status"] == "completed"]
        assert (len(script.asked), len(completed)) == (20, 20)


@on_sqlite
@pytest.mark.parametrize(("name", "status"), [("homemade", 422), ("gpt-4o", 201)])
def test_a_cap_on_a_model_with_no_known_price_is_not_published(api, name, status):
    files = flow({"a": {"run": "", **allow("archmax_workflow_child")}}) | flow(ONLY, "child")
    model = {"provider": "openai", "name": name, "base_url": "http://127.0.0.1:1/v1"}

    answer = api.try_publish(files | config(models={"default": model}, spend={"flow": {"day": 1}}))

    assert (answer.status_code, "models.default.price" in answer.text) == (status, status == 422)


@on_sqlite
@on_openai
def test_the_wait_for_others_reservations_is_not_the_models_time(api, agent):
    gate = threading.Event()
    hurried = {"triggers": {"quick": None}, "budget": {"timeoutMs": 1000}}
    model, caps = PRICED | {"max_output_tokens": 50}, {"spend": {"flow": {"day": 0.07}}}
    script = agent(ONLY | {"b": hurried}, Reply("A.", gate=gate), "B.", model=model, hookline=caps)
    api.start()
    until(lambda: script.asked)
    second = api.start(trigger="quick")

    assert api.get(f"/sessions/{second}", wait=1.5)["status"] == "running"
    gate.set()
    assert api.rested(second)["reply"] == "B."
