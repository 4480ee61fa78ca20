"""Hooks, rubrics and graders."""

import json
import threading

import pytest

from tests.support.files import BILLING, allow, billing
from tests.support.marks import on_openai, on_sqlite
from tests.support.models import Reply, call, go, together
from tests.support.waiting import until

pytestmark = [on_sqlite, on_openai]

HOOK = {"script": "hooks/check.js"}


def hook(source, name="check"):
    return {f"workflows/flow/hooks/{name}.js": source}


def verdict(verdict, reason="Because."):
    return json.dumps({"verdict": verdict, "reason": reason})


def setting(**variables):
    return call("archmax_set_variables", variables=variables)


def verdicts(api, session):
    return [event["verdict"] for event in api.events(session["id"], "checked")]


def test_a_veto_refuses_the_advance_and_the_agent_may_try_again(api, agent):
    check = "export default ({ variables }) => variables.room === 12 ? veto('Taken.') : ok();"
    script = agent(
        {"plan": {"after": HOOK, "to": ["end"]}, "end": {}},
        *(setting(room=12), go("end"), go("end"), setting(room=14), go("end"), "Booked."),
        files=hook(check),
    )

    session = api.run()

    assert (session["status"], session["state"]) == ("completed", "end")
    assert verdicts(api, session) == ["veto", "veto", "ok"]
    assert script.asked[2].results_of("archmax_advance") == ["archmax_advance rejected: Taken."]
    assert "script" in script.asked[0].system and "check.js" not in script.asked[0].system


@pytest.mark.parametrize(("limit", "state"), [(0, "mend"), (1, "mend"), (2, "plan")])
def test_corrections_past_max_iterations_fail_the_state_once_the_model_stops(
    api, agent, limit, state
):
    plan = {"after": HOOK | {"max_iterations": limit}, "to": ["end"], "on_error": "mend"}
    replies = (go("end"), go("end"), "I give up.", "Mending.")
    agent({"plan": plan, "end": {}, "mend": {}}, *replies, files=hook("correct('Not yet.')"))

    assert api.run()["state"] == state


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("", "ok"),
        ("true", "ok"),
        ("export default defineHook(async () => {})", "ok"),
        ("false", "veto"),
        ("await 1; 'Not so.'", "veto"),
        ("({ passed: true })", "error"),
        ("throw Error('Broken.')", "error"),
        ("await tools.archmax_set_variables({ variables: { a: 1 } })", "error"),
        ("await tools.archmax_eval({ code: '1' })", "error"),
    ],
)
def test_what_a_hook_gives_is_read_as_the_format_says(api, agent, source, expected):
    replies = (go("end"), "Over.")
    agent({"plan": {"after": HOOK, "to": ["end"]}, "end": {}}, *replies, files=hook(source))

    session = api.run()

    assert verdicts(api, session) == [expected]
    ending = {
        "ok": ("completed", "end"),
        "veto": ("completed", "plan"),
        "error": ("rejected", "plan"),
    }
    assert (session["status"], session["state"]) == ending[expected]


def test_an_advance_runs_after_then_before_hooks_up_to_the_first_objection(api, agent):
    log = "console.log(args.state, args.phase, args.from, args.to, args.reason); ok()"
    states = {
        "plan": {"after": [HOOK, HOOK], "to": ["end"]},
        "end": {"before": [HOOK, {"script": "hooks/no.js"}, HOOK]},
    }
    agent(states, go("end"), "Stuck.", files=hook(log) | hook("correct('No.')", "no"))

    session = api.run()

    assert (session["status"], session["state"]) == ("completed", "plan")
    assert [event["text"] for event in api.events(session["id"], "console")] == [
        *["plan after plan end Done here."] * 2,
        "end before plan end Done here.",
    ]


def test_a_before_hook_runs_once_for_each_entry_and_its_veto_is_the_reply(api, agent):
    check = "args.messages.at(-1).text.includes('spam') ? veto('We do not do that.') : ok()"
    script = agent({"talk": {"before": HOOK}}, setting(a=1), "Hello.", files=hook(check))

    first = api.run(message="Hi")
    second = api.say(first["id"], message="Buy spam")

    assert (second["status"], second["reply"]) == ("rejected", "We do not do that.")
    assert (verdicts(api, second), len(script.asked)) == (["ok", "veto"], 2)


def test_a_rubric_sends_a_draft_back_and_the_reply_leaves_it_out(api, agent):
    rubric = {"rubric": {"instructions": "It is polite.", "max_iterations": 1}}
    fenced = f"```json\n{verdict('correct', 'Say please.')}\n```"
    replies = (call("ls"), "Pay.", fenced, "Please pay.", verdict("ok"))
    script = agent({"write": {"after": rubric}}, *replies)

    session = api.run(message="Remind them")

    assert (session["status"], session["reply"]) == ("completed", "Please pay.")
    assert session["usage"]["input_tokens"] == 500
    judged = script.asked[2]
    work = json.loads(judged.users[0])
    assert ("It is polite." in judged.system, judged.tools) == (True, [])
    assert (work["userRequest"], work["state"], work["phase"]) == ("Remind them", "write", "after")
    assert [each["role"] for each in work["history"]] == ["user", "assistant", "tool", "assistant"]
    assert "Say please." in script.asked[3].results_of("archmax_note")[0]
    assert "It is polite." not in script.asked[3].system


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("Looks fine to me!", "veto"), ('{"verdict": ["ok"]}', "veto"), (Reply(status=401), "error")],
)
def test_a_rubric_that_gives_no_verdict_passes_nothing(api, agent, answer, expected):
    rubric = {"rubric": {"instructions": "It is right."}}
    agent({"plan": {"after": rubric, "to": ["end"]}, "end": {}}, go("end"), answer, "Stuck.")

    session = api.run()

    assert (verdicts(api, session), session["state"]) == ([expected], "plan")


