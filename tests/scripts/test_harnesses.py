"""Coding agents as the back end. A stand-in executable takes their place."""

import os
import signal
from pathlib import Path

import pytest

from tests.scripts.support import META, control, git, is_running, launch, narration, result, run
from tests.support.files import TRIVIAL, config
from tests.support.marks import on_sqlite
from tests.support.processes import hookline, write_files
from tests.support.waiting import until


@pytest.fixture
def host(up, stand_in, tmp_path):
    def start(files=TRIVIAL, **variables):
        own = {
            "HOOKLINE_HARNESSES": "mine",
            "HOOKLINE_HARNESS_COMMAND_MINE": f"{stand_in.command} --flag 'a b' {{prompt}}",
            "HOOKLINE_HARNESS_DIR": tmp_path,
            "HOOKLINE_HARNESS_VARIABLES": "PATH",
        }
        return up(files, **own | variables)

    return start


def ask(task, options="{}"):
    return f"return agent({task!r}, {options})"


def isolated(task):
    return ask(task, "{ isolation: 'worktree' }")


def test_each_harness_has_its_command_and_only_the_listed_variables(host, stand_in, tmp_path):
    api = host(
        HOOKLINE_HARNESSES="codex, claude cursor,mine",
        HOOKLINE_HARNESS_VARIABLES="AGENT_API_KEY,UNSET",
        AGENT_API_KEY="the-agents-own-key",
        PATH=f"{stand_in.bin}:{os.environ['PATH']}",
    )
    task = "$(touch pwned); `touch pwned` \"' --help"
    for name in ("codex", "claude", "cursor", "mine"):
        assert result(api, ask(task), harness=name) == f"<{task}>"

    assert [[Path(c["argv"][0]).name, *c["argv"][1:-1]] for c in stand_in.calls] == [
        ["codex", "exec", "--skip-git-repo-check", "--color", "never"],
        ["claude", "-p", "--output-format", "text"],
        ["agent", "-p", "--force", "--output-format", "text"],
        ["stand-in", "--flag", "a b"],
    ]
    for call in stand_in.calls:
        assert (call["stdin"], call["cwd"]) == ("", str(tmp_path))
        assert call["env"].keys() - {"LC_CTYPE"} == {"AGENT_API_KEY"}
    assert not (tmp_path / "pwned").exists()

    assert result(api, "return agent('é'.repeat(70_000))", harness="codex") == f"<{'é' * 100}>"
    assert (stand_in.calls[-1]["argv"][-1], len(stand_in.calls[-1]["task"])) == ("-", 70_000)

    session = run(api, ask("fail"), harness="mine")
    assert (session["output"], stand_in.tasks[-2:]) == (None, ["fail", "fail"])
    assert narration(api, session["id"]) == [
        "a1 (fail) gives null: it ended with status 1: it broke with [secret]"
    ]
    assert (
        "longer than 1,000,000 bytes"
        in narration(api, run(api, ask("flood"), harness="mine")["id"])[0]
    )


@on_sqlite
def test_a_server_has_no_harness_until_its_operator_enables_it(served):
    started = served.post("/scripts/sessions", source=META, harness="codex")
    published = served.try_publish(config(scripts={"scripts/inline": {"harness": "codex"}}))

    for response in (started, published):
        assert (response.status_code, "HOOKLINE_HARNESSES" in response.text) == (422, True)


@pytest.mark.parametrize(
    ("variables", "fault"),
    [
        ({"HOOKLINE_HARNESSES": "kodex"}, "there is no harness 'kodex'"),
        ({"HOOKLINE_HARNESS_COMMAND_X": "sh -c 'run {prompt}'"}, "can only be a whole one"),
        ({"HOOKLINE_HARNESS_COMMAND_X": "run 'open"}, "cannot be read"),
    ],
)
def test_a_bad_setting_stops_the_start(tmp_path, variables, fault):
    variables = {"HOOKLINE_HARNESSES": "x"} | variables
    done = hookline("up", write_files(tmp_path, TRIVIAL), "--port", 0, **variables)
    assert (done.returncode, fault in done.stderr) == (1, True)


def test_a_missing_program_fails_the_run_and_no_repository_fails_the_call(host, stand_in):
    api = host(HOOKLINE_HARNESSES="mine,gone", HOOKLINE_HARNESS_COMMAND_GONE="no-such-agent")

    missing = run(api, "return parallel([() => agent('a')])", harness="gone")["error"]
    outside = run(api, isolated("a"), harness="mine")["error"]

    assert (missing["code"], "'no-such-agent'" in missing["reason"]) == ("no-harness", True)
    assert ("needs a git repository" in outside["reason"], stand_in.calls) == (True, [])


def test_no_process_outlives_its_attempt_a_stop_or_the_server(host, stand_in):
    files = {"workflows/flow/workflow.mjs": META + "return [await agent('a'), await agent(args)]"}
    api = host(files | config(scripts={"flow": {"harness": "mine"}}), HOOKLINE_LEASE="1s")

    def have_ended(call):
        return until(lambda: not any(map(is_running, call["pids"])))

    assert api.finished(api.start(message="litter"))["output"] == ["<a>", "<litter>"]
    assert have_ended(stand_in.call_for("litter"))

    id = api.start(message="hold stopped")
    held = stand_in.call_for("hold stopped")
    control(api, id, "stop-agent", agent="a2")
    assert api.finished(id)["output"] == ["<a>", None]
    assert have_ended(held)

    id = api.start(message="hold killed")
    held = stand_in.call_for("hold killed")
    api.server.stop(signal.SIGKILL)
    assert have_ended(held)
    stand_in.free()
    api.server.start()
    assert api.finished(id)["output"] == ["<a>", "<hold killed>"]
    assert stand_in.tasks[-3:] == ["a", "hold killed", "hold killed"]


def test_a_worktree_is_private_and_is_kept_only_if_it_has_changed(host, stand_in, repo, tmp_path):
    given = {"HOOKLINE_HARNESS_VARIABLES": "PATH,PWD", "PWD": repo, "TMPDIR": tmp_path}
    api = host(HOOKLINE_HARNESS_DIR=repo / "src", **given)
    tasks = ["look 1", "look 2", "edit a.txt", "commit b.txt", "half c.txt"]
    body = f"return pipeline({tasks}, task => agent(task, {{ isolation: 'worktree' }}))"

    session = run(api, body, harness="mine", concurrency=5)

    assert session["output"] == [f"<{task}>" for task in tasks]
    folders = {task: Path(stand_in.call_for(task)["cwd"]) for task in tasks}
    assert len(set(folders.values())) == 5 and {f.name for f in folders.values()} == {"src"}
    assert stand_in.call_for("look 1")["files"] == ["kept.txt"]
    assert stand_in.call_for("look 1")["env"]["PWD"] == str(folders["look 1"])
    assert stand_in.call_for("half c.txt")["files"] == ["c.txt", "kept.txt"]
    assert [folder.exists() for folder in folders.values()] == [False, False, True, True, True]
    said = "\n".join(narration(api, session["id"]))
    assert all(f"kept at {folders[task].parent}" in said for task in tasks[2:])
    assert git(repo, "status", "--porcelain") == "?? src/uncommitted.txt\n"

    id = launch(api, isolated("hold"), harness="mine")
    folder = Path(stand_in.call_for("hold")["cwd"])
    api.post(f"/sessions/{id}/cancel")
    until(lambda: not folder.exists() and len(git(repo, "worktree", "list").splitlines()) == 4)
