"""Actions, mocks and files, and what a case leaves untouched."""

import threading

from tests.cases.support import (
    PAY,
    assert_passed,
    case,
    error_of,
    refunds,
    run_case,
    run_cases,
    verdicts,
)
from tests.support.files import (
    BILLING,
    ENDINGS,
    advance,
    allow,
    billing,
    config,
    flow,
    review,
    store,
)
from tests.support.http_server import Answer
from tests.support.models import Reply, call

SEND, DONE = {"send": ""}, {"succeeded": True}
REST = "rest__request"
WAITING = flow(
    {
        "wait": {
            "run": "if (variables.trigger === 'manual') return tools.archmax_wait("
            "{ reason: 'For money.', for: ['paid'], until: '7d' });"
            + store("{ by: variables.trigger }")
        }
    }
)


def expect(**values):
    return {"variables": {"expect": values}}


def test_the_first_mock_that_fits_answers_and_any_other_call_really_runs(tmp_path, outside):
    body = """const get = (url) => tools.rest__request({ method: 'GET', url }).catch(String);
    const got = [];
    for (const url of ['/a', '/a', '/b/1', '/broken', '/real']) got.push(await get(url));"""
    files = flow({"only": {"run": body + store("{ got }"), **allow(BILLING)}})
    outside.script(Answer("really"))
    mocks = [
        {"tool": REST, "whenInput": {"url": "/a"}, "times": 1, "result": "first"},
        {"tool": REST, "whenInput": {"url": "/^.[ab]($|.1)/"}, "result": {"n": [1]}},
        {"tool": REST, "whenInput": {"url": "/broken"}, "error": "it is down"},
        {"tool": "archmax_set_variables", "result": "never"},
    ]
    steps = [
        {"variables": {"expect": {"got": value}, "path": {"got": str(place)}}}
        for place, value in enumerate(
            ["first", '{"n":[1]}', '{"n":[1]}', "Error: Error: it is down"]
        )
    ]

    result = run_case(
        tmp_path, files | config(connections=billing(outside)) | case(SEND, *steps, mocks=mocks)
    )

    assert_passed(result)
    assert [each.path for each in outside.requests] == ["/real"]
    assert "a control is never mocked" in str(result["warnings"])


def test_a_mocked_call_still_needs_its_yes_and_is_counted_once(tmp_path, outside):
    rule = {"tool": REST, "approvers": ["ann@example.com"]}
    files = refunds(pay="await tools.ls({});" + PAY)
    files |= config(connections=billing(outside), tool_approvals=[rule])
    keys = {"variables": {"amount": 5}, "mocks": [{"tool": REST, "result": {"body": "R-1"}}]}
    ran = [{"ranTool": {"name": name, "count": 1}} for name in ("ls", REST)]
    unpaid = {"ranTool": {"name": REST, "count": 0}}
    files |= case(SEND, unpaid, {"decide": {"to": "allow"}}, DONE, *ran, name="yes", **keys)
    files |= case(SEND, {"decide": {"to": "deny"}}, {"rejected": True}, unpaid, name="no", **keys)

    assert_passed(*run_cases(tmp_path, files).values())
    assert outside.requests == []


def test_a_delegations_mock_is_held_to_its_returns_and_leaves_a_step(tmp_path):
    body = "const got = await tools.archmax_workflow_other({}).catch(String);" + store("{ got }")
    returns = {"manual": {"returns": [{"name": "total", "type": "integer"}]}}
    files = flow({"only": {"run": body, **allow("archmax_workflow_other")}})
    files |= flow({"only": {"run": "throw 1", "triggers": returns}}, "other")
    results = {
        "whole": ({"message": "Hi.", "returns": {"total": 3}}, "ok", '"returns":{"total":3}'),
        "text": ("Hi.", "ok", "did not set: total"),
        "wrong": ({"returns": {"total": "three"}}, "error", "invalid-return"),
        "error": ({"error": "no stock"}, "error", "no stock"),
    }
    for name, (result, status, _) in results.items():
        ran = {"ranWorkflow": {"workflow": "other", "status": status, "count": 1}}
        mocks = [{"tool": "archmax_workflow_other", "result": result}]
        files |= case(SEND, ran, expect(got="?"), name=name, mocks=mocks)

    for name, result in run_cases(tmp_path, files).items():
        assert verdicts(result) == ["passed", "failed"]
        assert results[name][2] in result["attempts"][0]["checks"][1]["actual"].replace("\\", "")


