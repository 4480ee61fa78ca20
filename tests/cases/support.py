import json

from tests.support.files import BILLING, ENDINGS, advance, allow, flow, review, store
from tests.support.processes import hookline, write_files

PAY = """const paid = await tools.rest__request({
  method: 'POST', url: '/refunds', body: { amount: variables.amount } });
"""


def case(*steps, name="it", slug="flow", **keys):
    document = {"title": "A case", "description": "What it shows.", "steps": list(steps)} | keys
    return {f"workflows/{slug}/tests/{name}.test.yaml": json.dumps(document, indent=1)}


def sample(name="it", deployment="in", **keys):
    document = {"title": "A sample"} | keys
    return {f"deployments/{deployment}/tests/{name}.test.yaml": json.dumps(document, indent=1)}


def refunds(limit=100, pay=PAY):
    """Pays through `billing`, and asks a person above `limit`."""
    check = f"variables.amount > {limit} ? {advance('review')[:-1]} : {advance('paid')}"
    manual = {"requires": [{"name": "amount", "type": "integer"}], "returns": ["receipt"]}
    return flow(
        {
            "check": {"run": check, "to": ["review", "paid"], "triggers": {"manual": manual}},
            "review": review(approvers=["ann@example.com"]),
            **ENDINGS,
            "paid": {"run": pay + store("{ receipt: JSON.parse(paid).body }"), **allow(BILLING)},
            "declined": {"run": store("{ receipt: null }")},
        }
    )


def run_cases(folder, files, *flags, **variables):
    """Each case's result by its id, once the exit status is known to agree with them."""
    done = hookline("test", write_files(folder, files), "--json", *flags, **variables)
    assert done.stdout, done.stderr
    results = {each["name"].rpartition("/")[2]: each for each in json.loads(done.stdout)["cases"]}
    assert done.returncode == any(each["verdict"] == "failed" for each in results.values())
    return results


def run_case(folder, files, *flags, **variables):
    [result] = run_cases(folder, files, *flags, **variables).values()
    return result


def verdicts(result):
    return [check["verdict"] for check in result["attempts"][0]["checks"]]


def error_of(result):
    assert result["verdict"] == "failed"
    return result["reason"] or result["attempts"][0]["error"]


def assert_passed(*results):
    for result in results:
        assert result["verdict"] == "passed", json.dumps(result, indent=1)
