"""Runs with no server and no environment, and the commands that follow and steer runs."""

import json
import os
import pty
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.scripts.support import META, launch, workers_in
from tests.support.files import ENDINGS, TRIVIAL, flow, review
from tests.support.marks import on_sqlite
from tests.support.processes import API_KEY, HOOKLINE, Process, environment, hookline, write_files
from tests.support.waiting import until

HALFWAY = META + "phase('Read')\nreturn [await agent('a'), await agent('hold'), await agent('c')]"
RESULT = ["<a>", "<hold>", "<c>"]


@pytest.fixture
def here(folder, echo):
    """Runs a command in an empty folder, with a model and no more."""
    return lambda *words, **more: hookline(*words, cwd=folder, **echo.variables | more)


def in_foreground(folder, echo):
    write_files(folder, {"half.mjs": HALFWAY})
    process = Process("run", "half.mjs", cwd=folder, serves=False, **echo.variables)
    echo.until_asked("hold")
    return process, process.find(r"Session (ses_\w+)")[1]


def test_a_script_runs_by_its_path_with_the_result_alone_on_standard_output(here, folder):
    main = "phase('Tag'); log('\\x1b[2J')\nreturn [await pipeline(args.notes, n => agent(n)), await workflow({ scriptPath: './part.mjs' }), await workflow('named')]"  # noqa: E501
    files = {"my scripts/tag.js": "\ufeff" + (META + main).replace("\n", "\r\n")}
    files |= {"my scripts/part.mjs": META + "return 1", "workflows/named.mjs": META + "return 2"}
    write_files(folder, files)

    done = here("run", "my scripts/tag.js", "--args", '{"notes": ["é"]}')

    assert (done.returncode, json.loads(done.stdout)) == (0, [["<é>"], 1, 2])
    assert "▸ Tag" in done.stderr and "✓ a1 é" in done.stderr and "\x1b" not in done.stderr
    [session] = json.loads(here("sessions", "list", "--roots", "--json").stdout)["items"]
    assert (session["attributes"], session["usage"]["output_tokens"]) == ({"script": "demo"}, 10)
    assert (folder / ".hookline/.gitignore").read_text() == "*\n"


def test_args_are_json_or_text_or_inherited_and_a_file_wins(here, folder):
    write_files(folder, {"workflows/echo.mjs": META + "return args", "args.json": "\ufeff[1]"})

    assert here("run", "echo", "--args", "plain text").stdout == "plain text\n"
    from_file = here("run", "echo", "--args", "2", "--args-file", "args.json", "--json")
    first = json.loads(from_file.stdout)
    assert first["output"] == [1]
    assert json.loads(here("run", "echo", "--resume-from", first["id"]).stdout) == [1]
    broken = here("run", "echo", "--args", "{broken")
    assert (broken.returncode, "malformed" in broken.stderr) == (2, True)


@pytest.mark.parametrize(
    ("script", "words", "fault"),
    [
        (META + "\nlet let", [], "s.mjs:3:"),
        (META + "Date.now()", [], "Date.now() is not allowed"),
        (META + "await parallel([() => agent('a')])", [], "agent() needs a back end"),
        (META + "await agent('a')", ["--model", "openai/x"], "OPENAI_API_KEY is not set"),
        (META + "await agent('a')", ["--model", "gpt"], "openai/NAME or anthropic/NAME"),
        (META + "await agent('a')", ["--harness", "kodex"], "the harness 'kodex'"),
        (META + "await workflow({ scriptPath: '../out.mjs' })", [], "lies outside"),
    ],
)
def test_a_mistake_is_named(folder, script, words, fault):
    write_files(folder, {"s.mjs": script, "../out.mjs": META})
    done = hookline("run", "s.mjs", *words, cwd=folder)
    assert (done.returncode, done.stdout, fault in done.stderr) == (1, "", True), done.stderr


def test_a_mistyped_name_and_a_model_beside_a_harness_are_refused(folder):
    typo = hookline("run", "reveiw", cwd=folder)
    both = hookline("run", "review", "--harness", "codex", "--model", "openai/x", cwd=folder)

    assert (typo.returncode, "Did you mean 'review'" in typo.stderr) == (1, True), typo.stderr
    assert (both.returncode, "its own model" in both.stderr) == (2, True)


def test_validate_checks_one_script_and_scripts_lists_those_with_names(folder):
    write_files(folder, {"workflows/good.mjs": META, "bad.js": "return 1"})

    good, bad = (
        hookline("validate", name, cwd=folder) for name in ("workflows/good.mjs", "bad.js")
    )
    listed = json.loads(hookline("scripts", "--json", cwd=folder).stdout)["items"]

    assert (good.returncode, bad.returncode, "bad.js:1:1: error: meta:" in bad.stdout) == (
        0,
        1,
        True,
    )
    names = [each["name"] for each in listed]
    assert names == ["understand", "design", "review", "research", "migrate", "good"]


