"""Workflows that call workflows."""

import json
import threading

import pytest

from tests.support.cluster import metric
from tests.support.files import (
    BILLING,
    ENDINGS,
    advance,
    allow,
    billing,
    config,
    deployment,
    flow,
    review,
    store,
)
from tests.support.http_server import Answer
from tests.support.marks import on_both_databases, on_openai, on_sqlite
from tests.support.models import call, together
from tests.support.waiting import until

CHILD = "archmax_workflow_child"
TRY = "await tools.archmax_workflow_child(variables.given ?? {}).catch((error) => error.message)"


def signature(requires=(), returns=()):
    return {"triggers": {"manual": {"requires": list(requires), "returns": list(returns)}}}


def child(script="", slug="child", root=None, **keys):
    return flow({"work": {"run": script} | keys}, slug, **root or {})


def calling(expression=TRY, tool=CHILD, slug="flow", **root):
    return flow({"call": {"run": store(f"{{ got: {expression} }}"), **allow(tool)}}, slug, **root)


def deciding(**keys):
    states = {"ask": review() | keys, **ENDINGS}
    return flow(
        states | {"paid": {"run": "await tools.archmax_add_message({ text: 'Paid.' })"}}, "child"
    )


def waiting(*triggers, until=None, **keys):
    wait = json.dumps({"reason": "For it.", "for": triggers, "until": until})
    said = "await tools.archmax_add_message({ text: `${trigger} ${variables.n}` });"
    return child(f"if (trigger === 'manual') return tools.archmax_wait({wait}); {said}", **keys)


def statuses(api, parent):
    return [
        each["status"]
        for each in sorted(api.list("/sessions", parent=parent), key=lambda s: s["id"])
    ]


@on_both_databases
def test_a_call_is_typed_both_ways_and_files_cross(api):
    script = """
        const text = await tools.read_file({ file_path: variables.bill });
        await tools.write_file({ file_path: 'out/bill.txt', content: text + variables.cents });
    """ + store(
        "{ stamped: 'out/bill.txt', seen: [variables.bill, await tools.glob({ pattern: '**' })] }"
    )
    requires = [{"name": "cents", "type": "integer"}, {"name": "bill", "type": "file"}]
    returns = [{"name": "stamped", "type": "file"}, "seen", "never"]
    parent = """
        for (const file_path of ['bill.txt', 'private.txt', 'scratchpad/attachments/bill.txt'])
          await tools.write_file({ file_path, content: 'Total: ' });
        const given = { cents: '${{n}}', bill: '/bill.txt' };
        const got = JSON.parse(await tools.archmaxWorkflowChild(given));
    """ + store("{ got, back: await tools.read_file({ file_path: got.returns.stamped }) }")
    api.publish(
        flow({"a": {"run": parent, **allow(CHILD)}}) | child(script, **signature(requires, returns))
    )

    session = api.run(variables={"n": 500})

    returned = session["variables"]["got"]["returns"]
    assert session["variables"]["back"] == "Total: 500"
    assert returned["stamped"] == "scratchpad/attachments/bill-1.txt"
    assert returned["seen"] == [
        "scratchpad/attachments/bill.txt",
        "/out/bill.txt\n/scratchpad/attachments/bill.txt",
    ]
    assert (returned["never"], "never" in returned["note"]) == (None, True)
    [made] = api.list("/sessions", parent=session["id"])
    assert (made["id"], made["version"]) == (f"{session['id']}~1", session["version"])
    assert "n" not in made["variables"]


@on_sqlite
@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "missing-param: give cents"),
        ({"cents": "5"}, "invalid-param: cents must be of type integer"),
        ({"cents": 5, "cent": 1}, "invalid-param: child takes no 'cent'"),
        # A payload's text is no template, even when a script passes it on.
        ({"cents": "${{n}}"}, "invalid-param"),
    ],
)
def test_a_refused_call_starts_nothing(api, given, words):
    api.publish(calling() | child(**signature([{"name": "cents", "type": "integer"}])))

    session = api.run(variables={"given": given, "n": 5})

    assert (words in session["variables"]["got"], statuses(api, session["id"])) == (True, [])


