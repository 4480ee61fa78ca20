import threading

from tests.support.files import ENDINGS, config, deployment, flow, review
from tests.support.marks import on_sqlite
from tests.support.models import Reply, call, go, together
from tests.support.waiting import until

TWO = {
    "plan": {"instructions": "Make a plan.", "to": ["act"]},
    "act": {"instructions": "Carry it out."},
}
MENDED = {"mend": {"run": ""}}


def put(lock=False, **variables):
    return call("archmax_set_variables", variables=variables, lock=lock)


def test_an_agent_works_through_its_states_and_the_reply_is_all_that_it_said(api, agent):
    first = Reply("Looking.", call("archmax_get_variables", name="order", path="items.-1").calls)
    price = {"price": {"input": 2, "output": 10}}
    script = agent(
        TWO, first, together(put(step=1), go("act", message="On it.")), "Done.", model=price
    )

    session = api.run(variables={"order": {"items": ["tea", "jam"]}}, message="Please.")

    assert (session["status"], session["state"], session["reply"]) == (
        "completed",
        "act",
        "Looking.\n\nOn it.\n\nDone.",
    )
    assert session["usage"] == {"input_tokens": 300, "output_tokens": 30, "cost": 0.0009}
    assert script.asked[0].users == ["Please."]
    assert list(script.asked[2].results.values()) == [
        '{"value":"jam"}',
        "Set step.",
        "Advanced to the state act.",
    ]


@on_sqlite
def test_the_prompt_has_the_current_state_and_names_but_no_values_or_other_states(api, agent):
    files = {
        "AGENTS.md": "Be brief.",
        "workflows/flow/WORKFLOW.md": "Some prose.<!-- A private remark. -->",
    }
    script = agent(TWO, go("act"), "Done.", files=files, instructions="Serve the shop.")

    api.run(variables={"card": "4242-4242"})

    first, second = script.asked
    for text in (
        "Be brief.",
        "Serve the shop.",
        "Some prose.",
        "Make a plan.",
        "act (terminal): Go to act.",
        "card",
    ):
        assert text in first.system
    for text in ("A private remark", "Carry it out.", "4242-4242"):
        assert text not in str(first.body)
    assert first.system.index("Some prose.") < first.system.index("Make a plan.")
    assert "Carry it out." in second.system and "Make a plan." not in second.system
    assert set(first.tools) - set(second.tools) == {"archmax_advance"}


@on_sqlite
def test_a_model_is_offered_and_allowed_only_what_its_state_grants(api, agent):
    tools = {"allow": [{"tool": "write_file", "paths": "out/*"}], "forbid": ["archmax_wait"]}
    tries = [call("write_file", file_path=path, content="") for path in ("out/a", "in/a")]
    others = [call("ls"), call("archmax_wait", reason="x"), call("archmax_note"), call("rm -rf /")]
    script = agent(
        {"only": {"tools": tools}},
        together(*tries, *others),
        "Done.",
        tools={"allow_always": ["read_file"]},
    )

    session = api.run()

    assert {name for name in script.asked[0].tools if "archmax" not in name} == {
        "read_file",
        "write_file",
    }
    assert "archmax_wait" not in script.asked[0].tools
    assert [event["status"] for event in api.events(session["id"], "tool_result")] == [
        "completed"
    ] + ["rejected"] * 5
    assert session["status"] == "completed"


def test_references_in_arguments_are_resolved_once_and_kept_in_the_transcript(api, agent):
    write = call("write_file", file_path="a", content="${{user.name}} $${{user}}")
    script = agent(
        {"only": {}}, together(write, call("read_file", file_path="a"), put(x="${{nope}}")), "Done."
    )

    api.run(variables={"user": {"name": "${{session}}"}})

    asked = script.asked[1]
    assert asked.results_of("read_file") == ["     1\t${{session}} ${{user}}"]
    assert "nope is not set" in asked.results_of("archmax_set_variables")[0]
    assert write.calls[0] in asked.calls.values()


