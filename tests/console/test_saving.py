"""Saving, the list of workflows, and what becomes of pending changes."""

from pathlib import Path

from playwright.sync_api import expect

from tests.console.shop import REFUND
from tests.console.support import WORKFLOW
from tests.drafts.support import changes, contents, save
from tests.support.marks import on_sqlite
from tests.support.waiting import until

SAVES = "**/draft/files"

pytestmark = on_sqlite


def titled(title):
    return REFUND.replace("Refund requests", title)


def test_the_header_tells_dirty_saving_failed_and_saved_apart(desk, visit):
    console = visit(desk, "workflows/refund")
    page, held = console.page, []
    console.is_saving("Saved")
    page.route(SAVES, lambda route: held.append(route))
    page.clock.install()
    page.clock.pause_at("2100-01-01")

    # Typing that never pauses is saved all the same.
    for _ in range(9):
        console.field("Title").press("x")
        console.is_saving("Unsaved")
        page.clock.run_for(500)
    with page.expect_request(SAVES):
        console.field("Title").press("x")
        page.clock.run_for(500)
    console.is_saving("Saving…")
    held[0].abort()
    console.is_saving("Not saved")
    console.shows("The server cannot be reached.")

    with page.expect_download() as download:
        console.press("Download")
    assert "x" * 10 in Path(download.value.path()).read_text()
    assert changes(desk) == {}

    page.unroute(SAVES)
    console.press("Retry")
    page.clock.resume()
    console.is_saving("Saved")
    assert b"x" * 10 in contents(desk)[WORKFLOW]


def test_a_save_over_a_newer_change_is_refused_until_one_is_chosen(desk, visit):
    console = visit(desk, "workflows/refund")
    title = console.field("Title")
    expect(title).to_have_value("Refund requests")
    save(desk, {WORKFLOW: titled("Seen in time")})
    expect(title).to_have_value("Seen in time")

    for choice, kept in (("Take theirs", "Theirs 1"), ("Overwrite with mine", "Mine")):
        theirs = titled(f"Theirs {1 + (kept == 'Mine')}")

        def overtake(route, _request, theirs=theirs):
            save(desk, {WORKFLOW: theirs})
            route.continue_()

        console.page.route(SAVES, overtake, times=1)
        title.fill("Mine")
        console.shows(f"someone else has changed {WORKFLOW}")
        assert contents(desk)[WORKFLOW].decode() == theirs

        console.press("Compare and choose")
        expect(console.find("region", WORKFLOW)).to_contain_text("-title: Theirs")
        console.press(choice)
        console.is_saving("Saved")
        expect(title).to_have_value(kept)
        assert contents(desk)[WORKFLOW].decode() == titled(kept)


def test_the_source_view_saves_what_is_invalid_but_not_what_cannot_be_parsed(desk, visit):
    console = visit(desk, f"files?path={WORKFLOW}&line=4")
    expect(console.field(f"Source of {WORKFLOW}")).to_be_focused()

    console.page.keyboard.insert_text("titel: x\n")
    assert "titel: x" in console.saved()[WORKFLOW]
    console.shows("Did you mean 'title'?")

    console.page.keyboard.insert_text("a: [\n")
    console.is_saving("Not saved")
    console.shows("not valid YAML")
    console.go("workflows/notify")
    console.field("Title").fill("Not held up")
    console.page.keyboard.press("Control+s")
    until(lambda: b"Not held up" in contents(desk)["workflows/notify/workflow.yaml"])
    console.press("Drop unsaved edits")
    assert console.saved()[WORKFLOW] == REFUND.replace("skills:", "titel: x\nskills:")
    console.go("changes")
    expect(console.find("button", "Publish")).to_be_disabled()