@on_sqlite
@on_openai
def test_cycles_and_depth_are_refused_also_where_no_grant_shows_them(api, agent):
    def hooked(slug, target):
        hook = f"await tools.archmax_workflow_{target}().then(() => {{}}, console.log)"
        states = {"a": {"before": {"script": "hooks/a.js"}}}
        return flow(states, slug) | {f"workflows/{slug}/hooks/a.js": hook}

    files = (
        hooked("a", "b") | hooked("b", "c") | hooked("c", "d") | hooked("d", "e") | hooked("e", "e")
    )
    agent({"unused": {}}, *["Done."] * 5, files=files)

    deep, looped = api.run("a")["id"], api.run("e")["id"]

    assert "depth-exceeded" in api.events(f"{deep}~1~1~1", "console")[0]["text"]
    assert "cycle: e → e" in api.events(looped, "console")[0]["text"]


@on_both_databases
def test_four_children_run_at_once_and_their_parent_holds_no_worker(api, outside):
    outside.default = Answer(gate=(gate := threading.Event()))
    work = "await tools.rest__request({ method: 'GET', url: '/' });"
    work += "await tools.archmax_add_message({ text: `${variables.n}` });"
    fan = "await Promise.all([...'abcdef'].map((n) => tools.archmax_workflow_child({ n })))"
    files = calling(fan) | child(work, **signature(["n"]), **allow(BILLING))
    api.publish(files | config(connections=billing(outside)))

    id = api.start()
    until(lambda: len(outside.requests) == 4)

    assert (statuses(api, id), api.get(f"/sessions/{id}")["status"]) == (["running"] * 4, "running")
    until(lambda: metric(api.server, "hookline_sessions_running") == 4)
    gate.set()
    assert api.rested(id)["variables"]["got"] == [*"abcdef"]
    assert api.get(f"/sessions/{id}~6")["variables"]["n"] == "f"


@on_sqlite
def test_a_child_inherits_denials_as_its_ancestors_resolve_them(api):
    attempts = """
        const tried = (path) => tools.write_file({ path, content: '' }).catch((e) => e.message);
        await tools.archmax_add_message({ text: await tried('kept/a') + await tried('free/a') });
    """
    forbid = {"forbid_always": [{"tool": "write_file", "paths": "${{folder}}/**"}]}
    middle = "const text = await tools.archmax_workflow_child({ folder: 'free' });"
    middle += "await tools.archmax_add_message({ text });"
    files = calling(
        "await tools.archmax_workflow_middle()", "archmax_workflow_middle", tools=forbid
    )
    files |= child(middle, "middle", **allow(CHILD))
    api.publish(files | child(attempts, **signature(["folder"]), **allow("write_file")))

    got = api.run(variables={"folder": "kept"})["variables"]["got"]

    assert got.endswith(
        "forbidden by tools.forbid_always of the calling workflow flowWrote free/a."
    )


@on_sqlite
@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            child("await tools.archmax_raise({ code: 'no-stock', reason: 'None left.' })"),
            "raised no-stock: None left.",
        ),
        (child("throw Error('Broken.')"), "ended with state-failed"),
        (deciding(), "ended with parked"),
        (waiting("paid"), "ended with parked"),
    ],
)
def test_under_a_script_a_child_that_fails_or_would_park_is_an_error(api, files, words):
    api.publish(calling() | files)

    session = api.run()

    assert (session["status"], words in session["variables"]["got"]) == ("completed", True)
    assert api.list("/decisions") == []


@on_sqlite
@on_openai
@pytest.mark.parametrize(
    ("orders", "status"), [([0], "rejected"), ([0, 1], "completed"), ([0, 0, 1], "rejected")]
)
def test_an_agents_failed_call_fails_its_state_unless_a_later_one_succeeds(
    api, agent, orders, status
):
    files = child("if (!variables.order) throw Error('No order.')", **signature(["order"]))
    agent({"a": allow(CHILD)}, *(call(CHILD, order=each) for each in orders), "Done.", files=files)

    assert api.run()["status"] == status


