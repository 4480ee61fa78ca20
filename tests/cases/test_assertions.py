"""Each assertion, where it holds and where it does not."""

import json

from tests.cases.support import assert_passed, case, run_case, run_cases, verdicts
from tests.pipelines.support import agent, pipeline
from tests.support.files import BILLING, ENDINGS, allow, config, flow, review, store
from tests.support.models import call, go, together

HALTING = "succeeded parked raised rejected reachedState trail noTraversal triggerArrival variables"
REST = "rest__request"


def check_all(tmp_path, files, opening, holding, failing, **keys):
    """One case for all that hold, and one for each that does not, from one recording."""
    files = files | case(*opening, *holding, name="holds", **keys)
    assert_passed(run_case(tmp_path, files, "--record"))
    recording = tmp_path / "workflows/flow/tests/holds.recording.json"
    for number, step in enumerate(failing):
        files |= case(*opening, step, holding[0], name=f"fails-{number}", **keys)
        if recording.exists():
            files[f"workflows/flow/tests/fails-{number}.recording.json"] = recording.read_bytes()
    results = run_cases(tmp_path, files, "--replay", "-k", "fails")
    for number, step in enumerate(failing):
        then = "not-executed" if next(iter(step)) in HALTING.split() else "passed"
        assert verdicts(results[f"fails-{number}"]) == ["failed", then], step


def test_assertions_on_an_agents_session(tmp_path, models):
    script = models.script(
        "openai",
        [
            together(
                call(REST, method="POST", url="/notes", body={"for": "${{who}}", "tags": [1, 2]}),
                call(REST, method="DELETE", url="/notes/1"),
                call("archmax_set_variables", variables={"room": {"beds": [1, True]}}),
            ),
            call("archmax_workflow_other"),
            go("review"),
            "Room 14 is asked for.",
        ],
    )
    guarded = BILLING | {"args": {"method": "POST"}}
    work = {"instructions": "Book.", "to": ["review"], **allow(guarded, "archmax_workflow_other")}
    files = flow({"work": work, "review": review(), **ENDINGS}, instructions="Help.")
    files |= flow({"only": {"run": ""}}, "other")
    billing = {"billing": {"type": "http", "base_url": "http://127.0.0.1:9"}}
    files |= config(models={"default": script.model}, connections=billing)

    def variables(**keys):
        return {"variables": keys}

    def posted(**body):
        return {"name": REST, "input": {"body": body}}

    check_all(
        tmp_path,
        files,
        [{"send": "A room, please."}],
        holding=[
            {"parked": True},
            {"parked": "decision"},
            {"parked": {"channel": "decision", "state": "review"}},
            {"reachedState": "review"},
            {"trail": {"kind": "agent", "reason": "/^done/i", "count": 1}},
            {"trail": {"to": "paid", "count": 0}},
            {"triggerArrival": "manual"},
            variables(expect={"room": {"beds": [1, True]}}, locked={"who": True, "room": False}),
            variables(expect={"room": True}, path={"room": "beds.1"}),
            {"reply": {"includes": ["Room 14", "/ASKED/i"], "excludes": "Room 15"}},
            {"calledTool": posted(**{"for": "${{who}}", "tags": [1, "/2/"]})},
            {"calledTool": {"name": REST, "input": {"method": "DELETE", "url": "/notes/1"}}},
            {"notCalledTool": posted(**{"for": "ann"})},
            {"blockedTool": {"name": REST, "input": {"method": "DELETE"}}},
            {"ranTool": posted(**{"for": "ann"}) | {"count": 1}},
            {"ranWorkflow": {"workflow": "other", "count": 1}},
            {"ranWorkflow": {"workflow": "other", "status": "error", "count": 0}},
        ],
        failing=[
            {"succeeded": True},
            {"parked": "input"},
            {"parked": {"state": "work"}},
            {"raised": True},
            {"rejected": True},
            {"reachedState": "paid"},
            {"trail": {"to": "review", "count": 2}},
            {"noTraversal": True},
            {"triggerArrival": "mail"},
            variables(expect={"room": {"beds": [1, 1]}}),
            variables(expect={"room": {}}),
            variables(expect={"absent": None}),
            variables(locked={"room": True}),
            {"reply": {"includes": ["Room 14", "Room 15"]}},
            {"reply": {"excludes": "/\\d+/"}},
            {"calledTool": posted(tags=[1])},
            {"notCalledTool": {"name": REST}},
            {"blockedTool": {"name": REST, "input": {"method": "POST"}}},
            {"ranTool": {"name": REST, "input": {"method": "DELETE"}}},
            {"usedNoTools": True},
            {"ranWorkflow": {"workflow": "other", "status": "error"}},
            {"output": None},
        ],
        variables={"who": "ann"},
        mocks=[{"tool": REST, "result": "ok"}],
    )