def test_a_decision_is_made_whatever_its_quorum_and_nobody_is_told(tmp_path, outside):
    send = "await tools.channels__send({ channel: 'ops', text: 'Paid.' });"
    states = {"review": review(approvers=["ann@example.com", "bob@example.com"]), **ENDINGS}
    files = flow(states | {"paid": {"run": send, **allow("channels__send")}})
    files |= config(
        channels={"ops": {"type": "webhook", "url": outside.url, "secret": {"secret": "ops"}}},
        approvals={"flow/review": {"quorum": 2, "notify": ["ops"], "expire": {"after": "3d"}}},
    )
    voter = {
        "expect": {"last_decision": "ann@example.com"},
        "path": {"last_decision": "votes.0.by"},
    }
    files |= case(
        *(SEND, {"decide": {"to": "paid", "comment": "Fine."}}, DONE, {"variables": voter}),
        {"trail": {"kind": "human", "reason": "Fine.", "count": 1}},
        {"ranTool": {"name": "channels__send", "input": {"text": "Paid."}}},
    )
    expiry = {"trail": {"to": "declined", "kind": "expiry", "count": 1}}
    files |= case(SEND, {"deliver": {"trigger": "timeout"}}, expiry, name="late")

    assert_passed(*run_cases(tmp_path, files, HOOKLINE_SECRET_OPS="whsec_c2VjcmV0").values())
    assert outside.requests == []


def test_a_delivery_or_the_timer_ends_a_wait(tmp_path):
    parked = {"parked": "input"}
    paid = {"deliver": {"trigger": "paid", "variables": {"sum": 5}, "message": "Paid."}}
    files = WAITING | case(SEND, parked, paid, expect(by="paid", sum=5), name="paid")
    again = {"send": {"message": "Again.", "on_finished": "restart"}}
    files |= case(SEND, paid, DONE, again, parked, name="again")
    files |= case(
        SEND, {"deliver": {"trigger": "timeout"}}, DONE, expect(by="timeout"), name="late"
    )

    assert_passed(*run_cases(tmp_path, files).values())


def test_a_sub_workflows_decision_and_timer_are_reached_through_its_parent(tmp_path, models):
    script = models.script("openai", [call("archmax_workflow_child"), "Done."])
    files = flow({"only": allow("archmax_workflow_child")}, instructions="Help.")
    wait = """if (variables.trigger !== 'timeout')
      return tools.archmax_wait({ reason: 'A', until: '1d' });"""
    states = {"wait": {"run": wait + advance("review"), "to": ["review"]}, "review": review()}
    files |= flow(states | ENDINGS, "child") | config(models={"default": script.model})
    steps = [
        {"deliver": {"trigger": "timeout"}},
        {"parked": "decision"},
        {"decide": {"to": "paid"}},
    ]

    assert_passed(run_case(tmp_path, files | case(SEND, *steps, DONE)))


def test_an_action_that_the_session_cannot_take_ends_the_case(tmp_path):
    files = WAITING | flow({"review": review(), **ENDINGS}, "asks")
    wrong = {
        "decide": ("flow", {"decide": {"to": "paid"}}, "no decision is open"),
        "trigger": ("flow", {"deliver": {"trigger": "payed"}}, "waits for paid"),
        "send": ("flow", {"send": "Hello?"}, "nothing waits for the trigger manual"),
        "deliver": ("asks", {"deliver": {"trigger": "paid"}}, "is awaiting_decision in review"),
        "choice": ("asks", {"decide": {"to": "payd"}}, "Did you mean 'paid'?"),
        "expiry": ("asks", {"deliver": {"trigger": "timeout"}}, "never expires"),
    }
    for name, (slug, action, _) in wrong.items():
        files |= case(SEND, {"parked": True}, action, DONE, slug=slug, name=name)
    files |= case(SEND, DONE, name="start", trigger={"id": "manuel"})

    results = run_cases(tmp_path, files)

    assert "Did you mean 'manual'?" in error_of(results.pop("start"))
    for name, result in results.items():
        assert error_of(result).startswith("step 3 (") and wrong[name][2] in error_of(result)
        assert verdicts(result) == ["passed", "not-executed"]