def test_undo_in_the_source_view_spares_a_change_by_someone_else(desk, visit):
    console = visit(desk, f"files?path={WORKFLOW}&line=6")
    source = console.field(f"Source of {WORKFLOW}")
    expect(source).to_be_focused()
    console.page.keyboard.insert_text("# Mine.\n")

    save(desk, {WORKFLOW: console.saved()[WORKFLOW].replace("Refund requests", "Theirs")})
    expect(source).to_contain_text("title: Theirs")
    console.page.keyboard.press("Control+z")

    assert console.saved()[WORKFLOW] == titled("Theirs")


def test_every_template_makes_a_workflow_that_can_be_published(desk, visit):
    own = {
        ".archmax-templates/ours/workflow.yaml": "# Ours.\ntitle: House style\nstates:\n  go:\n"
        "    {type: code, script: scripts/go.js, triggers: {manual: }}\n",
        ".archmax-templates/ours/scripts/go.js": "",
    }
    save(desk, own)
    console = visit(desk, "workflows")
    console.press("New workflow")
    titles = console.page.locator(".templates b").all_inner_texts()[1:]
    assert len(titles) == 4
    console.press("Cancel")

    for title in titles:
        console.go("workflows")
        console.press("New workflow")
        console.page.locator(".templates label", has_text=title).click()
        console.press("Create")
        console.find("heading", title).wait_for()

    assert [each for each in desk.get("/draft")["problems"] if each["blocks"]] == []
    assert contents(desk)["workflows/house-style/workflow.yaml"].startswith(b"# Ours.\n")
    console.go("workflows/ask-for-approval")
    console.press("Start at review")
    console.field("request").fill("A new chair")
    console.press("Start", "Reject")
    console.shows("The request was declined by admin.")


def test_an_import_keeps_its_bytes_and_a_bad_one_names_its_line(desk, visit):
    console = visit(desk, "workflows")

    def choose(name, content):
        file = {"name": name, "mimeType": "text/yaml", "buffer": content}
        console.page.locator("input[type=file]").set_input_files(file)
        console.field("Slug").wait_for()

    choose("bad.yaml", b"title: Bad\nstates: [\n")
    console.press("Import")
    console.shows("workflows/bad/workflow.yaml:3:1")
    console.press("Cancel")

    content = titled("Rückgabe").replace("\n", "\r\n").encode("utf-8-sig")
    choose("my file.YML", content)
    expect(console.field("Slug")).to_have_value("ruckgabe")
    console.field("Slug").fill("refund")
    console.shows("Another workflow has it.")
    console.field("Slug").fill("returns")
    console.press("Import")
    console.find("heading", "Workflow settings").wait_for()
    console.field("Title").fill("Retouren")
    console.saved()

    expected = content.replace("Rückgabe".encode(), b"Retouren")
    assert contents(desk)["workflows/returns/workflow.yaml"] == expected


def test_a_deletion_is_pending_until_published_and_history_takes_it_back(desk, visit):
    first = desk.get("/draft")["current"]
    console = visit(desk, "workflows")

    console.press("Delete refund", "Delete")
    console.shows("Deleted")
    assert changes(desk) == {
        "changed": ["hookline.yaml"],
        "removed": ["deployments/desk.yaml", "workflows/refund/scripts/settle.js", WORKFLOW],
    }
    console.go("changes")
    expect(console.find("region", WORKFLOW)).to_contain_text("-title: Refund requests")
    console.press("Discard all", "Discard")
    console.shows("Nothing to publish")
    assert changes(desk) == {}

    console.go("workflows")
    console.press("Delete refund", "Delete")
    console.find("link", "Review and publish").click()
    console.press("Publish", "Publish")
    console.shows("Nothing to publish")
    assert desk.request("GET", "/workflows/refund").status_code == 404

    console.find("tab", "History").click()
    expect(console.find("region", WORKFLOW)).to_contain_text("Removed")
    console.page.get_by_role("link", name=first[:12]).click()
    console.press("Make current", "Make current")
    expect(console.page.locator("dialog")).to_have_count(0)
    assert desk.get("/draft")["current"] == first
