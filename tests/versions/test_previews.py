"""What a publish would do, through the API and `publish --dry-run`."""

import json
import shlex
import sys
import threading

import pytest

from tests.pipelines.support import Cast
from tests.support.api import Api
from tests.support.files import ENDINGS, TRIVIAL, config, deployment, flow, review, source
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.models import Reply
from tests.support.processes import hookline, write_files
from tests.support.waiting import until
from tests.versions.support import ASKING, SCRIPT, command, current, edition, preview

RENAMED = flow({"check": review(), **ENDINGS})
OTHER = flow({"only": {"run": ""}}, "other")


def groups(found, *keys):
    return sorted(tuple(each[key] for key in keys) for each in found["sessions"])


@on_both_databases
def test_a_preview_lists_what_differs_and_names_the_version_that_publishing_makes(api):
    declared = config(vars=dict.fromkeys("abcd", ""))
    old = api.publish(edition(1) | declared | {"old.md": ""}, a="1", b="1", c="1")
    files, values = edition(2) | declared | {"new.md": ""}, {"a": "1", "b": "2", "d": "1"}

    found = preview(api, files, **values)

    assert found["changes"] == {
        "files": {"added": ["new.md"], "changed": [SCRIPT], "removed": ["old.md"]},
        "vars": {"added": ["d"], "changed": ["b"], "removed": ["c"]},
    }
    assert (found["current"], found["publishable"]) == (old, True)
    assert found["version"] == api.publish(files, **values)


@on_both_databases
def test_a_preview_stores_nothing(api):
    old = api.publish(TRIVIAL)

    new = preview(api, TRIVIAL | source(type="schedule", every="1h"))["version"]

    assert api.request("GET", f"/versions/{new}").status_code == 404
    assert (current(api), api.list("/schedules"), len(api.list("/audit"))) == (old, [], 1)


@on_both_databases
def test_an_environment_can_be_previewed_before_it_exists(api):
    found = preview(api, TRIVIAL)

    assert (found["current"], found["changes"]["files"]["added"]) == (None, sorted(TRIVIAL))
    assert api.request("GET", "/versions").status_code == 404


@on_sqlite
def test_an_author_cannot_preview_an_environment_that_does_not_exist(api):
    api.publish(TRIVIAL)
    author = Api(api.server, "not-yet-made", key=api.as_role("author").key)

    with author.http:
        assert author.post("/versions/preview", files={}).status_code == 403


@on_sqlite
@pytest.mark.parametrize(
    "fault",
    [
        deployment({"workflow": "flwo"}),
        deployment(secret={"secret": "absent"}),
        config(vars={"rule": None}) | deployment({"when": {"var": "rule"}}),
    ],
    ids=["mistake", "secret", "value"],
)
def test_a_previews_errors_are_those_for_which_publishing_refuses(api, fault):
    found = preview(api, TRIVIAL | fault)

    errors = [each["text"] for each in found["problems"] if each["severity"] == "error"]
    assert (found["publishable"], errors) == (
        False,
        api.try_publish(TRIVIAL | fault).json()["problems"],
    )


@on_sqlite
def test_a_warning_is_listed_and_refuses_nothing(api):
    found = preview(api, TRIVIAL | {"deployments/notes.txt": ""})

    assert found["publishable"]
    assert [(each["file"], each["severity"]) for each in found["problems"]] == [
        ("deployments/notes.txt", "warning")
    ]


@on_both_databases
def test_unfinished_sessions_are_counted_by_version_unless_theirs_would_be_current(api):
    first = api.publish(ASKING | OTHER)
    api.run(), api.run(), api.run("other")
    second = api.publish(RENAMED)
    api.run()
    keys = ("version", "workflow", "state", "status", "count")
    on_first = (first, "flow", "ask", "awaiting_decision", 2)
    on_second = (second, "flow", "check", "awaiting_decision", 1)

    assert groups(preview(api, TRIVIAL), *keys) == sorted([on_first, on_second])
    assert groups(preview(api, RENAMED), *keys) == [on_first]