def test_assertions_on_a_raise_see_no_call_of_a_script(tmp_path):
    body = (
        "await tools.ls({}); await tools.archmax_raise({ code: 'no-room', reason: 'All 9 taken.' })"
    )
    check_all(
        tmp_path,
        flow({"only": {"run": body}}),
        [{"send": ""}],
        holding=[
            {"raised": True},
            {"raised": "no-room"},
            {"raised": {"code": "no-room", "reason": "/\\d taken/"}},
            {"noTraversal": True},
            {"usedNoTools": True},
            {"ranTool": {"name": "ls"}},
        ],
        failing=[
            {"raised": "other"},
            {"raised": {"reason": "taken"}},
            {"reachedState": "only"},
            {"parked": True},
            {"calledTool": {"name": "ls"}},
        ],
    )


def test_a_bad_input_is_seen_as_a_rejection(tmp_path):
    files = flow({"only": {"run": "", "triggers": {"manual": {"requires": ["amount"]}}}})
    rejected = {"rejected": {"code": "invalid-input", "reason": "/amount is missing/"}}

    check_all(tmp_path, files, [{"send": ""}], [rejected], [{"raised": True}, {"succeeded": True}])


def test_under_contract_2_a_failed_call_is_no_success(tmp_path, models):
    script = models.script("openai", [call("read_file", file_path="scratchpad/none"), "Done."] * 2)
    files = config(models={"default": script.model})
    for slug, version in (("old", "2"), ("new", "3")):
        files |= flow({"only": {}}, slug, instructions="Help.", runtime={"version": version})
        files |= case({"send": "Go."}, {"succeeded": True}, slug=slug, name=slug)

    results = run_cases(tmp_path, files)

    assert (results["old"]["verdict"], results["new"]["verdict"]) == ("failed", "passed")


def test_a_pipelines_steps_are_its_trail_and_its_agents_calls_count(tmp_path, models):
    script = models.script("openai", [call("memory__list"), "Drafted.", "Polished."])
    steps = [
        {"name": "draft", "agent": "writer"},
        {"name": "never", "agent": "writer", "mode": "Conditional", "condition": "absent"},
        {"name": "polish", "agent": "writer"},
    ]
    check_all(
        tmp_path,
        pipeline(*steps) | agent("writer") | config(models={"default": script.model}),
        [{"send": "A poem."}],
        holding=[
            {"succeeded": True},
            {"reachedState": "polish"},
            {"calledTool": {"name": "memory__list"}},
            {"output": "Polished."},
            {"reply": {"includes": "Polished.", "excludes": "Drafted."}},
        ],
        failing=[{"reachedState": "never"}, {"output": "/Drafted/"}, {"usedNoTools": True}],
    )


