"""The examples, from a signed webhook to a finished session, against the real process."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.models import call, go, together
from tests.support.processes import Process, environment, hookline
from tests.support.waiting import require

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/*/hookline.yaml"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_each_example_is_valid_with_no_warning(example):
    assert json.loads(hookline("validate", example, "--json").stdout) == {
        "valid": True,
        "problems": [],
    }


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_webhook_to_agent_to_mail_to_page_to_completed(
    up, tmp_path, database, models, mailbox, provider
):
    def write(text):
        return call("write_file", file_path="scratchpad/reply.md", content=text)

    def put(**variables):
        return call("archmax_set_variables", variables=variables)

    script = models.script(
        provider,
        [
            together(put(label="question"), write("Thanks!"), go("review")),
            together(
                put(label="bug"),
                write("Thanks. We see the fault in ${{repository}}."),
                go("review"),
            ),
            together(put(outcome="answered"), call("read_file", file_path="scratchpad/reply.md")),
            "Thanks. We see the fault.",
        ],
    )
    folder = shutil.copytree(
        ROOT / "examples/triage", tmp_path / "env", ignore=shutil.ignore_patterns(".*")
    )
    with (folder / "hookline.yaml").open("a") as settings:
        settings.write(f"channels: {json.dumps({'mail': mailbox.channel})}\n")
    values = {"provider": provider, "model": script.name, "base_url": script.model["base_url"]}
    secrets = {"HOOKLINE_SECRET_GITHUB": "from github", "HOOKLINE_SECRET_LLM": "sk-test"}
    api = up(
        {},
        *(f"--var={k}={v}" for k, v in values.items()),
        HOOKLINE_DATABASE_URL=database,
        **secrets,
    )

    sent = hookline(
        "send",
        "github",
        "samples/issue-opened.json",
        "--event",
        "issues",
        "--json",
        cwd=folder,
        HOOKLINE_URL=api.server.url,
        **secrets,
    )
    [id] = json.loads(sent.stdout)["sessions"]
    api.http.post(
        mailbox.link("maintainer@example.com"), data={"choice": "draft", "comment": "It is a bug."}
    )
    link = mailbox.link("maintainer@example.com", 2)
    page = api.http.get(link).text
    api.http.post(link, data={"choice": "answer"})

    session = api.finished(id)
    assert "Export stops at the first name" in mailbox.to("maintainer@example.com")["Subject"]
    assert "We see the fault in example-org/ledger." in page
    assert "It is a bug." in script.asked[1].results_of("archmax_note")[-1]
    assert (session["status"], session["key"]) == ("completed", "example-org/ledger#41")
    assert (session["returns"], session["reply"]) == (
        {"label": "bug", "outcome": "answered"},
        "Thanks. We see the fault.",
    )


@pytest.mark.timeout(600)
def test_a_fresh_installation_runs_the_demo_with_its_console_and_without_node(tmp_path):
    require(shutil.which("npm"), "Node")

    def run(*command, env=None):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--no-compile", *tmp_path.glob("*.whl"))
    # Compiling what is in use takes several starts' time, and is no part of the wait for one.
    imports = "import hookline_cli.main, hookline_cli.serving.demo, hookline_gateway.api.app"
    run("venv/bin/python", "-c", imports, env=environment({}))

    with Process("demo", "--port", 0, program=tmp_path / "venv/bin/hookline", cwd=tmp_path) as demo:
        link = demo.find(r"Link for finance@example.com: (\S+)")[1]
        assert re.search(
            "184.50 EUR.*Example Café", httpx2.get(link, trust_env=False).text, re.DOTALL
        )
        httpx2.post(link, data={"choice": "accept"}, trust_env=False)

        demo.find("The session is completed: The dispute over 184.50 EUR was accepted by finance@")
        with httpx2.Client(base_url=demo.url, trust_env=False) as http:
            script = http.get(re.search(r'src="\./(assets/.+?\.js)"', http.get("/").text)[1])
        assert (script.status_code, script.headers["content-encoding"]) == (200, "gzip")
        assert demo.stop() == 0

    again = ("venv/bin/pip", "install", "--force-reinstall", "--no-deps", "--no-compile")
    run(*again, *tmp_path.glob("*.tar.gz"), env=os.environ | {"PATH": str(tmp_path / "venv/bin")})
    with Process("demo", "--port", 0, program=tmp_path / "venv/bin/hookline", cwd=tmp_path) as demo:
        assert "needs Node.js" in httpx2.get(demo.url, trust_env=False).text
