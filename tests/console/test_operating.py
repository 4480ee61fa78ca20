import re

from playwright.sync_api import expect

from tests.console.shop import request_refund
from tests.drafts.support import trial
from tests.support.files import ENDINGS, TRIVIAL, flow, review
from tests.support.marks import on_sqlite
from tests.support.waiting import until

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"

pytestmark = on_sqlite


def test_deliveries_arrive_live_are_filtered_explained_and_replayed(desk, visit):
    console = visit(desk, "deliveries")
    rows = console.find("list", "Deliveries").get_by_role("link")
    console.shows("No deliveries yet")

    desk.hook("desk", {"type": "order.shipped"})
    desk.hook("desk", {"type": "refund.requested", "order": "A-1"})
    expect(rows).to_have_count(2)
    console.find("combobox", "Outcome").select_option("rejected")
    expect(rows).to_have_count(1)
    rows.click()

    console.page.reload()
    expect(rows).to_have_count(1)
    expect(console.find("list", "Routes")).to_contain_text(re.compile("Rejected.*refund.*cents"))
    console.shows('"order": "A-1"')
    console.press("Replay")
    expect(console.find("list", "Routes")).to_contain_text("Rejected")
    console.press("Cancel")
    assert len(desk.list("/deliveries")) == 2

    console.find("combobox", "Outcome").select_option("filtered")
    rows.filter(has_text="order.shipped").click()
    console.find("heading", "order.shipped").wait_for()
    console.press("Replay", "Replay")
    console.shows("Replay of")
    assert desk.list("/deliveries")[0]["event"] == "order.shipped"


def test_a_link_followed_on_the_way_to_the_overview_is_kept(desk, visit):
    console = visit(desk, "sessions")
    expect(console.find("heading", "Sessions")).to_be_visible()

    # The second address is set before the page is drawn for the first, and announced after.
    console.page.evaluate(
        """(home) => {
            history.pushState(null, "", home);
            dispatchEvent(new HashChangeEvent("hashchange"));
            location.hash = `${home}/deliveries`;
        }""",
        f"#/{desk.name}",
    )

    console.shows("No deliveries yet")


def test_a_payload_stays_text_wherever_it_shows(desk, visit, model):
    session = request_refund(desk, model, f"{MARKUP}\u202e1009", findings=MARKUP, note=MARKUP)
    [delivery], decision = desk.list("/deliveries"), desk.decision(session)
    console = visit(desk)

    for place in (
        f"deliveries/{delivery['id']}",
        "sessions",
        f"sessions/{session}",
        f"sessions/{session}?part=details",
        f"decisions/{decision['id']}",
    ):
        console.go(place)
        console.page.reload()
        console.shows(MARKUP)
        assert console.page.locator("main img, main script").count() == 0
        assert "\u202e" not in console.page.locator("main").inner_text()


def test_an_approver_decides_in_the_inbox_by_keyboard(desk, visit, model, outside):
    session = request_refund(desk, model)
    stranger = visit(desk.as_role("operator"), f"decisions/{desk.decision(session)['id']}")
    stranger.shows("You are not asked to decide this.")
    expect(stranger.find("link", "Workflows")).to_have_count(0)
    console = visit(desk.as_role("viewer", "finance@example.com"), "overview")
    keyboard = console.page.keyboard

    def tab_to(element):
        element.wait_for()
        for _ in range(40):
            keyboard.press("Tab")
            if element.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab never reaches {element}")

    tab_to(console.find("link", "Decisions 1"))
    keyboard.press("Enter")
    tab_to(console.find("list", "Decisions").get_by_role("link"))
    keyboard.press("Enter")
    console.shows("The teapot arrived broken.")
    tab_to(console.field("Comment"))
    keyboard.type("Seen the photo.")
    expect(console.find("button", "Approve")).to_be_enabled()
    tab_to(console.find("button", "Approve"))
    keyboard.press("Enter")

    expect(console.find("list", "Votes")).to_contain_text("Seen the photo.")
    assert desk.finished(session)["state"] == "pay"
    [vote] = desk.list("/decisions")[0]["votes"]
    assert (vote["by"], vote["override"], len(outside.writes)) == ("finance@example.com", False, 1)