def test_a_harness_here_has_the_callers_folder_and_variables(folder, stand_in):
    write_files(folder, {"s.mjs": META + "return agent('a')"})
    path = f"{stand_in.bin}:{os.environ['PATH']}"

    done = hookline(
        "run", "s.mjs", "--harness", "claude", cwd=folder, PATH=path, HOOKLINE_API_KEY="k"
    )

    [call] = stand_in.calls
    assert (done.stdout, call["cwd"], call["env"]["PATH"]) == ("<a>\n", str(folder), path)
    assert "HOOKLINE_API_KEY" not in call["env"]


def test_a_killed_run_is_resumed_and_then_edited_paying_for_no_finished_call(here, folder, echo):
    process, id = in_foreground(folder, echo)
    process.stop(signal.SIGKILL)
    echo.free("hold")
    watched = here("sessions", "watch", id)
    assert "◐ a2 hold" in watched.stdout and f"sessions resume {id}" in watched.stderr
    write_files(folder, {"half.mjs": HALFWAY.replace("'c'", "'d'")})

    second = json.loads(here("sessions", "resume", id, "--json").stdout)
    third = here("sessions", "resume", second["id"], "half.mjs")

    assert (second["output"], json.loads(third.stdout)) == (RESULT, ["<a>", "<hold>", "<d>"])
    assert echo.tasks == ["a", "hold", "hold", "c", "d"]
    assert "⤳ a2 hold" in third.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_in_the_foreground(folder, echo, how):
    process, _ = in_foreground(folder, echo)
    with process:
        assert process.stop(how) == 1
        assert f"stopped by admin: {how.name}" in process.output and '"<a>"' in process.output


def test_a_detached_run_is_steered_and_outlives_its_process(here, folder, echo):
    write_files(folder, {"half.mjs": HALFWAY})
    id = here("run", "half.mjs", "--detach").stdout.strip()
    echo.until_asked("hold")

    assert here("sessions", "control", id, "restart-agent", "--agent", "a2").returncode == 0
    echo.until_asked("hold", "hold")
    [pid] = workers_in(folder)
    os.kill(pid, signal.SIGKILL)
    until(lambda: not workers_in(folder))
    echo.free("hold")
    followed = here("sessions", "watch", id, "--follow")

    assert "completed  3 done" in followed.stdout and "✓ a3 c" in followed.stdout
    assert echo.tasks == ["a", "hold", "hold", "hold", "c"]
    until(lambda: not workers_in(folder))


def test_a_detached_machine_waits_for_a_decision_that_is_made_here(here, folder):
    write_files(folder, flow({"ask": review(), **ENDINGS}))
    id = here("run", "flow", "--detach").stdout.strip()
    assert "awaiting_decision" in here("sessions", "show", id, "--wait", 60).stdout
    [decision] = json.loads(here("decisions", "list", "--json").stdout)["items"]

    assert here("decisions", "decide", decision["id"], "paid").returncode == 0

    assert here("sessions", "watch", id, "--follow").stdout.endswith("• ask\n• paid\n")


def test_with_the_url_local_a_session_is_started_and_made_a_case_here(here, folder):
    write_files(folder, TRIVIAL)

    started = here("sessions", "start", "flow", "--wait", 60, "--json", HOOKLINE_URL="local")
    session = json.loads(started.stdout)
    here("sessions", "to-case", session["id"], "first")

    assert session["status"] == "completed"
    assert (folder / "workflows/flow/tests/first.test.yaml").is_file()


@on_sqlite
def test_on_a_terminal_a_servers_run_is_drawn_as_a_live_tree(served, echo, tmp_path):
    id = launch(served, "phase('[red]Read')\nreturn pipeline(['a', 'hold'], x => agent(x))")
    server = {
        "HOOKLINE_URL": served.server.url,
        "HOOKLINE_API_KEY": API_KEY,
        "HOOKLINE_ENV": served.name,
    }
    ours, theirs = pty.openpty()
    command = [HOOKLINE, "sessions", "watch", id, "--follow"]
    with subprocess.Popen(
        command, stdout=theirs, env=environment(server | {"TERM": "xterm"}), cwd=tmp_path
    ) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while True:
                screen += os.read(ours, 65536)
                if "◐ a2 hold".encode() in screen:
                    echo.free("hold")
    os.close(ours)

    assert process.returncode == 0
    assert "▸ [red]Read" in screen.decode() and "• [red]Read  2 done" in screen.decode()
    resumed = hookline("sessions", "resume", id, cwd=tmp_path, **server)
    assert (json.loads(resumed.stdout), len(echo.tasks)) == (["<a>", "<hold>"], 2)
    assert list(Path(tmp_path).iterdir()) == []
