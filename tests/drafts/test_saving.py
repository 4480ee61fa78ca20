"""Edits to a draft that is kept in the database."""

import codecs
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.drafts.support import DEFINITION, changes, contents, edits, exactly, save, try_save
from tests.support.api import Api
from tests.support.files import BILLING, TRIVIAL, allow, config, deployment, flow, source
from tests.support.marks import on_both_databases, on_sqlite
from tests.versions.support import SCRIPT, current, edition


def read_files(api, *paths):
    return api.request("GET", "/draft/files", params={"path": paths}).json()["items"]


@on_both_databases
def test_edits_are_listed_and_read_back_while_the_current_version_goes_on_serving(api):
    version = api.publish(edition(1) | {"old.md": "Old."})
    untouched = api.get("/draft")

    digests = save(api, edition(2) | {"old.md": None, "new.md": "Né.", "logo.png": b"\x89\xff\0"})

    draft = api.get("/draft")
    assert (untouched["id"], draft["current"], current(api)) == (version,) * 3
    assert (draft["kept_in"], draft["read_only"], draft["problems"]) == ("database", False, [])
    assert digests == draft["files"] | {"old.md": None}
    assert changes(api) == {
        "added": ["logo.png", "new.md"],
        "changed": [SCRIPT],
        "removed": ["old.md"],
    }
    read = read_files(api, "new.md", "logo.png", "old.md")
    assert [(each["path"], each["text"], each["content"]) for each in read] == [
        ("logo.png", None, "if8A"),
        ("new.md", "Né.", None),
    ]
    assert api.run()["variables"]["edition"] == 1


@on_sqlite
def test_an_edit_that_is_typed_back_is_no_longer_pending(api):
    api.publish(edition(1))
    save(api, edition(2) | {"new.md": ""})
    save(api, edition(1) | {"new.md": None})

    api.publish(edition(3))

    assert (changes(api), contents(api)) == ({}, exactly(edition(3)))


@on_sqlite
def test_a_save_over_a_newer_change_names_the_files_and_saves_none_of_its_edits(api):
    api.publish(TRIVIAL | {"changed.md": "1", "gone.md": "1", "calm.md": "1"})
    mine = edits(api, dict.fromkeys(("changed.md", "gone.md", "new.md", "calm.md"), "mine"))
    save(api, {"changed.md": "theirs", "gone.md": None, "new.md": "theirs"})
    theirs = contents(api)

    response = api.post("/draft/files", edits=mine)

    assert response.status_code == 409
    assert response.json()["paths"] == ["changed.md", "gone.md", "new.md"]
    assert contents(api) == theirs


@on_both_databases
def test_of_concurrent_saves_one_wins_a_file_and_all_win_files_of_their_own(api):
    api.publish(TRIVIAL | {"a.md": "first"})
    rivals = [edits(api, {"a.md": str(n)}) for n in range(8)]
    apart = [edits(api, {f"{n}.md": "own"}) for n in range(4)]

    with ThreadPoolExecutor(12) as pool:
        answers = pool.map(lambda each: api.post("/draft/files", edits=each), rivals + apart)
        statuses = [answer.status_code for answer in answers]

    assert (sorted(statuses[:8]), statuses[8:]) == ([200] + [409] * 7, [200] * 4)
    assert contents(api)["a.md"] == str(statuses.index(200)).encode()
    assert changes(api)["added"] == ["0.md", "1.md", "2.md", "3.md"]


@on_sqlite
def test_a_save_that_is_sent_again_gets_the_same_answer(api):
    api.publish(TRIVIAL | {"a.md": "1\n", "b.md": "1"})
    asked = edits(api, {"a.md": "2\n", "b.md": None, "pasted.md": "\ufeffone\r\ntwo\n"})

    first, second = (api.post("/draft/files", edits=asked) for _ in range(2))

    assert (second.status_code, second.json()) == (200, first.json())


@on_sqlite
def test_an_invalid_workflow_is_saved_and_its_problems_lead_to_their_keys(api):
    api.publish(TRIVIAL)
    text = """states:
  only:
    type: code
    script: scripts/only.js
    triggers: {manual: {}}
    transitions:
      - {to: nowhere, description: Go.}
"""

    save(api, {DEFINITION: text})

    [problem] = [each for each in api.get("/draft")["problems"] if each["severity"] == "error"]
    assert (problem["file"], problem["line"], problem["blocks"]) == (DEFINITION, 7, True)
    assert problem["keys"] == ["states", "only", "transitions", 0, "to"]


@on_sqlite
def test_a_definition_that_cannot_be_parsed_is_turned_away_with_its_line(api):
    api.publish(TRIVIAL)
    yaml, json = "title: A\nstates: a: b\n", '{\n"steps": ]}'
    definitions = DEFINITION, "hookline.yml", "deployments/in.yaml", "workflows/a/tests/a.test.yaml"

    for path, text in (
        *((each, yaml) for each in definitions),
        ("workflows/a/workflow.json", json),
    ):
        response = try_save(api, {"fine.md": "", path: text})
        assert (response.status_code, f"{path}:2:" in response.json()["detail"]) == (422, True)

    assert changes(api) == {}
    assert save(api, {"workflows/flow/sample.yaml": yaml})


