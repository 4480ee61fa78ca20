"""Cases for deployments."""

import json

from tests.cases.support import assert_passed, error_of, run_cases, sample, verdicts
from tests.support.files import deployment, flow, source

AMOUNT = {"manual": {"requires": [{"name": "amount", "type": "integer"}]}}
FLOWS = flow({"only": {"run": "", "triggers": AMOUNT}}) | flow({"only": {"run": ""}}, "audit")
ROUTED = FLOWS | deployment(
    {"when": "event == 'refund'", "key": "body.order", "inputs": {"amount": "body.amount"}},
    {"workflow": "audit", "when": "query.audit == 'yes'", "message": "headers['x-note']"},
)
BODY = {"order": 7, "amount": 40}
FIRES = {"workflow": "flow", "key": 7, "inputs": {"amount": 40}}


def test_a_sample_passes_with_exactly_the_routes_that_it_names(tmp_path):
    both = [FIRES, {"workflow": "audit", "message": "/^Look/", "key": None}]
    keys = {"event": "refund", "query": {"audit": "yes"}, "headers": {"X-Note": "Look here."}}
    files = ROUTED | sample("both", body=BODY, fires=both, **keys)
    files |= sample("none", body=BODY, fires=[])
    files |= sample("file", body={"from": "a.json"}, fires=[FIRES])
    files["deployments/in/tests/a.json"] = json.dumps(BODY)
    files["deployments/in/tests/a.request.json"] = '{"headers": {"x-event-type": "refund"}}'
    refused = [{"workflow": "flow", "reason": "amount"}]
    files |= sample("bad", event="refund", body=BODY | {"amount": "x"}, fires=[], rejects=refused)
    files |= sample("garbled", body="{", fires=[], rejects=[{"reason": "/malformed/"}])

    assert_passed(*run_cases(tmp_path, files).values())


def test_a_sample_fails_with_what_the_routes_made_of_it(tmp_path):
    files = ROUTED | sample("filtered", event="charge", body=BODY, fires=[FIRES])
    files |= sample("extra", event="refund", body=BODY, fires=[])
    files |= sample("input", event="refund", body=BODY | {"amount": 41}, fires=[FIRES])
    files |= sample("rejected", event="refund", body={"order": 7}, fires=[])
    files |= sample("orphan", "inn", fires=[]) | sample("silent", body=BODY)

    results = run_cases(tmp_path, files)

    assert "`when` is false: event == 'refund'" in results["filtered"]["attempts"][0]["notes"][0]
    assert verdicts(results["extra"]) == ["failed", "passed"]
    [wrong] = [c for c in results["input"]["attempts"][0]["checks"] if c["verdict"] == "failed"]
    assert (wrong["expected"], wrong["actual"]) == ('{"amount":40}', '{"amount":41}')
    assert verdicts(results["rejected"]) == ["passed", "failed"]
    assert "Did you mean 'in'?" in error_of(results["orphan"])
    assert "fires: this key is required" in error_of(results["silent"])


def test_every_kind_of_source_can_have_samples(tmp_path):
    def route(expression):
        return {"workflow": "audit", "inputs": {"seen": expression}}

    def fires(value):
        return [{"workflow": "audit", "inputs": {"seen": value}}]

    files = FLOWS | source(route("scheduled_at"), name="a", type="schedule", cron="@daily")
    files |= sample("schedule", "a", clock="2027-01-05", fires=fires("2027-01-05T00:00:00Z"))
    files |= source(route("[status, returns.n]"), name="b", type="completion", workflow="flow")
    files |= sample("completion", "b", body={"returns": {"n": 1}}, fires=fires(["completed", 1]))
    files |= sample("slip", "b", body={"return": {}}, fires=[])
    files |= source(route("[key, body.n]"), name="c", type="kafka", topic="orders")
    files |= sample("topic", "c", key="k", body={"n": 1}, fires=fires(["k", 1]))
    files |= source(route("text"), name="d", type="chat", sender="http", secret={"secret": "s"})
    files |= sample("chat", "d", body={"text": "Hi"}, fires=fires("Hi"))
    files |= source(
        route("event"), name="e", type="webhook", sender="graph", secret={"secret": "s"}
    )
    files |= sample("graph", "e", body={"value": [{"changeType": "new"}]}, fires=fires("new"))
    files |= sample("no-items", "e", body={"changeType": "new"}, fires=[])
    idle = {"a": {"headers": {}}, "b": {"key": "k"}, "c": {"query": {}}, "d": {"event": "x"}}
    for name, keys in idle.items():
        files |= sample(name, name, fires=[], **keys)

    results = run_cases(tmp_path, files)

    assert all("source has no use for this" in error_of(results.pop(name)) for name in idle)
    assert "Microsoft Graph reads" in error_of(results.pop("no-items"))
    assert "Did you mean 'returns'?" in error_of(results.pop("slip"))
    assert_passed(*results.values())
