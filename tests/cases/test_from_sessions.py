"""`hookline sessions to-case`."""

import re

from tests.cases.support import assert_passed, error_of, refunds, run_case, verdicts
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
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.models import call
from tests.support.processes import hookline, write_files


def to_case(api, folder, id, *arguments):
    server = {"HOOKLINE_URL": api.server.url, "HOOKLINE_API_KEY": api.key, "HOOKLINE_ENV": api.name}
    return hookline("sessions", "to-case", id, *arguments, "--dir", folder, **server)


def written(api, folder, files, id):
    done = to_case(api, write_files(folder, files), id, "real")
    assert done.returncode == 0, done.stderr
    return (folder / "workflows/flow/tests/real.test.yaml").read_text()


@on_both_databases
def test_the_case_passes_with_no_outside_call_and_fails_once_the_workflow_pays_otherwise(
    api, tmp_path, outside
):
    files = refunds() | config(connections=billing(outside))
    files |= deployment({"inputs": {"amount": "body.amount"}})
    api.publish(files)
    outside.script(Answer({"id": "R-1", "terms": "x" * 5000, "path": "/a/"}))
    id = api.fire("in", {"amount": 250})
    api.decide(id, "paid", comment="yes: # fine\nreally", override=True)

    written(api, tmp_path, files, id)

    assert_passed(run_case(tmp_path, {}))
    again = "} }); await tools.rest__request({ method: 'POST', url: '/b', body: { a: 1"
    for changed in ("variables.amount + 1", f"variables.amount {again}"):
        script = files["workflows/flow/scripts/paid.js"].replace("variables.amount", changed)
        assert run_case(tmp_path, {"workflows/flow/scripts/paid.js": script})["verdict"] == "failed"
    assert len(outside.requests) == 1


@on_sqlite
def test_waits_timers_later_turns_and_a_sub_workflows_calls_are_all_in_it(
    api, tmp_path, models, outside
):
    def wait(trigger, then, keys):
        keys |= {"reason": "A"}
        parks = f"if (variables.trigger !== '{trigger}') return tools.archmax_wait({keys});"
        return {"run": parks + advance(then), "to": [then]}

    replies = [call("archmax_workflow_child"), "First.", "Second."]
    script = models.script("openai", replies * 2)
    pay = {"run": "await tools.rest__request({ method: 'POST', url: '/pay' })", **allow(BILLING)}
    states = {"a": wait("paid", "b", {"for": ["paid"]}), "b": wait("timeout", "c", {"until": "1s"})}
    files = flow(states | {"c": allow("archmax_workflow_child")}, instructions="Help.")
    files |= flow({"review": review(), **ENDINGS, "paid": pay}, "child")
    files |= config(models={"default": script.model}, connections=billing(outside))
    api.publish(files)
    id = api.run()["id"]
    api.say(id, trigger="paid", variables={"sum": 5})
    api.decide(id, "paid")
    assert api.say(id, message="And now?")["reply"] == "Second."

    text = written(api, tmp_path, files, id)

    assert re.findall(r"- (send|deliver|decide)", text) == [
        "send",
        "deliver",
        "deliver",
        "decide",
        "send",
    ]
    assert_passed(run_case(tmp_path, {}))
    assert len(outside.requests) == 1


def test_the_servers_pii_policy_is_applied_to_all_of_it_and_it_still_passes(up, tmp_path, outside):
    policy = """{detectors: [email], fields: {full_name: [holder]},
      trusted_destinations: {billing: [email]}}"""
    body = """const url = `/people/${variables.mail}`;
    const found = await tools.rest__request({ method: 'GET', url });
    const encoded = `/find?mail=${encodeURIComponent(variables.mail)}`;
    await tools.rest__request({ method: 'GET', url: encoded });
    await tools.rest__request({ method: 'POST', url: '/notes', body: { to: variables.mail } });"""
    required = {
        "requires": [{"name": "mail", "format": "email", "type": "string"}],
        "returns": ["who"],
    }
    state = {"run": body + store("{ who: JSON.parse(found).body.holder }"), **allow(BILLING)}
    files = flow({"only": state | {"triggers": {"manual": required}}}) | {".pii.yaml": policy}
    files |= config(connections=billing(outside))
    api = up(files, HOOKLINE_PII_POLICY=tmp_path / "env/.pii.yaml")
    outside.script(Answer({"holder": "Marta Okonkwo"}))
    id = api.run(variables={"mail": "marta@example.org"}, message="Regards, Marta")["id"]

    text = written(api, tmp_path / "copy", files, id)

    assert not re.search("marta|okonkwo", text, re.I) and "PII_EMAIL_1@example.com" in text
    assert_passed(run_case(tmp_path / "copy", {}))
    assert_passed(run_case(tmp_path / "copy", {}, HOOKLINE_PII_POLICY=tmp_path / "env/.pii.yaml"))


@on_sqlite
def test_it_fails_on_other_results_and_on_a_new_call_whose_failure_is_caught(
    api, tmp_path, outside
):
    def files(run):
        return flow({"only": {"run": run, **allow(BILLING)}}) | config(connections=billing(outside))

    keeps = store("{ verdict: 'yes', id: `r${Math.random()}`, at: Date.now() }")
    deletes = "try { await tools.rest__request({ method: 'DELETE', url: '/all' }) } catch {}\n"
    api.publish(files(keeps))
    written(api, tmp_path, files(keeps), api.run()["id"])

    assert_passed(run_case(tmp_path, {}))
    assert verdicts(run_case(tmp_path, files(keeps.replace("yes", "no"))))[-1] == "failed"
    assert re.search(
        "forbids this call.*/all", error_of(run_case(tmp_path, files(deletes + keeps)))
    )
    assert outside.requests == []


@on_sqlite
def test_a_scripts_output_is_asserted(api, tmp_path):
    def files(result):
        meta = "export const meta = { name: 'flow', description: 'Counts.' }"
        return {"workflows/flow/workflow.mjs": f"{meta}\nreturn {result}"}

    for name, result in {"fixed": "{ n: 2 }", "varying": "[1798318800000]"}.items():
        api.publish(files(result))
        written(api, folder := tmp_path / name, files(result), api.run()["id"])

        assert_passed(run_case(folder, {}))
        assert verdicts(run_case(folder, files("{ n: 3 }")))[-1] == "failed"


@on_sqlite
def test_it_replaces_no_file_and_names_what_is_wrong(api, tmp_path):
    api.publish(files := flow({"only": {"run": ""}}))
    id = api.run()["id"]
    before = written(api, tmp_path, files, id)

    assert "exists" in to_case(api, tmp_path, id, "real").stderr
    assert "NAME" in to_case(api, tmp_path, id, "../up").stderr
    assert "no session" in to_case(api, tmp_path, "ses_none").stderr
    (tmp_path / "elsewhere").mkdir()
    assert "no folder" in to_case(api, tmp_path / "elsewhere", id).stderr
    assert to_case(api, tmp_path / "elsewhere", id, "--print").stdout == before
