"""What a scripted model says in the examples' cases.

`python -m tests.support.examples` makes their recordings again.
"""

import json
import shutil
import tempfile
from pathlib import Path

from typer.testing import CliRunner

from hookline_cli.main import app
from tests.support.mcp_server import serve_mcp
from tests.support.models import ModelServer, call, go, together
from tests.support.processes import hookline
from tests.support.shop import Shop

EXAMPLES = Path(__file__).parents[2] / "examples"
LABEL = "a scripted model (tests/support/examples.py), not a real one"
CLAIM_FIELDS = ("claimant", "email", "policy", "iban")
CLAIMS_POLICY = {"HOOKLINE_PII_POLICY": EXAMPLES / "claims/pii.yaml"}

_FIRST = "Thank you for the report. The export seems to stop at the first accent."
_REVISED = f"{_FIRST} Could you attach a sample file?"
_TRIAGE = [
    call("archmax_get_variables"),
    together(
        call("archmax_set_variables", variables={"label": "bug"}),
        call("write_file", file_path="scratchpad/reply.md", content=_FIRST),
    ),
    go("review"),
    call("write_file", file_path="scratchpad/reply.md", content=_REVISED),
    go("review"),
    together(
        call("archmax_set_variables", variables={"outcome": "answered"}),
        call("read_file", file_path="scratchpad/reply.md"),
    ),
    _REVISED,
    json.dumps({"score": 1, "pass": True, "reason": "It only asks for a file."}),
]
_ORDER = {"customer": "${{customer}}", "order": "A-7"}
_SUPPORT = [
    together(
        call("shop__find_order", **_ORDER),
        call("read_file", file_path="skills/refund-policy/SKILL.md"),
        call("sessions__set_attributes", attributes={"order": "A-7"}),
    ),
    call("archmax_workflow_refund", **_ORDER, cents=4900, reason="It arrived broken."),
    go("reply"),
    "We are sorry about the teapot. Your 49.00 EUR are on their way back to you.",
    json.dumps({"verdict": "ok"}),
]


def _feedback_work(asked):
    prompt = asked.users[0]
    topic = "product" if "lid" in prompt else "delivery"
    if "Name the topic" in prompt:
        return json.dumps({"topic": topic})
    return f"Customers are unhappy with the {topic}."


def claims_work(asked):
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
        body = {key: case[key] for key in CLAIM_FIELDS} | {"amount": 950, "status": "settled"}
        return call("rest__request", method="POST", url="/claims", body=body)
    return prompt


def copy_of(example, scratch):
    """A folder that is ready to run."""
    if example == "claims":
        return install_claims(scratch)
    return shutil.copytree(EXAMPLES / example, scratch / "env", ignore=shutil.ignore_patterns(".*"))


def install_claims(scratch):
    registry, folder = str(scratch / "registry"), copy_of("claims/environment", scratch)
    for package in (EXAMPLES / "claims/packages").iterdir():
        done = CliRunner().invoke(app, ["package", "publish", str(package), "--registry", registry])
        assert (done.exit_code, "warning" in done.output) == (0, False), done.output
    done = hookline("catalog", "install", "motor-claim", "--dir", folder, "--registry", registry)
    assert done.returncode == 0, done.stderr
    return folder


def _record(models, folder, replies, *flags, **variables):
    # Under the name that the examples give, which is a part of each recorded request.
    models.scripts["claude-sonnet-5-5"] = models.script("anthropic", replies)
    flags = "--record", "--label", LABEL, f"--var=base_url={models.url}", *flags
    done = hookline("test", folder, *flags, HOOKLINE_SECRET_LLM="scripted", **variables)
    print(done.stdout, done.stderr)
    assert done.returncode == 0


def main():
    with ModelServer() as models, tempfile.TemporaryDirectory() as scratch:
        _record(models, EXAMPLES / "triage", _TRIAGE)
        _record(models, EXAMPLES / "feedback", [_feedback_work] * 5)
        with serve_mcp(Shop().server) as url:
            _record(models, EXAMPLES / "support", _SUPPORT, f"--var=shop={url}")
        folder = install_claims(Path(scratch))
        _record(models, folder, [claims_work] * 30, **CLAIMS_POLICY)
        for recording in folder.glob("workflows/motor-claim/tests/*.recording.json"):
            shutil.copy(recording, EXAMPLES / "claims/packages/motor-claim/payload/tests")


if __name__ == "__main__":
    main()