@on_sqlite
def test_a_model_is_offered_the_signature_and_a_child_is_told_its_arguments(api, agent):
    requires = [
        {"name": "due", "type": "date", "minimum": "today"},
        {"name": "items", "type": "array"},
    ]
    files = flow({"work": signature(requires)}, "child")
    replies = (call(CHILD, due="2999-01-01", items="${{items}}"), "Child's word.", "Done.")
    script = agent({"a": allow(CHILD)}, *replies, files=files)

    session = api.run(variables={"items": [1, 2]})

    assert '"format": "date"' in json.dumps(script.asked[0].body["tools"])
    assert "- due: 2999-01-01" in script.asked[1].users[0] and "[1" not in script.asked[1].users[0]
    assert script.asked[2].results_of(CHILD) == ["Child's word."]
    assert api.get(f"/sessions/{session['id']}~1")["variables"]["items"] == [1, 2]
    assert (session["usage"]["input_tokens"], session["reply"]) == (300, "Done.")


@on_openai
def test_a_child_that_asks_a_person_parks_every_session_above_it(api, agent):
    files = deciding() | flow({"m": allow(CHILD)}, "middle")
    replies = (
        call("archmax_workflow_middle"),
        call(CHILD),
        "It is with finance.",
        "Not yet.",
        "Middle.",
        "All paid.",
    )
    script = agent({"a": allow("archmax_workflow_middle")}, *replies, files=files)

    session = api.run(message="Refund me")
    id = session["id"]
    assert (session["status"], session["reply"]) == ("awaiting_decision", "It is with finance.")
    assert (statuses(api, id), api.decision(id)["session"]) == (["awaiting_decision"], f"{id}~1~1")
    assert api.say(id, message="And now?")["reply"].endswith("Not yet.")

    session = api.decide(id, "paid")

    assert (session["status"], session["usage"]["input_tokens"]) == ("completed", 600)
    assert script.asked[-2].results_of(CHILD) == ["Paid."]
    assert script.asked[-1].results_of("archmax_note")[-1].endswith("has ended: Middle.")


@on_openai
def test_firings_for_the_parent_reach_the_children_that_wait_for_them(api, agent):
    routes = [
        {
            "when": f"body.type == '{name}'",
            "trigger": name,
            "key": "'k'",
            "start": False,
            "inputs": {"n": "body.n"},
        }
        for name in ("paid", "shipped")
    ]
    files = waiting("paid") | waiting("shipped", slug="other") | deployment(*routes)
    both = together(call(CHILD), call("archmax_workflow_other"))
    script = agent({"a": allow(CHILD, "archmax_workflow_other")}, both, "Done.", files=files)

    id = api.run(key="k")["id"]
    assert api.get(f"/sessions/{id}")["status"] == "awaiting_input"
    api.fire("in", {"type": "shipped", "n": 2})
    assert (api.rested(id)["status"], statuses(api, id)) == (
        "awaiting_input",
        ["awaiting_input", "completed"],
    )
    api.fire("in", {"type": "paid", "n": 1})

    assert "n" not in api.finished(id)["variables"]
    assert sorted(script.asked[-1].results.values())[-2:] == ["paid 1", "shipped 2"]


@on_sqlite
@on_openai
def test_a_childs_timer_wakes_its_parent(api, agent):
    script = agent({"a": allow(CHILD)}, call(CHILD), "Done.", files=waiting("paid", until="200ms"))

    assert api.finished(api.start())["status"] == "completed"
    assert script.asked[-1].results_of(CHILD) == ["timeout undefined"]


