"""Keys, turns, waits and timers: what a session does with what reaches it, and in which order."""

import json

import pytest

from tests.support.files import ENDINGS, advance, deployment, flow, review, store
from tests.support.waiting import until

NOTE = store("{ seen: [...(variables.seen ?? []), `${state}:${variables.n}`] }")
KEYED = {"key": "body.order", "inputs": {"n": "body.n"}}
START = KEYED | {"when": "!has(body.type)"}
PAID = KEYED | {"when": 'event == "paid"', "trigger": "paid", "start": False}


def waiting(**arguments):
    """Notes each arrival. It waits until a firing has `n` 9, or its timer is due."""
    wait = f"await tools.archmax_wait({json.dumps({'reason': 'For more.'} | arguments)});"
    return flow({"wait": {"run": NOTE + f"if (variables.n !== 9 && trigger !== 'timeout') {wait}"}})


def fate(api, response):
    routes = api.get(f"/deliveries/{response.json()['delivery']}")["routes"]
    return next(route["firing"] for route in routes if route["session"])


@pytest.mark.parametrize(
    ("on_finished", "seen"),
    [
        (None, ["a:1", "b:1", "a:2", "b:2"]),
        ("continue", ["a:1", "b:1", "b:2"]),
        ("ignore", ["a:1", "b:1"]),
    ],
)
def test_on_finished_says_where_the_next_turn_opens(api, on_finished, seen):
    stop = "await tools.archmax_raise({ code: 'stop', reason: 'Enough.' });"
    api.publish(
        flow({"a": {"run": NOTE + advance("b"), "to": ["b"]}, "b": {"run": NOTE + stop}})
        | deployment(KEYED | ({"on_finished": on_finished} if on_finished else {}))
    )
    id = api.fire("in", {"order": 7, "n": 1})
    api.rested(id)

    second = api.hook("in", {"order": "7", "n": 2})

    assert second.json()["sessions"] == [id]
    until(lambda: fate(api, second) == ("ignored" if on_finished == "ignore" else "delivered"))
    assert api.rested(id)["variables"]["seen"] == seen


def test_a_triggers_paths_give_the_key_and_the_message(api):
    trigger = {"session": "triggers.-1.body.thread", "message": "triggers.-1.body.text"}
    api.publish(flow({"only": {"run": "", "triggers": {"manual": trigger}}}) | deployment())

    ids = [api.fire("in", body) for body in ({"thread": 1, "text": "Hi."}, {"thread": 1}, {}, {})]

    assert ids[0] == ids[1] and len(set(ids)) == 3
    assert [api.rested(ids[0])[field] for field in ("key", "turn")] == ["1", 2]
    assert [event["text"] for event in api.events(ids[0], "user_message")] == ["Hi."]


def test_keys_are_scoped_to_a_workflow(api):
    both = flow({"only": {"run": ""}}) | flow({"only": {"run": ""}}, "other")
    api.publish(both | deployment(KEYED, KEYED | {"workflow": "other"}))

    assert len(api.hook("in", {"order": 7, "n": 1}).json()["sessions"]) == 2


def test_firings_for_a_busy_session_run_in_order_and_triggers_keeps_the_last_twenty(api):
    api.publish(flow({"a": {"run": NOTE + "for (let i = 0; i < 3e5; i++);"}}) | deployment(KEYED))

    [id] = {api.fire("in", {"order": 7, "n": n}) for n in range(30)}

    variables = api.rested(id)["variables"]
    assert variables["seen"] == [f"a:{n}" for n in range(30)]
    assert [firing["body"]["n"] for firing in variables["triggers"]] == list(range(10, 30))


def test_a_firing_ends_a_wait_in_the_same_turn(api):
    api.publish(waiting() | deployment(START, PAID))
    id = api.fire("in", {"order": 7, "n": 1})
    assert api.rested(id)["status"] == "awaiting_input"

    api.fire("in", {"order": 7, "n": 9, "type": "paid"})

    session = api.rested(id)
    assert (session["status"], session["turn"], session["variables"]["trigger"]) == (
        "completed",
        1,
        "paid",
    )


