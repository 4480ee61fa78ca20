"""Mistakes by kind. What needs no process of its own runs in this one."""

import json
import os
import signal
import subprocess
import threading
from functools import cache, partial
from unittest.mock import patch

import pytest
import typer

from docs.reference.commands_page import commands
from hookline_cli.main import app
from tests.support.files import TRIVIAL
from tests.support.http_server import Answer
from tests.support.processes import HOOKLINE, environment, hookline, write_files
from tests.support.waiting import until

DATABASE = {"HOOKLINE_DATABASE_URL": "postgresql://127.0.0.1:8599/unused"}
RUN = "ses_" + "0" * 32

_command = cache(typer.main.get_command)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, outside):
    """The status and all output of a command line, whose server is `outside`."""
    monkeypatch.chdir(write_files(tmp_path, TRIVIAL | {"file": ""}))
    server = {"HOOKLINE_URL": outside.url, "HOOKLINE_API_KEY": "key"}

    def run(line, **variables):
        env = environment(server) | variables
        with patch.dict(os.environ, env, clear=True), pytest.raises(SystemExit) as ended:
            _command(app).main(line.split())
        return ended.value.code, "".join(capsys.readouterr())

    return run


def test_every_command_argument_and_flag_has_help():
    everything = [
        (name, each) for name, command in commands() for each in (command, *command.params)
    ]

    assert len(everything) > 300
    assert [(name, each.name) for name, each in everything if not each.help] == []


def test_a_mistake_on_the_command_line_is_named_and_reaches_no_server(run, outside):
    mistakes = {
        "scripts --dir absent": (2, "'absent' does not exist"),
        "validate file": (2, "file is no script"),
        "send in workflows": (2, "is a directory"),
        "pull file": (2, "'file' is a file"),
        "migrate --data file": (2, "'file' is a file"),
        "init file/below": (1, "cannot use file/below"),
        f"validate {'n' * 300}": (1, "too long"),
        "validate --var a=\udcff": (2, "is not UTF-8 text"),
        "validate --var a": (2, "write 'a' as NAME=VALUE"),
        "audit list --since 1d --until 2d": (2, "before --since"),
        "rehearse --until 8d": (2, "before --since"),
        "keys list --env=": (1, "is empty"),
        "serve gateway --port 65536": (2, "65535"),
        "run review --rerun-failures": (2, "it goes with --resume-from"),
        f"run review --resume-from {RUN}": (1, f"no run {RUN} is kept here"),
    }

    for line, (status, cause) in mistakes.items():
        found, output = run(line)
        assert (found, cause in output) == (status, True), f"{line}: {output}"
    assert outside.requests == []


def test_a_database_that_is_named_twice_is_refused(run):
    for line in ("publish", "migrate", "serve runtime", "readmit"):
        status, output = run(f"{line} --data data", **DATABASE)
        assert (status, "HOOKLINE_DATABASE_URL names a database too" in output) == (2, True)


def test_a_malformed_variable_is_named(run):
    urls = ("127.0.0.1:8599", "http://127.0.0.1:x", "http://[", "local")
    mistakes = [("HOOKLINE_URL", url) for url in urls] + [("HOOKLINE_ENV", "\udcff")]
    mistakes += [("HOOKLINE_API_KEY", key) for key in ("sécret", "secret\n")]

    for name, value in mistakes:
        status, output = run("keys list", **{name: value})
        assert (status, name in output, "cret" in output) == (1, True, False), output


def test_a_port_past_the_last_does_not_wrap_around(run, outside):
    status, output = run(
        "keys list", HOOKLINE_URL=f"http://127.0.0.1:{outside.server_port + 2**16}"
    )

    assert (status, "HOOKLINE_URL: write it like" in output, outside.requests) == (1, True, [])


