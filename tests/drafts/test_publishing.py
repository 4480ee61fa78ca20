"""Publishing and discarding a draft that is kept in the database."""

from tests.drafts.support import DEFINITION, changes, contents, exactly, on_draft, save
from tests.support.files import TRIVIAL, config, deployment
from tests.support.marks import on_both_databases, on_sqlite
from tests.versions.support import SCRIPT, current, edition


@on_both_databases
def test_publishing_serves_the_draft_with_the_current_values_and_leaves_nothing_pending(api):
    settings = config(vars={"region": "us"})
    first = api.publish(edition(1) | settings | {"old.md": ""}, region="eu")
    author = api.as_role("author")
    save(author, edition(2) | {"old.md": None})
    id = api.get("/draft")["id"]

    response = author.post("/draft/publish", draft=id)

    assert (response.status_code, response.json()["version"], current(api)) == (201, id, id)
    assert api.run()["variables"]["edition"] == 2
    assert api.get(f"/versions/{id}")["vars"] == {"region": "eu"}
    entry = api.list("/audit", action="published")[0]
    assert (entry["subject"], entry["actor"]) == (id, "ann@example.com")
    api.post(f"/versions/{first}/restore")
    assert (changes(api), api.get("/draft")["id"]) == ({}, first)


@on_sqlite
def test_a_draft_with_an_error_or_a_missing_secret_is_not_published_and_is_kept(api):
    version = api.publish(TRIVIAL)
    save(api, {DEFINITION: "states: 7"} | deployment(secret={"secret": "absent"}))

    response = on_draft(api, "publish")

    files = {problem.partition(":")[0] for problem in response.json()["problems"]}
    assert (response.status_code, files) == (422, {DEFINITION, "deployments/in.yaml"})
    assert (current(api), changes(api)["changed"]) == (version, [DEFINITION])


@on_sqlite
def test_changes_that_were_not_seen_are_neither_published_nor_discarded(api):
    version = api.publish(edition(1))
    save(api, edition(2))
    seen = api.get("/draft")["id"]
    save(api, {"unseen.md": ""})

    for action in ("publish", "discard"):
        assert api.post(f"/draft/{action}", draft=seen).status_code == 409

    assert (current(api), changes(api)) == (version, {"added": ["unseen.md"], "changed": [SCRIPT]})
    assert api.list("/audit", action="discarded") == []


@on_both_databases
def test_discarding_puts_back_some_files_or_all_and_is_audited(api):
    files = edition(1) | {"old.md": "Old."}
    version = api.publish(files)
    save(api, edition(2) | {"old.md": None, "new.md": ""})

    some = on_draft(api, "discard", paths=["old.md", "unknown.md"]).json()
    rest = on_draft(api, "discard").json()

    assert some["changes"] == {"added": ["new.md"], "changed": [SCRIPT], "removed": []}
    assert (rest["id"], contents(api)) == (version, exactly(files))
    entries = api.list("/audit", action="discarded")
    assert [each["details"]["files"] for each in entries] == [["new.md", SCRIPT], ["old.md"]]
    assert entries[0]["subject"] == some["id"]


@on_sqlite
def test_a_file_published_underneath_is_outdated_and_only_overwritten_on_request(api):
    api.publish(edition(1))
    save(api, edition(2) | {"mine.md": "", "same.md": "Same."})
    api.publish(edition(3) | {"theirs.md": "", "same.md": "Same."})
    save(api, edition(4))

    refused = on_draft(api, "publish")

    assert api.get("/draft")["outdated"] == [SCRIPT]
    assert changes(api) == {"added": ["mine.md"], "changed": [SCRIPT]}
    assert (refused.status_code, SCRIPT in refused.json()["detail"]) == (409, True)
    assert on_draft(api, "publish", overwrite=True).status_code == 201
    assert (api.run()["variables"]["edition"], api.get("/draft")["outdated"]) == (4, [])
    assert "theirs.md" in contents(api)


@on_sqlite
def test_neither_a_discard_nor_a_publish_leaves_a_file_inside_a_file(api):
    api.publish(TRIVIAL | {"notes": ""})
    save(api, {"notes": None, "notes/a.md": "", "docs/a.md": ""})

    assert on_draft(api, "discard", paths=["notes"]).status_code == 422
    api.publish(TRIVIAL | {"docs": ""})
    assert on_draft(api, "publish").status_code == 422
    assert on_draft(api, "discard", paths=["docs/a.md"]).status_code == 200
