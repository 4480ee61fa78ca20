import re
from functools import partial

from playwright.sync_api import expect

from tests.console.support import middle
from tests.support.api import SECRET
from tests.support.files import TRIVIAL, config
from tests.support.models import go
from tests.support.sessions import fill_with_sessions
from tests.support.waiting import until


def test_a_workflow_is_drawn_started_approved_published_and_fired(up, visit, model):
    api = up(TRIVIAL | config(models={"default": model.model}))
    console = visit(api, signed_in=False)
    page = console.page
    page.goto(api.server.find(r"signed in for a day: (\S+)")[1])
    console.find("link", "Workflows").click()
    assert "hlc_" not in page.url

    console.press("New workflow")
    console.field("Title").fill("Café claims")
    expect(console.field("Slug")).to_have_value("cafe-claims")
    console.field("Instructions").fill("You handle a café's claims.")
    console.press("Create")
    console.find("heading", "Agent state").wait_for()
    console.field("Title").press_sequentially("Weigh it")
    console.field("Instructions").fill("Weigh the claim.")
    console.enter("Add a required input", "claim")

    x, y = middle(console.card("weigh-it"))
    console.wire("weigh-it", x + 200, y - 200)
    expect(console.field("Title")).to_have_value("")
    expect(console.field("Title")).to_be_focused()
    page.keyboard.type("Sign off")
    console.find("radio", "Human").check()
    console.field("Instructions").fill("Pay for ${{claim}}?")

    console.press("Add state")
    expect(console.field("Title")).to_have_value("")
    console.field("Title").fill("Pay")
    console.field("Instructions").fill("Say that it is paid.")
    console.wire("sign-off", *middle(console.card("pay")))
    console.field("Description").fill("Pay it.")
    expect(console.find("combobox", "Type")).to_have_value("approve")

    # The banner leads to the one thing that is left.
    expect(page.locator(".problems summary b")).to_have_text("1 error")
    page.locator(".problems summary").click()
    console.find("list", "Problems").get_by_role("link").click()
    expect(console.field("Description")).to_have_attribute("aria-invalid", "true")
    console.field("Description").fill("It is weighed.")

    model.replies += [go("sign-off"), "It is paid."]
    console.press("Start at weigh-it")
    console.field("claim").fill("a broken cup")
    console.press("Start")
    expect(console.card("sign-off").locator("[data-visit=current]")).to_be_visible()
    console.shows("Pay for a broken cup?")
    console.press("Approve")
    expect(console.find("status", "Status")).to_have_text("Completed")
    expect(page.locator(".transition[data-taken=true]")).to_have_count(2)
    assert [each["name"] for each in api.list("/workflows")] == ["flow"]

    console.find("radio", "Edit").check()
    console.card("weigh-it").get_by_role("button", name="1 trigger").click()
    console.pick("Choose triggers", "New webhook", "Signed webhook")
    console.find("group", "Trigger webhook").get_by_label("Add a required input").fill("claim")
    page.keyboard.press("Enter")
    expect(console.field("Value of claim")).to_have_value("body.claim")
    console.shows("HOOKLINE_SECRET_CAFE_CLAIMS")
    (api.folder / ".env").write_text(f"HOOKLINE_SECRET_CAFE_CLAIMS={SECRET}")
    console.is_saving("Saved")
    console.find("link", "Review and publish").click()
    expect(console.find("region", "deployments/cafe-claims.yaml")).to_contain_text("sender: hmac")
    console.press("Publish", "Publish")
    console.shows("Nothing to publish")

    model.replies += [go("sign-off"), "It is paid."]
    console.find("link", "Deliveries").click()
    console.shows("No deliveries yet")
    session = api.fire("cafe-claims", {"claim": "a wobbly table"})
    console.find("list", "Deliveries").get_by_role("link").click()
    console.find("list", "Routes").get_by_role("link").click()
    console.shows("Pay for a wobbly table?")
    console.press("Approve")

    assert api.finished(session)["reply"] == "It is paid."
    written = console.api.folder / "workflows/cafe-claims/workflow.yaml"
    assert written.read_text().startswith(
        "title: Café claims\ninstructions: You handle a café's claims.\nstates:\n  weigh-it:\n"
    )


def test_with_watch_the_folder_is_only_shown(up, visit):
    console = visit(up(TRIVIAL, "--watch"), "workflows/flow?state=only")

    console.is_saving("Read-only")
    expect(console.field("Title")).to_be_disabled()
    expect(console.find("button", "Add state")).to_have_count(0)
    console.press("Start at only", "Start")
    expect(console.find("status", "Status")).to_have_text("Completed")


def test_of_100_000_sessions_only_those_in_view_are_fetched_and_drawn(up, visit):
    api = up(TRIVIAL)
    fill_with_sessions(api, api.folder / ".hookline", 100_000)
    console = visit(api, "sessions")
    rows = console.find("list", "Sessions").get_by_role("link")
    expect(rows.filter(has_text=re.compile(r"order-1(?!\d)"))).to_be_visible()

    # The list is only as long as what has been fetched.
    reaches = "(list, y) => { list.scrollTo(0, y); return list.scrollTop === y }"
    for page in range(1, 4):
        until(partial(console.page.locator(".scroller").evaluate, reaches, page * 7000))
        expect(rows.filter(has_text=f"order-{page * 175 + 5}")).to_be_visible()
        assert rows.count() < 60
    assert console.find("list", "Sessions").bounding_box()["height"] <= 1000 * 40

    console.enter("Key or id", "order-99999")
    expect(rows).to_have_count(1)
