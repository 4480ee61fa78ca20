"""`archmax_eval` and `archmax_run`."""

from tests.support.files import BILLING, allow, billing
from tests.support.http_server import Answer
from tests.support.marks import on_openai, on_sqlite
from tests.support.models import call

pytestmark = [on_sqlite, on_openai]


def evaluate(code):
    return call("archmax_eval", code=code)


def test_evaluations_share_globals_until_the_session_waits(api, agent):
    script = agent(
        {"work": {}},
        evaluate("const rate = 3; await tools.writeFile({ file_path: 'a', content: 'x' }); rate"),
        evaluate("console.log('twice'); rate * 2 + await tools.read_file({ file_path: 'a' })"),
        evaluate("missing()"),
        call("archmax_wait", reason="Later.", until="1ms"),
        evaluate("typeof rate"),
        "Done.",
    )

    id = api.finished(api.start())["id"]

    first, second, third, fourth = script.asked[-1].results_of("archmax_eval")
    assert (first, second, fourth) == ("3", "twice\n6x", "undefined")
    assert third.startswith("Error: ReferenceError")
    assert len(api.events(id, "file_changed")) == 1


def test_an_evaluation_is_governed_as_its_state_and_reaches_no_control(api, agent):
    attempts = ("remove_file({ file_path: 'a' })", "archmax_raise({ code: 'a', reason: 'b' })")
    calls = (evaluate(f"await tools.{attempt}") for attempt in attempts)
    script = agent({"work": {"tools": {"forbid": ["remove_file"]}}}, *calls, "Done.")

    assert api.run()["status"] == "completed"
    forbidden, control = script.asked[-1].results_of("archmax_eval")
    assert "states.work.tools.forbid" in forbidden and "not available" in control


def test_archmax_run_runs_the_scripts_of_granted_skills_alone(api, agent):
    files = {}
    for slug in ("tax", "other"):
        files[f"skills/{slug}/SKILL.md"] = f"---\nname: {slug}\ndescription: Of {slug}.\n---\n"
        files[f"skills/{slug}/scripts/add.js"] = "\ufeffargs.net * args.variables.rate"
    paths = ("skills/tax/scripts/add.js", "skills/other/scripts/add.js", "scratchpad/a.js")
    calls = (call("archmax_run", file_path=path, args={"net": 50}) for path in paths)
    script = agent({"work": {"skills": {"allow": ["tax"]}}}, *calls, "Done.", files=files)

    api.run(variables={"rate": 2})

    result, lacking, outside = script.asked[-1].results_of("archmax_run")
    assert (result, "lacks the skill other" in lacking) == ("100", True)
    assert "only the scripts of a skill" in outside


def test_a_write_by_an_evaluation_keeps_its_globals_through_an_escalation(api, agent, outside):
    outside.script(Answer(drop=True))
    pay = "await tools.rest__request({ method: 'POST', url: '/pay', body: { cents } }); cents"
    settings = {"connections": billing(outside)}
    replies = (evaluate("const cents = 500"), evaluate(pay), "Done.")
    script = agent({"work": allow(BILLING)}, *replies, hookline=settings)

    assert api.decide(api.run()["id"], "done")["status"] == "completed"
    assert (script.asked[-1].results_of("archmax_eval")[1], len(outside.writes)) == ("500", 1)
