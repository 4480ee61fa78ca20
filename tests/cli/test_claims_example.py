"""The claims example: built, published, installed, and run under its PII policy."""

import json
import re
import shutil
import signal
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hookline_cli.main import app
from tests.support.http_server import Answer
from tests.support.models import call
from tests.support.processes import hookline
from tests.support.waiting import until

EXAMPLE = Path(__file__).parents[2] / "examples/claims"
REPORT = json.loads((EXAMPLE / "environment/samples/accident.json").read_text())
ENTERED = {key: REPORT[key] for key in ("claimant", "email", "policy", "iban")}
PERSONAL = "Marta|Okonkwo|okonkwo|7946|482913|WEST"


def work(asked):
    """Each agent, as a model that only passes on what it is given."""
    prompt = asked.users[0]
    case = json.JSONDecoder().raw_decode(prompt)[0]
    if asked.results:
        return list(asked.results.values())[-1]
    if "GET /policies" in asked.system:
        return call("rest__request", method="GET", url=f"/policies/{case['policy']}")
    if "Read your memory" in asked.system:
        return call("memory__set", key=case["policy"], value="3 December")
    if "POST /claims" in asked.system:
        body = {key: case[key] for key in ENTERED} | {"amount": 950, "status": "settled"}
        return call("rest__request", method="POST", url="/claims", body=body)
    return prompt


@pytest.fixture
def installed(tmp_path):
    registry, hidden = str(tmp_path / "registry"), shutil.ignore_patterns(".*")
    folder = shutil.copytree(EXAMPLE / "environment", tmp_path / "env", ignore=hidden)
    for package in (EXAMPLE / "packages").iterdir():
        done = CliRunner().invoke(app, ["package", "publish", str(package), "--registry", registry])
        assert (done.exit_code, "warning" in done.output) == (0, False), done.output
    done = hookline("catalog", "install", "motor-claim", "--dir", folder, "--registry", registry)
    assert done.returncode == 0, done.stderr


def test_one_claim_is_entered_with_real_values_also_when_killed_during_the_write(
    installed, up, database, models, outside
):
    script, gate = models.script("anthropic", [work] * 30), threading.Event()
    policy = Answer({"holder": REPORT["claimant"], "excess": 300})
    outside.script(policy, Answer({"id": "C-1"}, 201), policy, Answer(gate=gate))
    values = {"model": script.name, "base_url": models.url, "records": outside.url}
    api = up(
        {},
        *(f"--var={name}={value}" for name, value in values.items()),
        HOOKLINE_DATABASE_URL=database,
        HOOKLINE_LEASE="1s",
        HOOKLINE_PII_POLICY=EXAMPLE / "pii.yaml",
        HOOKLINE_SECRET_LLM="sk-test",
        HOOKLINE_SECRET_PORTAL="hook-secret-for-tests",
    )
    assert "warning" not in api.server.output

    first = api.finished(api.fire("accident", REPORT))
    assert (first["status"], "C-1" in first["output"]) == ("completed", True)
    assert len(api.list("/sessions", parent=first["id"])) == 6
    assert [each.path for each in outside.requests] == ["/policies/POL-482913", "/claims"]

    second = api.fire("accident", REPORT | {"report": "R-2042"})
    until(lambda: len(outside.writes) == 2)
    api.server.stop(signal.SIGKILL)
    api.server.start()
    assert api.rested(second)["status"] == "escalated"
    api.decide(second, "done", comment='{"id": "C-2"}')

    assert "C-2" in api.finished(second)["output"]
    claim = ENTERED | {"amount": 950, "status": "settled"}
    assert [each.json for each in outside.writes] == [claim, claim]
    assert not re.search(PERSONAL, json.dumps([asked.body for asked in script.asked]))
    assert len(api.list("/agents/fraud-screener/memory")) == 1