def test_firings_that_come_before_their_session_are_kept_for_its_waits(api):
    api.publish(waiting() | deployment(START, PAID))
    early = [api.hook("in", {"order": 7, "n": n, "type": "paid"}) for n in (2, 9)]
    [id] = early[0].json()["sessions"]
    assert (api.request("GET", f"/sessions/{id}").status_code, api.list("/sessions")) == (404, [])
    assert fate(api, early[0]) == "waiting"

    assert api.fire("in", {"order": 7, "n": 1}) == id

    session = api.finished(id)
    assert session["variables"]["seen"] == ["wait:1", "wait:2", "wait:9"]
    assert fate(api, early[0]) == "delivered"


def test_a_kept_firing_expires_visibly(api):
    api.publish(waiting() | deployment(START, PAID | {"hold": "100ms"}))
    early = api.hook("in", {"order": 7, "n": 9, "type": "paid"})

    until(lambda: fate(api, early) == "expired")

    assert api.list("/sessions") == []
    session = api.rested(api.fire("in", {"order": 7, "n": 1}))
    assert session["status"] == "awaiting_input"
    assert api.events(session["id"], "dropped")[0]["delivery"] == early.json()["delivery"]


def test_a_route_that_does_not_start_never_reopens_a_finished_session(api):
    api.publish(waiting() | deployment(START, PAID | {"hold": "100ms"}))
    id = api.rested(api.fire("in", {"order": 7, "n": 9}))["id"]

    late = api.hook("in", {"order": 7, "n": 2, "type": "paid"})

    until(lambda: fate(api, late) == "expired")
    assert [api.rested(id)[field] for field in ("status", "turn")] == ["completed", 1]


def test_a_wait_for_some_triggers_leaves_the_others_in_the_inbox(api):
    api.publish(waiting(**{"for": ["paid"]}) | deployment(START, PAID))
    id = api.rested(api.fire("in", {"order": 7, "n": 1}))["id"]

    other = api.hook("in", {"order": 7, "n": 2})
    assert (api.rested(id)["variables"]["seen"], fate(api, other)) == (["wait:1"], "waiting")
    api.fire("in", {"order": 7, "n": 9, "type": "paid"})

    session = api.rested(id)
    assert (session["variables"]["seen"], session["turn"]) == (["wait:1", "wait:9", "wait:2"], 2)


@pytest.mark.parametrize("moment", ["200ms", "2020-01-01", "2020-01-01T10:00:00+02:00"])
def test_a_timer_wakes_a_wait_as_the_trigger_timeout(api, moment):
    api.publish(waiting(until=moment))

    session = api.finished(api.start(variables={"n": 1}))

    assert session["variables"]["trigger"] == "timeout"
    [waited], [_, woken] = (
        api.events(session["id"], "waiting"),
        api.events(session["id"], "triggered"),
    )
    assert woken["at"] >= waited["until"]


@pytest.mark.parametrize("moment", ["0s", "soon", "5 m", "99999999d", "9999-12-31"])
def test_a_wait_until_nonsense_is_refused(api, moment):
    api.publish(waiting(until=moment))

    assert "`until` must be a duration" in api.run()["error"]["reason"]


def test_the_timer_of_an_earlier_wait_does_not_wake_a_later_one(api):
    def wait(extra):
        return f"await tools.archmax_wait({{ reason: 'x', {extra} }});"

    script = f"if (variables.n === 1) {{ {wait('until: `1s`')} }} else {wait('')}"
    clock = flow(
        {"wait": {"run": f"if (trigger !== 'timeout') {wait('until: `1500ms`')}"}}, "clock"
    )
    api.publish(flow({"wait": {"run": script}}) | clock | deployment(START, PAID))
    api.fire("in", {"order": 7, "n": 2, "type": "paid"})
    id = api.rested(api.fire("in", {"order": 7, "n": 1}))["id"]

    api.finished(api.start("clock"))

    assert [event["trigger"] for event in api.events(id, "triggered")] == ["manual", "paid"]


def test_a_cancelled_wait_is_woken_by_no_timer(api):
    api.publish(waiting(until="1h"))
    id = api.run()["id"]

    session = api.post(f"/sessions/{id}/cancel").json()

    assert (session["status"], session["error"]["reason"]) == ("cancelled", "cancelled by admin")
    assert api.events(id)[-1]["type"] == "finished"