@on_sqlite
def test_a_guard_that_cannot_be_resolved_fails_the_state_once_the_model_stops(api, agent):
    state = {
        "tools": {"allow": [{"tool": "write_file", "paths": "${{folder}}/*"}]},
        "on_error": "mend",
    }
    script = agent(
        {"work": state} | MENDED, call("write_file", file_path="a/b", content=""), "I could not."
    )

    session = api.run()

    assert (session["state"], len(script.asked)) == ("mend", 2)
    assert "folder is not set" in api.events(session["id"], "moved")[0]["reason"]


@on_sqlite
def test_one_advance_lands_in_a_message_and_a_refused_one_uses_up_nothing(api, agent):
    states = {"plan": {"to": ["a", "b"]}, "a": {"run": ""}, "b": {"run": ""}}
    agent(states, together(go("c"), go("a"), go("b"), call("archmax_raise", code="x", reason="y")))

    session = api.run()

    assert session["state"] == "a"
    assert [event["status"] for event in api.events(session["id"], "tool_result")] == [
        "failed",
        "completed",
        "failed",
        "failed",
    ]


def test_a_raise_fails_the_turn_at_once(api, agent):
    agent(
        {"work": {"on_error": "mend"}} | MENDED,
        call("archmax_raise", code=" no-order ", reason="None."),
    )

    session = api.run()

    assert (session["status"], session["error"]) == (
        "failed",
        {"code": "no-order", "reason": "None."},
    )


def test_a_follow_up_continues_where_the_last_turn_ended(api, agent):
    script = agent(TWO, "Which size?", go("act"), "Ordered.")
    first = api.run(message="A shirt.")

    second = api.say(first["id"], message="Large.")

    assert [(s["status"], s["state"], s["turn"], s["reply"]) for s in (first, second)] == [
        ("completed", "plan", 1, "Which size?"),
        ("completed", "act", 2, "Ordered."),
    ]
    assert script.asked[1].users == ["A shirt.", "Large."]


def test_a_reset_returns_to_the_entry_and_frees_only_the_agents_locks(api, agent):
    replies = [
        together(put(lock=True, mine=1), go("act")),
        "Done.",
        call("archmax_reset", reason="New."),
    ]
    script = agent(TWO, *replies, together(put(mine=2), put(seed=2)), "Ready.")
    id = api.run(variables={"seed": 1})["id"]

    session = api.say(id, message="Another.")

    assert "call archmax_reset first" in script.asked[2].system
    assert (session["state"], session["variables"]["mine"], session["variables"]["seed"]) == (
        "plan",
        2,
        1,
    )


@on_sqlite
def test_a_model_cannot_name_an_approver(api, agent):
    states = {
        "plan": {"to": ["ask"], "locks": ["who"]},
        "ask": review(approvers=["${{who}}"]),
        **ENDINGS,
    }
    agent(states, together(put(lock=True, who="friend@example.com"), go("ask")))

    assert "who cannot name an approver" in api.run()["error"]["reason"]


def test_a_wait_parks_and_a_firing_goes_on_with_the_same_turn(api, agent):
    route = {"key": "body.order", "trigger": "paid", "start": False, "inputs": {"sum": "body.sum"}}
    script = agent(
        {"only": {}}, call("archmax_wait", reason="For payment."), "Paid.", files=deployment(route)
    )
    parked = api.run(key="7")

    api.fire("in", {"order": 7, "sum": 5})

    session = api.rested(parked["id"])
    assert (parked["status"], session["status"], session["turn"]) == (
        "awaiting_input",
        "completed",
        1,
    )
    assert (
        script.asked[1].results_of("archmax_note")[-1]
        == "The wait has ended, by the trigger 'paid'. It set the variables: sum."
    )


def test_a_person_who_wrote_is_told_of_a_wait_unless_the_agent_has_spoken(api, agent):
    wait = call("archmax_wait", reason="For the bank.")
    script = agent(
        {"only": {}},
        wait,
        Reply("We await the bank.", wait.calls),
        Reply("Still waiting.", wait.calls),
    )
    first = api.run(message="Refund me.")

    second = api.say(first["id"], message="Any news?")

    assert (first["status"], first["reply"], script.asked[1].tools) == (
        "awaiting_input",
        "We await the bank.",
        [],
    )
    assert (second["status"], len(script.asked)) == ("awaiting_input", 3)


