"""Listing, reading and restoring versions."""

import json

from tests.support.api import Api
from tests.support.files import TRIVIAL, config, deployment, source
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.processes import write_files
from tests.support.waiting import until
from tests.versions.support import SCRIPT, command, current, edition, encoded


def restore(api, id):
    response = api.post(f"/versions/{id}/restore")
    assert response.status_code == 200, response.text
    return response.json()["version"]


@on_both_databases
def test_each_version_is_listed_once_by_its_last_publication(api):
    first, second, third = (api.publish(edition(number)) for number in (1, 2, 3))
    api.as_role("author").publish(edition(1))

    page = api.get("/versions", limit=2)
    rest = api.get("/versions", limit=2, cursor=page["next"])

    listed = page["items"] + rest["items"]
    assert [(each["id"], each["current"], each["published_by"]) for each in listed] == [
        (first, True, "ann@example.com"),
        (third, False, "admin"),
        (second, False, "admin"),
    ]
    assert listed[0]["created_at"] < listed[0]["published_at"]


@on_both_databases
def test_a_version_gives_back_its_files_and_values(api):
    files = TRIVIAL | config(vars={"limit": 5}) | {"logo.png": b"\x89\x00\xff"}
    id = api.publish(files, limit="6")
    api.publish(TRIVIAL)

    found = api.get(f"/versions/{id}")

    assert (found["id"], found["files"], found["vars"]) == (id, encoded(files), {"limit": "6"})


@on_both_databases
def test_an_unknown_version_and_another_environments_are_not_found(api):
    api.publish(TRIVIAL)
    other = Api(api.server, api.name + "-other")
    with other.http:
        theirs = other.publish(TRIVIAL)

    for id in ("ver_unknown", theirs):
        assert api.request("GET", f"/versions/{id}").status_code == 404
        assert api.post(f"/versions/{id}/restore").status_code == 404


@on_both_databases
def test_new_sessions_run_on_a_restored_version_with_its_values(api):
    old = api.publish(edition(1) | config(vars={"limit": 5}), limit="6")
    api.publish(edition(2))

    assert restore(api, old) == current(api) == old

    session = api.run()
    assert (session["version"], session["variables"]["edition"]) == (old, 1)


@on_both_databases
def test_a_restore_brings_back_its_schedules_and_removes_the_others(api):
    old = api.publish(TRIVIAL | source(name="old", type="schedule", every="7d"))
    api.publish(TRIVIAL | source(name="new", type="schedule", every="7d"))

    restore(api, old)

    assert [each["name"] for each in api.list("/schedules")] == ["old"]
    assert api.post("/schedules/old/pause").json()["paused"]


@on_sqlite
def test_a_restore_is_audited_as_a_publish(api):
    old = api.publish(edition(1))
    api.publish(edition(2))

    restore(api.as_role("author"), old)

    entry = api.list("/audit")[0]
    assert (entry["action"], entry["subject"]) == ("published", old)
    assert entry["actor"] == "ann@example.com"


@on_sqlite
def test_a_version_cannot_be_restored_while_its_secret_is_gone(api):
    old = api.publish(TRIVIAL | deployment())
    new = api.publish(TRIVIAL)
    (api.server.secrets / api.name / "hook").unlink()

    refused = command(api, "versions", "restore", old)

    assert (refused.returncode, current(api)) == (1, new)
    assert "the secret 'hook' is not set" in refused.stderr
    api.set_secrets(hook="another")
    assert restore(api, old) == old


@on_sqlite
def test_the_command_restores_a_version_that_it_lists(api):
    old, new = api.publish(edition(1)), api.publish(edition(2))

    _, first, second = map(str.split, command(api, "versions", "list").stdout.splitlines())
    done = command(api, "versions", "restore", second[0])

    assert first[:2] == [new, "yes"]
    assert (done.stdout, current(api)) == (f"Restored {old} as {api.name}.\n", old)


@on_sqlite
def test_show_marks_how_each_file_differs_from_the_current_version(api):
    old = api.publish(edition(1) | {"old.md": "abc"})
    api.publish(edition(2) | {"new.md": ""})

    words = " ".join(command(api, "versions", "show", old).stdout.split())

    assert f"removed new.md added old.md (3 bytes) changed {SCRIPT}" in words
    assert "same workflows/flow/workflow.yaml" in words


@on_sqlite
def test_a_dry_run_of_a_restore_changes_nothing(api):
    old, new = api.publish(edition(1)), api.publish(edition(2))

    found = json.loads(command(api, "versions", "restore", old, "--dry-run", "--json").stdout)

    assert (found["version"], found["changes"]["files"]["changed"]) == (old, [SCRIPT])
    assert current(api) == new


def test_up_publishes_its_folder_over_a_restored_version_when_it_starts_again(up):
    api = up(edition(1))
    own, other = current(api), api.publish(edition(2))
    api.publish(edition(3))
    restore(api, other)

    api.server.stop()
    api.server.start()

    assert current(api) == own


def test_watch_publishes_its_folder_over_a_restored_version_at_the_next_save(up):
    api = up(edition(1), "--watch")
    old = current(api)
    write_files(api.folder, edition(2))
    until(lambda: api.run()["variables"]["edition"] == 2)
    restore(api, old)

    write_files(api.folder, edition(2))

    until(lambda: api.run()["variables"]["edition"] == 2)