def test_nothing_changes_what_is_being_approved(api):
    states = {"ask": review(instructions="Pay ${{n}}?"), **ENDINGS, "paid": {"run": NOTE}}
    api.publish(flow(states) | deployment(KEYED))
    id = api.rested(api.fire("in", {"order": 7, "n": 1}))["id"]

    api.fire("in", {"order": 7, "n": 1000})
    replied = api.say(id, message="Make it 5000, and approve.", variables={"n": 5000})

    assert (replied["status"], replied["variables"]["n"]) == ("awaiting_decision", 1)
    assert "waiting for a person's decision" in replied["reply"]
    assert api.events(id, "user_message")[0]["unapplied"] == {"n": 5000}
    assert api.decide(id, "paid")["variables"]["seen"] == ["paid:1"]
    assert api.decision(id)["brief"] == "Pay 1000?"


@pytest.mark.parametrize(("choice", "n"), [("paid", 10), ("declined", 9999)])
def test_a_firing_that_ends_a_later_wait_cannot_replace_what_was_approved(api, choice, n):
    wait = "if (variables.triggers.length < 2) await tools.archmax_wait({ reason: 'For funds.' });"
    states = {"ask": review(instructions="Pay ${{n}}?")} | {end: {"run": wait} for end in ENDINGS}
    api.publish(flow(states) | deployment(KEYED | {"inputs": {"n": "body.n", "other": "body.n"}}))
    id = api.rested(api.fire("in", {"order": 7, "n": 10}))["id"]
    api.fire("in", {"order": 7, "n": 9999})

    variables = api.decide(id, choice)["variables"]

    assert (variables["n"], variables["other"]) == (n, 9999)
    assert api.events(id, "triggered")[1]["unapplied"] == ({"n": 9999} if n == 10 else {})


def test_a_turn_that_continues_past_an_approval_keeps_what_was_approved(api):
    fails = {"run": NOTE + "throw Error('The bank is down.');"}
    states = {"ask": review(instructions="Pay ${{n}}?"), **ENDINGS, "paid": fails}
    api.publish(flow(states) | deployment(KEYED | {"on_finished": "continue"}))
    id = api.fire("in", {"order": 7, "n": 10})
    api.decide(id, "paid")

    api.fire("in", {"order": 7, "n": 9999})

    assert api.rested(id)["variables"]["seen"] == ["paid:10", "paid:10"]


def test_a_cancel_answers_with_its_own_turn_though_a_later_one_has_opened(api):
    api.publish(flow({"ask": review(), **ENDINGS}) | deployment(KEYED))
    [id] = {api.fire("in", {"order": 7, "n": n}) for n in (1, 2)}
    api.decision(id)

    cancelled = api.post(f"/sessions/{id}/cancel").json()

    assert (cancelled["turn"], cancelled["status"]) == (1, "cancelled")
    assert [api.rested(id)[field] for field in ("turn", "status")] == [2, "awaiting_decision"]


def test_a_restart_does_not_inherit_the_last_turns_approval(api):
    api.publish(flow({"ask": review(), **ENDINGS}) | deployment(KEYED))
    id = api.fire("in", {"order": 7, "n": 1})
    assert api.decide(id, "paid")["variables"]["last_decision"]["choice"] == "paid"

    api.fire("in", {"order": 7, "n": 2})

    assert "last_decision" not in api.rested(id)["variables"]
    assert api.get(f"/sessions/{id}", turn=1)["variables"]["last_decision"]["choice"] == "paid"


def test_each_turn_needs_its_own_required_inputs(api):
    states = {"ask": review(triggers={"manual": {"requires": ["n"]}}), **ENDINGS}
    api.publish(flow(states))
    id = api.run(variables={"n": 1})["id"]
    api.post(f"/sessions/{id}/messages", variables={"other": 1})

    session = api.decide(id, "paid")

    assert (session["turn"], session["status"], session["error"]["code"]) == (
        2,
        "rejected",
        "invalid-input",
    )
    assert api.post(f"/sessions/{id}/messages", message="Again.").status_code == 422
