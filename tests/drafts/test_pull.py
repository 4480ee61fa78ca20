"""`hookline pull`"""

import json

from tests.drafts.support import exactly, save
from tests.support.marks import on_sqlite
from tests.support.processes import write_files
from tests.versions.support import SCRIPT, command, edition


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@on_sqlite
def test_a_pull_makes_a_folder_of_the_exact_draft_and_then_has_nothing_to_do(api, tmp_path):
    exact = {"a.md": b"\xef\xbb\xbfa\r\n", "logo.png": b"\x89\xff\0"}
    api.publish(edition(1))
    save(api, edition(2) | exact)

    first = command(api, "pull", tmp_path / "new")
    second = command(api, "pull", tmp_path / "new", "--json")

    assert (first.returncode, f"added    {SCRIPT}" in first.stdout) == (0, True)
    assert held(tmp_path / "new") == exactly(edition(2) | exact)
    assert json.loads(second.stdout) == {"added": [], "changed": [], "removed": []}


@on_sqlite
def test_a_pull_replaces_and_removes_only_what_was_published(api, tmp_path):
    older = edition(1) | {"gone/old.md": "Old.", "edited.md": "Old."}
    api.publish(older)
    api.publish(older | edition(2))
    save(api, edition(3) | {"gone/old.md": None, "edited.md": None})
    mine = {"edited.md": "Mine.", "unknown.md": "Mine.", ".env": "A=1"}
    write_files(tmp_path, older | mine)

    done = command(api, "pull", tmp_path, "--json")

    assert json.loads(done.stdout) == {"added": [], "changed": [SCRIPT], "removed": ["gone/old.md"]}
    assert (held(tmp_path), (tmp_path / "gone").exists()) == (exactly(edition(3) | mine), False)


@on_sqlite
def test_local_work_is_overwritten_only_by_force(api, tmp_path):
    api.publish(edition(1))
    save(api, {"new.md": ""})
    write_files(tmp_path, edition(9))

    refused = command(api, "pull", tmp_path)

    assert (refused.returncode, SCRIPT in refused.stderr) == (1, True)
    assert held(tmp_path) == exactly(edition(9))
    assert command(api, "pull", tmp_path, "--force").returncode == 0
    assert held(tmp_path) == exactly(edition(1) | {"new.md": ""})


@on_sqlite
def test_a_local_file_where_the_draft_has_a_folder_stops_the_whole_pull(api, tmp_path):
    api.publish(edition(1) | {"a.md": "", "notes/a.md": ""})
    write_files(tmp_path, {"notes": "Mine."})

    assert command(api, "pull", tmp_path).returncode == 1
    assert held(tmp_path) == {"notes": b"Mine."}
