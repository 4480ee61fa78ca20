"""Under `up DIR`, the draft is that folder."""

import stat

from tests.drafts.support import changes, contents, edits, exactly, on_draft, save, trial, try_save
from tests.support.files import TRIVIAL, deployment
from tests.support.processes import hookline, write_files
from tests.versions.support import SCRIPT, edition


def on_disk(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*"))
    return sorted(str(path) for path in found if not str(path).startswith("."))


def test_the_folder_and_the_draft_are_one_until_it_is_published_or_discarded(up):
    api = up(edition(1) | {"notes/old.md": "Old."})
    script, before = api.folder / SCRIPT, on_disk(api.folder)
    script.chmod(0o750)

    save(api, edition(2) | {"notes/old.md": None, "docs/deep/new.md": "New."})

    assert api.get("/draft")["kept_in"] == "folder"
    assert (script.read_text(), stat.S_IMODE(script.stat().st_mode)) == (edition(2)[SCRIPT], 0o750)
    assert (api.folder / "docs/deep/new.md").read_text() == "New."
    assert not (api.folder / "notes").exists()
    assert [each["variables"]["edition"] for each in (api.run(), trial(api))] == [1, 2]

    stale = edits(api, edition(4) | {"other.md": ""})
    write_files(api.folder, edition(3))
    assert api.post("/draft/files", edits=stale).json()["paths"] == [SCRIPT]
    assert contents(api) == exactly(edition(3) | {"docs/deep/new.md": "New."})

    assert on_draft(api, "discard").status_code == 200
    assert (on_disk(api.folder), script.read_text()) == (before, edition(1)[SCRIPT])

    save(api, edition(5) | deployment(secret={"secret": "late"}))
    assert on_draft(api, "publish").status_code == 422
    (api.folder / ".env").write_text("HOOKLINE_SECRET_LATE=a-secret-that-came-later\n")
    assert on_draft(api, "publish").status_code == 201
    assert (api.run()["variables"]["edition"], changes(api)) == (5, {})


def test_no_save_reaches_outside_the_folder_or_the_servers_own_files(up, tmp_path):
    folder, beside = tmp_path / "env", write_files(tmp_path / "beside", {"a.md": "Beside."})
    own = {"pii.yaml": "detectors: [email]", "bin/agent.sh": "", ".env": "", "real/a.md": ""}
    api = up(
        TRIVIAL | own,
        *("--data", folder / "data"),
        HOOKLINE_PII_POLICY=folder / "pii.yaml",
        HOOKLINE_SECRETS_DIR=folder / "not-made-yet",
        HOOKLINE_HARNESS_COMMAND_MINE=f"sh '{folder}/bin/agent.sh' {{prompt}}",
    )
    (folder / "alias.yaml").symlink_to("pii.yaml")
    (folder / "inner").symlink_to("real")

    for path in ("data/new", "pii.yaml", "alias.yaml", "not-made-yet/default/hook", "bin/agent.sh"):
        assert try_save(api, {"fine.md": "", path: "Mine."}).status_code == 403, path
    assert try_save(api, {"pii.yaml": None}).status_code == 403
    assert not [path for path in contents(api) if path.startswith(("data/", "fine.md"))]

    for target, path in ((beside, "link/b.md"), (beside / "b.md", "link"), (".env", "link")):
        asked = edits(api, {path: "Mine."})
        (folder / "link").symlink_to(target)
        assert api.post("/draft/files", edits=asked).status_code == 422, target
        (folder / "link").unlink()
    assert (on_disk(beside), (folder / ".env").read_text()) == (["a.md"], "")

    save(api, {"inner/a.md": "Through a link that stays inside."})
    assert (folder / "real/a.md").read_text() == "Through a link that stays inside."

    write_files(folder, {"taken/.keep": ""})
    assert try_save(api, {"fine.md": "", "taken": "A file."}).status_code == 422
    assert not (folder / "fine.md").exists()


def test_a_watched_folder_is_read_only(up):
    api = up(TRIVIAL, "--watch")

    refused = try_save(api, {"a.md": ""})

    assert (api.get("/draft")["read_only"], refused.status_code) == (True, 409)
    assert "--watch" in refused.json()["detail"]
    assert not (api.folder / "a.md").exists()


def test_up_does_not_start_on_an_invalid_draft(tmp_path):
    write_files(tmp_path, {"workflows/flow/workflow.yaml": "states: 7"})

    done = hookline("up", tmp_path, "--port", 0)

    assert (done.returncode, "workflow.yaml:1:" in done.stderr) == (1, True)


def test_a_restart_leaves_a_saved_draft_pending_until_it_is_published(up):
    api = up(edition(1))

    def restart():
        api.server.stop()
        api.server.start()
        return api.run()["variables"]["edition"]

    save(api, edition(2) | {"workflows/half/workflow.yaml": "states: {}"})
    write_files(api.folder, {"NOTES.md": "By hand."} | edition(3))
    assert restart() == 1
    assert "wait to be published" in api.server.output
    watching = hookline("up", api.folder, "--port", 0, "--watch")
    assert (watching.returncode, "publish or discard them" in watching.stderr) == (1, True)

    save(api, {"workflows/half/workflow.yaml": None})
    assert on_draft(api, "publish").status_code == 201
    write_files(api.folder, edition(4))
    assert restart() == 4