def test_a_session_shows_its_path_calls_files_and_cost_and_is_cancelled(desk, visit, model):
    session = request_refund(desk, model)
    console = visit(desk, f"sessions/{session}")

    for state, visit_of in {"look-up": "past", "sign-off": "current", "pay": "none"}.items():
        expect(console.card(state).locator(f"[data-visit={visit_of}]")).to_be_visible()
    expect(console.find("list", "Timeline")).to_contain_text("110 tokens, $0.045")
    # An admin who is no approver has to say that it is an override.
    override = console.find("checkbox", re.compile("Decide alone"))
    override.check()
    expect(console.find("button", "Approve")).to_be_enabled()
    override.uncheck()
    expect(console.find("button", "Approve")).to_be_disabled()
    console.page.get_by_text("Calls shop__find_order").click()
    console.page.reload()
    console.shows('"order": "A-1042"')
    console.find("tab", "Files").click()
    console.page.get_by_text("scratchpad/findings.txt").click()
    console.shows("The teapot arrived broken.")

    console.press("Cancel session", "Cancel the session")
    expect(console.find("status", "Status")).to_have_text("Cancelled")


def test_a_trial_says_so_and_a_new_decision_takes_no_click_at_first(api, visit):
    first = review(transitions=[{"to": "second", "type": "approve", "description": "Go on."}])
    api.publish(flow({"first": first, "second": review(title="Pay?"), **ENDINGS}))
    console = visit(api, f"sessions/{trial(api)['id']}")
    console.page.clock.install()

    console.press("Approve")
    console.page.clock.pause_at("2100-01-01")
    heading = console.find("heading", "Trial of a draft: Pay?")
    until(lambda: console.page.clock.run_for(100) or heading.is_visible())

    assert console.find("button", "Approve").is_disabled()
    console.page.clock.resume()
    expect(console.find("button", "Approve")).to_be_enabled()


def test_a_reply_ends_a_wait_and_the_timeline_follows(desk, visit):
    desk.run("notify")
    console = visit(desk, "workflows/notify?view=sessions")

    console.shows("For a word from them.")
    console.enter("Reply", "Thank you")

    expect(console.find("list", "Timeline")).to_contain_text(re.compile("Thank you.*Noted"))
    expect(console.card("tell").locator("[data-visit=current]")).to_contain_text("Completed")


def test_a_pipeline_shows_its_steps_and_a_script_its_phases(desk, visit, model):
    model.replies += ["Fine."] * 5
    pipeline, script = desk.run("answer", message="Lovely."), desk.run("digest")

    console = visit(desk, f"sessions/{pipeline['id']}")
    expect(console.find("list", "Steps").get_by_role("heading")).to_have_text(["sort", "reply"])
    console.go(f"sessions/{script['id']}?part=children")
    expect(console.find("list", "Phases")).to_contain_text(re.compile("Read2 of 2.*Sum up1 of 1"))
    expect(console.find("list", "Children").get_by_role("link")).to_have_count(3)
    console.find("link", "teapots").click()
    console.shows("Fine.")


def test_charts_and_deployments_show_what_has_happened(desk, visit, model):
    desk.decide(request_refund(desk, model), "decline")
    desk.hook("desk", {"type": "order.shipped"})
    console = visit(desk, "overview")

    expect(console.find("figure", "Sessions")).to_contain_text("Completed 1")
    expect(console.find("figure", "Deliveries")).to_contain_text("Fired 1Filtered 1")
    expect(console.find("figure", "Spend on models").locator("strong")).to_have_text("$0.135")

    console.go("deployments")
    hook, weekly = console.find("region", "desk"), console.find("region", "weekly")
    expect(hook).to_contain_text(f"Healthy{desk.server.url}/hooks/{desk.name}/desk")
    expect(weekly.get_by_label("Next times").locator("li")).to_have_count(5)
    console.press("Pause weekly")
    expect(weekly).to_contain_text("Paused")

    console.find("combobox", "Environment").select_option("default")
    console.shows("No deployments")


def test_signing_in_by_key_and_at_the_provider(api, visit, idp):
    api.publish(TRIVIAL)
    console = visit(api, "sessions?status=failed", signed_in=False)
    viewer = api.as_role("viewer")

    console.enter("API key", "wrong")
    console.shows("That key is wrong, expired or revoked.")
    console.enter("API key", viewer.key)
    console.shows("No session fits these filters")
    api.post(f"/keys/{viewer.key_id}/revoke")
    link = console.find("link", "Continue with your organisation")
    link.wait_for()

    assert not console.faults
    link.click()
    idp.sign_in_on(console.page, "bea@example.com", groups=["author"])
    console.faults.clear()  # The provider's page is on another host.
    console.shows("No session fits these filters")
    console.go("workflows/flow")
    console.field("Title").fill("By cookie")
    assert "By cookie" in console.saved()["workflows/flow/workflow.yaml"]

    console.press("Sign out")
    link.wait_for()