def test_the_workspace_is_seeded_once_and_each_case_has_its_own(tmp_path):
    body = """const read = (file_path) => tools.read_file({ file_path }).catch(() => 'none');
    const all = await Promise.all(['a.txt', 'b.json', 'c.csv'].map((n) => read(`scratchpad/${n}`)));
    const text = `Turn ${variables.triggers.length}: ${all.join(' | ')}`;
    await tools.archmax_add_message({ text });
    await tools.write_file({ file_path: 'scratchpad/a.txt', content: 'changed' });"""
    workspace = {
        "scratchpad/a.txt": "verbatim",
        "/scratchpad/b.json": {"rooms": [12]},
        "scratchpad/c.csv": {"from": "data/c.csv"},
    }
    first = {"reply": {"includes": ["verbatim", '{"rooms":[12]}', "x;y"]}}
    second = {"reply": {"includes": "/Turn 2: .*changed/"}}
    files = flow({"only": {"run": body}}) | {"workflows/flow/tests/data/c.csv": "x;y"}
    files |= case(SEND, first, SEND, second, name="deep/a", workspace=workspace)
    files |= case(SEND, {"reply": {"includes": "none | none | none"}}, name="deep/b")

    assert_passed(*run_cases(tmp_path, files).values())


def test_the_clock_pins_the_prompts_date_alone(tmp_path, models):
    script = models.script("openai", ["Hello."])
    start = {"run": store("{ past: Date.now() < 1e12 }") + advance("talk"), "to": ["talk"]}
    files = flow({"start": start, "talk": {}}, instructions="Help.")
    files |= config(models={"default": script.model})

    assert_passed(
        run_case(tmp_path, files | case(SEND, expect(past=False), clock="1999-12-31T23:30+01:00"))
    )
    assert "It is Friday, 1999-12-31 22:30 UTC." in script.asked[0].system


def test_a_model_that_fails_or_hangs_fails_the_case_though_the_workflow_provides_for_it(
    tmp_path, models
):
    gate = threading.Event()
    script = models.script("openai", [Reply(gate=gate), Reply("Bad request.", status=400)])
    states = {"talk": {"on_error": "sorry"}, "sorry": {"run": ""}}
    files = flow(states, instructions="Help.", tests={"caseTimeoutMs": 3000})
    files |= config(models={"default": script.model})
    files |= case(SEND, DONE, name="hangs") | case(SEND, DONE, name="refuses")

    results = run_cases(tmp_path, files)
    gate.set()

    assert "more than 3000 ms (tests.caseTimeoutMs)" in error_of(results["hangs"])
    assert "the model default failed" in error_of(results["refuses"])


def test_a_pii_policy_binds_the_workflows_model_and_the_judge(tmp_path, models):
    script = models.script("openai", ["Noted.", '{"score": 1}'])
    files = flow({"only": {}}, instructions="Help.", tests={"judge": {}})
    files |= config(models={"default": script.model}) | {".pii.yaml": "detectors: [email]"}
    files |= case({"send": "I am ann@example.org."}, {"grade": {"closedQA": "Fine?", "atLeast": 1}})

    assert_passed(run_case(tmp_path, files, HOOKLINE_PII_POLICY=tmp_path / ".pii.yaml"))
    assert [
        ("ann@" in asked.users[0], "[PII_EMAIL" in asked.users[0]) for asked in script.asked
    ] == [(False, True)] * 2