@on_both_databases
def test_a_session_counts_under_the_version_of_its_latest_turn(api):
    api.publish(ASKING)
    id = api.start()
    api.decide(id, "paid")
    second = api.publish(ASKING | OTHER)
    api.say(id, message="Again.")

    assert groups(preview(api, ASKING), "version", "count") == [(second, 1)]


@on_both_databases
def test_another_environments_sessions_are_not_counted(api):
    api.publish(ASKING)
    api.run()
    other = Api(api.server, api.name + "-other")

    with other.http:
        assert preview(other, TRIVIAL)["sessions"] == []


@on_sqlite
@pytest.mark.parametrize(
    ("files", "missing"),
    [
        (ASKING | OTHER, None),
        (RENAMED, "state"),
        (OTHER, "workflow"),
        ({"workflows/flow/workflow.yaml": "states: ["}, None),
        (flow({"start": {"run": ""}, "ask": {"type": "humane"}}), None),
    ],
    ids=["kept", "state", "workflow", "unreadable", "faulty"],
)
def test_sessions_are_flagged_when_the_new_files_lack_their_workflow_or_state(api, files, missing):
    api.publish(ASKING)
    api.run()

    assert groups(preview(api, files), "missing") == [(missing,)]


@on_sqlite
def test_a_pipelines_steps_are_its_states(api, models):
    gate = threading.Event()
    cast = Cast(models, writer=[Reply("Done.", gate=gate)])
    files = cast.files({"name": "write", "agent": "writer"})
    api.publish(files)
    api.start(message="Go.")
    until(lambda: cast.asked("writer"))

    kept = preview(api, files | OTHER)
    renamed = preview(api, cast.files({"name": "draft", "agent": "writer"}))
    gate.set()

    assert groups(kept, "workflow", "missing") == [("agents/writer", None), ("flow", None)]
    assert groups(renamed, "workflow", "missing") == [("agents/writer", None), ("flow", "state")]


def test_a_scripts_phases_and_its_harnesses_are_never_flagged(up):
    script = """
        export const meta = { name: 'flow', description: 'Waits.' };
        phase('Wait');
        return await agent('Go.');
    """
    files = {"workflows/flow/workflow.mjs": script} | config(scripts={"flow": {"harness": "own"}})
    waiting = shlex.join([sys.executable, "-c", "import signal; signal.pause()"])
    api = up(files, HOOKLINE_HARNESSES="own", HOOKLINE_HARNESS_COMMAND_OWN=waiting)
    api.start()
    until(lambda: len(api.list("/sessions", status="running")) == 2)

    assert groups(preview(api, files | OTHER), "missing") == [(None,), (None,)]


@on_sqlite
def test_a_dry_run_prints_files_diagnostics_and_sessions(api, tmp_path):
    old = api.publish(ASKING)
    api.run()
    folder = write_files(tmp_path, RENAMED | {"deployments/notes.txt": ""})

    done = command(api, "publish", folder, "--dry-run")

    words = " ".join(done.stdout.split())
    assert (done.returncode, current(api)) == (0, old)
    assert "added deployments/notes.txt changed workflows/flow/workflow.yaml" in words
    assert "deployments/notes.txt:1:1: warning: this is passed over" in words
    assert f"{old} flow ask awaiting_decision 1 the new files have no such state" in words
    assert words.endswith(f"in place of {old}.")


@on_sqlite
@pytest.mark.parametrize("options", [(), ("--json",)], ids=["text", "json"])
def test_a_dry_run_fails_if_the_publish_would(api, tmp_path, options):
    folder = write_files(tmp_path, TRIVIAL | deployment(secret={"secret": "absent"}))

    done = command(api, "publish", folder, "--dry-run", *options)

    assert (done.returncode, "the secret 'absent' is not set" in done.stdout) == (1, True)


def test_a_dry_run_straight_to_the_database_answers_as_the_server_does(up, database, tmp_path):
    api = up(ASKING, HOOKLINE_DATABASE_URL=database)
    old = api.run()["version"]
    folder = write_files(tmp_path / "new", RENAMED)
    where = () if database else ("--data", api.folder / ".hookline")

    done = hookline(
        "publish", folder, "--dry-run", "--json", *where, HOOKLINE_DATABASE_URL=database
    )

    assert json.loads(done.stdout) == preview(api, RENAMED)
    assert current(api) == old