@on_sqlite
@on_openai
def test_a_firing_that_a_child_did_not_use_goes_back_to_its_parent(api, agent):
    script = agent({"a": allow(CHILD)}, call(CHILD), "First.", "Second.", files=waiting("paid"))
    id = api.run()["id"]

    api.post(f"/sessions/{id}~1/messages", trigger="other", message="Not for you")
    api.post(f"/sessions/{id}/messages", trigger="paid")

    until(lambda: api.rested(id)["turn"] == 2)
    assert script.asked[-1].users[-1] == "Not for you"
    assert api.post(f"/sessions/{id}~1/messages", message="Again").status_code == 409


@on_sqlite
@on_openai
@pytest.mark.parametrize(
    ("guard", "status"),
    [
        ({"who": "${{lead}}"}, "awaiting_decision"),
        ({"who": "*@example.com"}, "rejected"),
        (None, "rejected"),
    ],
)
def test_a_model_cannot_choose_a_childs_approver(api, agent, guard, status):
    files = deciding(approvers=["${{who}}"], **signature(["who"]))
    agent(
        {"a": allow({"tool": CHILD, "args": guard})},
        call(CHILD, who="${{lead}}"),
        "Done.",
        files=files,
    )

    assert api.run(variables={"lead": "lead@example.com"})["status"] == status


@on_both_databases
@on_openai
def test_a_cancel_reaches_parked_and_running_descendants_and_their_decisions(api, agent, outside):
    outside.default = Answer(gate=threading.Event())
    slow = child("await tools.rest__request({ method: 'GET', url: '/' })", "slow", **allow(BILLING))
    files = (
        deciding()
        | slow
        | calling("await tools.archmax_workflow_slow()", "archmax_workflow_slow", "middle")
    )
    both = together(call(CHILD), call("archmax_workflow_middle"))
    agent(
        {"a": allow(CHILD, "archmax_workflow_middle")},
        both,
        files=files,
        hookline={"connections": billing(outside)},
    )
    id = api.start()
    decision = api.decision(id)
    until(lambda: outside.requests)

    assert api.post(f"/sessions/{id}/cancel").json()["status"] == "cancelled"

    assert [api.finished(id + tail)["status"] for tail in ("~1", "~2", "~2~1")] == ["cancelled"] * 3
    assert api.post(f"/decisions/{decision['id']}", choice="paid").status_code == 409
    assert api.rested(id)["status"] == "cancelled"


@on_sqlite
@on_openai
def test_a_child_that_is_cancelled_alone_is_an_error_and_numbers_go_on_over_turns(api, agent):
    script = agent({"a": allow(CHILD)}, call(CHILD), "Sorry.", call(CHILD), files=deciding())
    id = api.run()["id"]

    api.post(f"/sessions/{id}~1/cancel")
    assert api.finished(id)["status"] == "rejected"
    assert "ended with cancelled" in script.asked[1].results_of(CHILD)[0]

    api.say(id, trigger="manual")
    assert api.decision(id)["session"] == f"{id}~2"


@on_sqlite
def test_a_childs_escalation_parks_even_a_script(api, outside):
    outside.script(Answer(drop=True))
    pay = child("await tools.rest__request({ method: 'POST', url: '/pay' })", **allow(BILLING))
    api.publish(calling() | pay | config(connections=billing(outside)))

    session = api.run()

    assert session["status"] == "escalated"
    assert (api.decide(session["id"], "done")["status"], len(outside.writes)) == ("completed", 1)


@on_sqlite
def test_a_child_runs_on_its_parents_version(api):
    states = {
        "ask": review(),
        "paid": {
            "run": store(f"{{ got: {TRY} }}") + advance("declined"),
            "to": ["declined"],
            **allow(CHILD),
        },
    }
    parent = flow(states | {"declined": {"run": ""}})
    api.publish(parent | child("await tools.archmax_add_message({ text: 'old' })"))
    id = api.run()["id"]

    api.publish(parent | child("await tools.archmax_add_message({ text: 'new' })"))

    assert api.decide(id, "paid")["variables"]["got"] == "old"