@on_sqlite
def test_a_missing_connection_or_secret_is_a_warning_that_blocks(api):
    api.publish(TRIVIAL)
    save(api, flow({"only": {"run": "", **allow(BILLING)}}) | deployment(secret={"secret": "new"}))
    save(api, {"deployments/notes.txt": ""})

    def problems():
        return [(p["file"], p["severity"], p["blocks"]) for p in api.get("/draft")["problems"]]

    lasting = [("deployments/notes.txt", "warning", False), (DEFINITION, "warning", True)]
    assert problems() == [("deployments/in.yaml", "warning", True), *lasting]
    api.set_secrets(new="a-secret-that-came-later")
    assert problems() == lasting


@on_sqlite
@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [
        (codecs.BOM_UTF8, "utf-8", "\n"),
        (b"", "utf-8", "\r\n"),
        (b"", "utf-8", "\r"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    ],
)
def test_saving_text_keeps_the_encoding_and_the_line_ends(api, mark, encoding, end):
    api.publish(TRIVIAL | {"a.md": mark + f"é{end}one{end}".encode(encoding)})
    [read] = read_files(api, "a.md")

    save(api, {"a.md": read["text"].replace("one", "two")})

    assert read["text"] == "é\none\n"
    assert contents(api)["a.md"] == mark + f"é{end}two{end}".encode(encoding)


@on_sqlite
def test_saving_the_text_that_was_read_changes_nothing_even_with_mixed_line_ends(api):
    api.publish(TRIVIAL | {"a.md": b"one\r\ntwo\n"})

    save(api, {"a.md": read_files(api, "a.md")[0]["text"]})

    assert changes(api) == {}


@on_sqlite
def test_a_path_that_could_not_be_published_is_refused(api):
    api.publish(TRIVIAL)
    paths = "", "../a", "/a", "a//b", "a/", "a/../b", ".env", "a/.git/b", "node_modules/a"

    for path in (*paths, "é" * 128, "a/" * 512 + "a", f"{DEFINITION}/a", "workflows/flow"):
        assert try_save(api, {path: ""}).status_code == 422, path

    assert changes(api) == {}
    assert save(api, {SCRIPT: None, f"{SCRIPT}/now-a-folder.js": ""})


@on_sqlite
def test_an_edit_says_one_thing_about_one_file(api):
    api.publish(TRIVIAL)
    new = {"path": "a.md", "base": None}

    for asked in (
        [new],
        [new | {"text": "", "remove": True}],
        [new | {"content": "not base64"}],
        [new | {"text": "a"}, new | {"remove": True}],
    ):
        assert api.post("/draft/files", edits=asked).status_code == 422, asked


@on_sqlite
def test_a_draft_cannot_outgrow_an_environment(api):
    api.publish(TRIVIAL)
    save(api, {"a.txt": "a" * 8_000_000})

    assert try_save(api, {"b.txt": "b" * 7_000_000}).status_code == 413
    assert try_save(api, {f"{n}.md": "" for n in range(1998)}).status_code == 413
    assert changes(api) == {"added": ["a.txt"]}


@on_sqlite
def test_each_environment_has_a_draft_of_its_own(api):
    other = Api(api.server, f"{api.name}-other")
    other.http = api.http
    assert other.request("GET", "/draft").status_code == 404
    for each in (api, other):
        each.publish(edition(1))

    save(api, edition(2))
    assert changes(other) == {}
    other.publish(edition(2))
    assert changes(api) == {"changed": [SCRIPT]}


@on_sqlite
def test_the_inventory_lists_what_an_editor_offers_broken_workflows_included(api):
    api.publish(TRIVIAL)
    asks = {"run": "", "triggers": {"manual": {"requires": [{"name": "n", "type": "integer"}]}}}
    model = {"provider": "openai", "name": "any", "base_url": api.server.url}
    files = {
        "workflows/broken/workflow.yml": "states: 7",
        "workflows/job/workflow.mjs": "export const meta = { name: 'job', description: 'Runs.' }",
        "skills/tone/SKILL.md": "---\nname: tone\ndescription: Be kind.\n---\nAlways.",
        "handbook/a.md": "",
        ".archmax-templates/triage/workflow.yaml": "title: Triage\ninstructions: Sort it.",
        ".archmax-templates/garbled/workflow.yaml": "title: a: b",
        ".archmax-templates/empty/README.md": "",
    }
    files |= config(models={"default": model}, mounts={"docs": {"path": "handbook"}})
    files |= source({"when": "true", "inputs": {"n": "1"}}, type="schedule", every="1h")
    save(api, files | flow({"only": asks}, title="Flow", disabled=True))

    found = api.get("/draft")["inventory"]

    assert [(w["name"], w["kind"], w["title"], w["disabled"]) for w in found["workflows"]] == [
        ("broken", "machine", None, False),
        ("flow", "machine", "Flow", True),
        ("job", "script", "Runs.", False),
    ]
    assert found["workflows"][1]["triggers"]["manual"]["required"] == ["n"]
    routes = [{"workflow": "flow", "trigger": "manual", "when": "true"}]
    assert found["deployments"] == [
        {"name": "in", "file": "deployments/in.yaml", "type": "schedule", "routes": routes}
    ]
    assert found["skills"] == [{"name": "tone", "description": "Be kind."}]
    assert (found["mounts"], found["models"]) == (
        [{"name": "docs", "writable": False}],
        ["default"],
    )
    assert [(t["folder"], t["title"], t["description"]) for t in found["templates"]] == [
        (".archmax-templates/garbled", "garbled", None),
        (".archmax-templates/triage", "Triage", "Sort it."),
    ]