def test_handoff_and_replies_leave_the_decision_open_and_the_brief_unseen(api, agent):
    states = {
        "plan": {"to": ["ask"]},
        "ask": review(instructions="Is it fraud?"),
        "paid": {},
        "declined": {},
    }
    forged = Reply("Approving it.", go("paid").calls)
    script = agent(states, go("ask"), "Sent for review.", forged, "Paid out.")
    id = api.run(message="Refund me.")["id"]

    replied = api.say(id, message="I approve.")
    decided = api.decide(id, "paid", comment="Half only.")

    assert (replied["status"], replied["reply"]) == (
        "awaiting_decision",
        "Sent for review.\n\nApproving it.",
    )
    assert all(
        not asked.tools and "Is it fraud?" not in str(asked.body) for asked in script.asked[1:3]
    )
    assert decided["status"] == "completed"
    assert "Their comment: Half only." in script.asked[3].results_of("archmax_note")[-1]


def test_attached_evidence_follows_the_declared_and_must_exist(api, agent):
    states = {"plan": {"to": ["ask"]}, "ask": review(evidence=["a"]), **ENDINGS}
    writes = [call("write_file", file_path=name, content=name) for name in "ab"]
    agent(states, together(*writes, go("ask", evidence=["c"]), go("ask", evidence=["b", "/a"])))

    assert api.decision(api.start())["evidence"] == ["a", "b"]


def test_max_turns_fails_the_state_and_the_handler_is_told_why(api, agent):
    states = {"work": {"budget": {"maxTurns": 2}, "on_error": "mend"}, "mend": {}}
    script = agent(states, call("ls"), call("ls"), "Sorry.")

    assert api.run()["state"] == "mend"
    assert "its 2 model calls (budget.maxTurns)" in script.asked[2].results_of("archmax_note")[-1]


def test_max_parks_counts_a_states_waits_across_firings(api, agent):
    wait = call("archmax_wait", reason="More.")
    agent({"work": {"budget": {"maxParks": 1}}}, wait, wait, "I cannot wait again.")
    id = api.run()["id"]

    session = api.say(id, trigger="tick")

    assert (session["status"], "budget.maxParks" in session["error"]["reason"]) == (
        "rejected",
        True,
    )


def test_contract_two_limits_model_calls_over_all_states_and_routes_once(api, agent):
    script = agent({"work": {"on_error": "work"}}, *[call("ls")] * 9, budget={"maxModelCalls": 2})

    session = api.run()

    assert (session["status"], len(script.asked), len(api.events(session["id"], "moved"))) == (
        "rejected",
        4,
        1,
    )


def test_a_slow_model_fails_the_state_at_its_timeout(api, agent):
    gate = threading.Event()
    agent(
        {"work": {"budget": {"timeoutMs": 200}, "on_error": "mend"}} | MENDED,
        Reply("Late.", gate=gate),
    )

    session = api.run()
    gate.set()

    assert (session["state"], session["reply"]) == ("mend", "")
    assert "more than 200 ms" in api.events(session["id"], "moved")[0]["reason"]


def test_a_cancel_ends_a_model_call_and_the_session_can_be_taken_up_again(api, agent):
    gate = threading.Event()
    script = agent({"only": {}}, Reply(calls=put(late=1).calls, gate=gate), "Back again.")
    id = api.start()
    until(lambda: script.asked)

    cancelled = api.post(f"/sessions/{id}/cancel").json()
    gate.set()
    session = api.say(id, message="Go on.")

    assert (cancelled["status"], session["reply"]) == ("cancelled", "Back again.")
    assert "late" not in session["variables"]


@on_sqlite
def test_a_state_names_its_own_model(api, models, provider):
    usual, special = models.script(provider, [go("act")]), models.script(provider, ["Done."])
    states = TWO | {"act": {"model": "special"}}
    api.publish(flow(states) | config(models={"default": usual.model, "special": special.model}))

    assert (api.run()["reply"], len(usual.asked), len(special.asked)) == ("Done.", 1, 1)