@pytest.mark.parametrize(
    ("path", "content", "line", "cause"),
    [
        (".env", 'A=1\n\nHOOKLINE_PII_POLICY="pii.yaml\n', "up --port 0", ".env:3: write this"),
        (".env", b"A=\xff", "keys list", ".env is not UTF-8 text"),
        (".hookline/api-key", b"\xff", "keys list", "api-key is damaged"),
        (f".hookline/runs/{RUN}.json", "{", f"sessions resume {RUN}", "json is damaged"),
    ],
    ids=["quote", "encoding", "key", "run"],
)
def test_a_damaged_file_is_named(run, tmp_path, path, content, line, cause):
    write_files(tmp_path, {path: content})

    status, output = run(line, HOOKLINE_API_KEY="")

    assert (status, cause in output) == (1, True), output


def test_a_server_that_is_not_hookline_is_named(run, outside):
    answers = [
        *((Answer(body), "not as Hookline does") for body in ("<html>", "", [])),
        (Answer("<html>", status=502), "answered 502"),
        (Answer({"ok": True}), "Check that HOOKLINE_URL names a Hookline"),
        (Answer({"detail": "no"}, status=401), "Check HOOKLINE_API_KEY"),
        (Answer(drop=True), "It may have acted all the same"),
    ]

    for outside.default, cause in answers:
        status, output = run("sessions cancel x")
        assert (status, cause in output) == (1, True), output


def test_the_environment_is_the_flags_or_the_variables_or_that_of_the_env_file(
    run, outside, tmp_path
):
    outside.default = Answer({"items": [], "next": None})
    run("keys list")
    write_files(
        tmp_path,
        {".env": "HOOKLINE_ENV=saved", "other/.env": "HOOKLINE_ENV=other\r\n".encode("utf-16")},
    )

    run("keys list")
    run("pull other")
    run("keys list", HOOKLINE_ENV="set")
    run("keys list --env given", HOOKLINE_ENV="set")

    asked = dict.fromkeys(request.path.split("/")[3] for request in outside.requests)
    assert list(asked) == ["default", "saved", "other", "set", "given"]


def test_the_registry_may_be_named_in_the_env_file(run, tmp_path):
    write_files(tmp_path, {".env": "HOOKLINE_REGISTRY=shelf"})
    run("package init tone --type skill")

    assert run("package publish tone") == (0, "Published tone 0.1.0 to shelf.\n")
    assert json.loads(run("catalog install tone --json")[1])["items"][0]["name"] == "tone"


def test_serve_refuses_an_empty_policy_variable(run):
    status, output = run("serve runtime --port 0 --data .", HOOKLINE_PII_POLICY="")

    assert (status, "HOOKLINE_PII_POLICY is empty" in output) == (1, True), output


def test_serve_does_not_wait_for_a_damaged_sqlite_file(tmp_path):
    write_files(tmp_path, {"hookline.db": "Not a database." * 99})

    done = hookline("serve", "runtime", "--port", 0, "--data", tmp_path)

    assert (done.returncode, f"{tmp_path}: " in done.stderr) == (1, True), done.stderr
    assert "file is not a database" in done.stderr


def test_a_closed_pipe_ends_a_command_quietly(outside):
    outside.default = Answer({"items": [], "next": None})
    reading, writing = os.pipe()
    os.close(reading)
    env = environment({"HOOKLINE_URL": outside.url, "HOOKLINE_API_KEY": "key"})

    with os.fdopen(writing) as pipe:
        command = [HOOKLINE, "keys", "list", "--json"]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, env=env, check=False)

    assert (done.returncode, done.stderr) == (1, b"")


def test_ctrl_c_ends_a_command_that_waits(outside):
    outside.default = Answer(gate=threading.Event())
    env = environment({"HOOKLINE_URL": outside.url, "HOOKLINE_API_KEY": "key"})
    # A shell has its background jobs ignore the signal, and this suite may be one.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)

    command = [HOOKLINE, "keys", "list"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=env, preexec_fn=heed) as process:
        until(lambda: outside.requests)
        process.send_signal(signal.SIGINT)

        assert (process.stderr.read(), process.wait()) == (b"hookline: interrupted\n", 1)