def test_a_hook_sees_the_visit_and_the_calls(api, agent):
    check = """
        const brief = (calls) => calls.map((c) => [c.name, c.status, c.state, c.visit].join());
        console.log(JSON.stringify([
          brief(await toolCalls()), brief(await toolCalls({ visit: "current", last: 1 })),
          (await toolCalls({ name: "read_file", status: "completed" }))[0].result,
          args.messages.map((m) => m.role + m.text), await toolCalls({ state: "current" }),
        ]));
    """
    write = call("write_file", file_path="a", content="x")
    read, blocked = call("read_file", file_path="a"), call("task")
    states = {"one": {"to": ["two"]}, "two": {"after": HOOK}}
    agent(states, write, go("two"), blocked, read, "Done.", files=hook(check))

    [logged] = api.events(api.run()["id"], "console")

    assert json.loads(logged["text"]) == [
        ["write_file,completed,one,1", "task,rejected,two,1", "read_file,completed,two,1"],
        ["read_file,completed,two,1"],
        "     1\tx",
        ["assistant", "tool", "assistant", "tool", "assistantDone."],
        [],
    ]


def test_a_hook_has_the_workflows_authority_and_not_the_states(api, agent, outside):
    check = """
        await tools.rest_Request({ method: "GET", url: "/limits" });
        await tools.readFile({ file_path: "secret.txt" });
    """
    states = {
        "work": {"after": HOOK, "tools": {"forbid": ["rest__request"]}},
        "other": allow(BILLING),
    }
    forbidden = {"forbid_always": [{"tool": "read_file", "paths": "secret*"}]}
    settings = {"connections": billing(outside)}
    agent(states, "Done.", files=hook(check), tools=forbidden, hookline=settings)

    session = api.run()

    assert [request.path for request in outside.requests] == ["/limits"]
    assert "forbidden by tools.forbid_always" in session["error"]["reason"]


GRADED = {
    "write": {"instructions": "Write.", "to": ["grade"]},
    "grade": {"type": "grader", "instructions": "It rhymes.", "to": ["good", "write"]},
    "good": {},
}


def test_a_grader_looks_through_tools_and_stays_out_of_the_conversation(api, agent):
    first = Reply("A draft.", go("grade").calls)
    thinking = Reply("Hmm.", [("archmax_get_history", {})])
    replies = (first, thinking, setting(score=3), go("good"), "Done.")
    script = agent(GRADED, *replies, instructions="House rules.")

    session = api.run(message="A poem")

    assert (session["reply"], session["variables"]["score"]) == ("A draft.\n\nDone.", 3)
    assert session["usage"]["output_tokens"] == 50
    opening, last = script.asked[1], script.asked[-1]
    assert "It rhymes." in opening.system and "A poem" not in json.dumps(opening.body)
    assert not {"archmax_wait", "archmax_eval", "write_todos", "archmax_reset"} & {*opening.tools}
    assert "A draft." in script.asked[2].results_of("archmax_get_history")[0]
    assert "A grader moved the session to good" in last.results_of("archmax_note")[0]
    assert "Hmm." not in json.dumps(last.body)
    assert [event["kind"] for event in api.events(session["id"], "moved")] == ["agent", "grader"]


@pytest.mark.parametrize(
    ("budget", "replies", "words"),
    [
        ({}, ["It is fine."], "stopped without advancing"),
        ({"maxTurns": 2}, [go("nowhere"), call("archmax_wait", reason="No.")], "2 model calls"),
        ({"timeoutMs": 300}, [Reply(gate=threading.Event())], "300 ms"),
    ],
)
def test_a_grader_that_does_not_decide_fails_its_state(api, agent, budget, replies, words):
    agent(GRADED | {"grade": GRADED["grade"] | {"budget": budget}}, go("grade"), *replies)

    session = api.run()

    assert (session["status"], words in session["error"]["reason"]) == ("rejected", True)


def test_no_call_in_the_same_message_changes_what_a_hook_has_approved(api, agent):
    check = "args.variables.cents > 100 ? veto('Too much.') : ok()"
    replies = (setting(cents=100), together(go("end"), setting(cents=999_999)), "Stuck.")
    agent({"plan": {"after": HOOK, "to": ["end"]}, "end": {}}, *replies, files=hook(check))

    session = api.run()

    assert (verdicts(api, session), session["state"]) == (["veto"], "plan")


def test_a_draft_is_no_part_of_the_reply_while_it_is_checked(api, agent):
    gate = threading.Event()
    rubric = {"rubric": {"instructions": "It is polite."}}
    script = agent({"write": {"after": rubric}}, "Pay.", Reply(verdict("ok"), gate=gate))
    id = api.start()
    until(lambda: len(script.asked) == 2)

    assert api.get(f"/sessions/{id}")["reply"] == ""
    gate.set()
    assert api.rested(id)["reply"] == "Pay."