def test_a_scripts_phases_are_its_trail_and_it_takes_any_args(tmp_path, models):
    script = models.script("openai", [lambda asked: asked.users[0][-1]] * 2)
    source = """export const meta = { name: 'flow', description: 'Echoes' }
    phase('Echo all')
    return { said: await pipeline(args, (each) => agent(each).then(() => each)), n: args.length }"""
    check_all(
        tmp_path,
        {"workflows/flow/workflow.mjs": source} | config(models={"default": script.model}),
        [{"send": {"args": ["a", "b"]}}],
        holding=[
            {"succeeded": True},
            {"reachedState": "Echo all"},
            {"output": {"said": ["a", "b"]}},
        ],
        failing=[{"output": {"n": 3}}, {"output": {"said": ["a"]}}],
    )


def test_text_and_trail_accumulate_and_each_assertion_reads_the_nearest_action(tmp_path):
    body = store("{ seen: (variables.seen ?? 0) + 1 }")
    body += "await tools.archmax_add_message({ text: `Heard ${variables.triggers.at(-1).text}.` })"
    steps = [
        {"send": "one"},
        {"variables": {"expect": {"seen": 1}}},
        {"reply": {"excludes": "two"}},
        {"send": "two"},
        {"variables": {"expect": {"seen": 2}}},
        {"reply": {"includes": ["Heard one.", "Heard two."]}},
        {"trail": {"kind": "trigger", "count": 2}},
    ]

    assert_passed(run_case(tmp_path, flow({"only": {"run": body}}) | case(*steps)))


def grade(least=0.7):
    return {"grade": {"closedQA": "It is polite.", "atLeast": least}}


def judged(tmp_path, models, replies, *steps, **judge):
    script = models.script("openai", replies)
    files = flow({"only": {}}, instructions="Help.", tests={"judge": judge})
    files |= config(models={"default": script.model})
    return run_case(tmp_path, files | case(*steps)), script


def test_the_judges_score_decides_and_its_pass_does_not(tmp_path, models):
    verdict = "```json\n" + json.dumps({"score": 0.7, "pass": False, "reason": "Curt."}) + "\n```"
    options = {"temperature": 0, "maxTokens": 50}

    result, script = judged(
        tmp_path,
        models,
        ["Hello.", verdict, verdict],
        *({"send": "Hi."}, grade(0.71), grade(0.7)),
        modelOptions=options,
    )

    assert verdicts(result) == ["failed", "passed"]
    assert result["attempts"][0]["checks"][0]["actual"] == "a score of 0.7: Curt."
    assert result["attempts"][0]["input_tokens"] == 300
    asked = script.asked[1]
    assert "It is polite." in asked.system and json.loads(asked.users[0])["reply"] == "Hello."
    assert (asked.body["temperature"], asked.body["max_completion_tokens"]) == (0, 50)


def test_an_unreadable_verdict_is_asked_for_once_more_and_then_scores_0(tmp_path, models):
    replies = ["Hello.", "Fine!", '{"score": 1}', '{"score": 7}', '{"score": true}']

    result, script = judged(tmp_path, models, replies, {"send": "Hi."}, grade(), grade(0.1))

    assert (verdicts(result), script.replies) == (["passed", "failed"], [])


def test_the_judge_gets_the_last_reply_and_the_newest_of_a_clipped_record(tmp_path, models):
    sends = [{"send": f"{number:02} " + "x" * 2000} for number in range(20)]
    replies = [*(f"Answer {number}." for number in range(20)), '{"score": 1}']

    _, script = judged(tmp_path, models, replies, *sends, grade())

    given = json.loads(script.asked[-1].users[0])
    texts = [entry["text"] for entry in given["record"]]
    assert (given["reply"], texts[-1], max(map(len, texts))) == ("Answer 19.", "Answer 19.", 800)
    assert 11_000 < len(json.dumps(given["record"], separators=",:", ensure_ascii=False)) <= 12_000


def test_with_no_judge_a_grade_scores_0(tmp_path):
    result = run_case(tmp_path, flow({"only": {"run": ""}}) | case({"send": ""}, grade(), grade(0)))

    assert verdicts(result) == ["failed", "passed"]
    assert "tests: {judge: {}}" in result["attempts"][0]["checks"][0]["actual"]
