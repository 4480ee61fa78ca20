"""The claims example: built, published, installed, and run under its PII policy."""

import json
import re
import signal
import threading
from pathlib import Path

import pytest

from tests.support.examples import CLAIM_FIELDS, claims_work, install_claims
from tests.support.http_server import Answer
from tests.support.waiting import until

EXAMPLE = Path(__file__).parents[2] / "examples/claims"
REPORT = json.loads((EXAMPLE / "environment/samples/accident.json").read_text())
ENTERED = {key: REPORT[key] for key in CLAIM_FIELDS}
PERSONAL = "Marta|Okonkwo|okonkwo|7946|482913|WEST"


@pytest.fixture
def installed(tmp_path):
    install_claims(tmp_path)


def test_one_claim_is_entered_with_real_values_also_when_killed_during_the_write(
    installed, up, database, models, outside
):
    script, gate = models.script("anthropic", [claims_work] * 30), threading.Event()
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
