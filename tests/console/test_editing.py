import re

from playwright.sync_api import expect

from tests.console.shop import REFUND, request_refund
from tests.console.support import WORKFLOW, changed_lines, middle
from tests.drafts.support import changes, save
from tests.support.files import config, flow
from tests.support.marks import on_sqlite

pytestmark = on_sqlite


def problems(api):
    return [(each["severity"], each["message"]) for each in api.get("/draft")["problems"]]


def test_a_field_changes_only_its_line_and_is_saved_unasked(desk, visit):
    console = visit(desk, "workflows/refund?state=look-up")

    console.field("Instructions").fill("Find it: all of it.")
    console.shows("Review and publish")

    assert changed_lines(REFUND, console.saved()[WORKFLOW]) == [
        "- instructions: Find the order, and weigh the request.  # Keep this short.",
        '+ instructions: "Find it: all of it."  # Keep this short.',
    ]
    assert desk.get("/workflows/refund")["title"] == "Refund requests"


def test_a_rename_rewrites_every_reference_and_is_undone_whole(desk, visit):
    console = visit(desk, "workflows/refund?state=sign-off")

    console.enter("Identifier", "pay")
    console.shows("Another state is pay.")
    console.enter("Identifier", "finance")
    for old, new in (("decline", "refuse"), ("pay", "pay-back")):
        console.card(old).click()
        expect(console.field("Identifier")).to_have_value(old)
        console.enter("Identifier", new)
    files = console.saved()

    assert problems(desk) == []
    assert "refund/finance:\n    expire: {after: 3d, to: refuse}" in files["hookline.yaml"]
    assert 'state === "pay-back"' in files["workflows/refund/scripts/settle.js"]
    assert len(changed_lines(REFUND, files[WORKFLOW])) == 2 * 7

    console.press("Undo", "Undo", "Undo")
    expect(console.field("Identifier")).to_have_value("pay")
    console.saved()
    assert changes(desk) == {}
    console.press("Redo")
    assert "finance" in console.workflow()["states"]


def test_cards_are_laid_out_moved_on_the_grid_and_deleted_by_keyboard(desk, visit):
    console = visit(desk, "workflows/refund")
    page = console.page
    expect(console.card("pay")).to_be_visible()
    lefts = [middle(console.card(each))[0] for each in ("look-up", "sign-off", "pay")]
    assert lefts == sorted(set(lefts))

    x, y = middle(console.card("pay"))
    console.drag(console.card("pay"), x - 37, y + 141)
    places = {id: s["metadata"]["position"] for id, s in console.workflow()["states"].items()}
    assert all(value % 16 == 0 for place in places.values() for value in place.values())
    assert places["pay"]["y"] > places["sign-off"]["y"] + 100

    console.card("decline").focus()
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("state=decline"))
    page.keyboard.press("ArrowRight")
    moved = console.workflow()["states"]["decline"]["metadata"]
    assert moved["position"] == places["decline"] | {"x": places["decline"]["x"] + 16}
    assert (moved["color"], moved["icon"]) == ("red", "cross")

    console.card("pay").click()
    console.card("decline").focus()
    page.keyboard.press("Delete")
    files = console.saved()
    assert "decline" not in files[WORKFLOW] + files["hookline.yaml"]
    page.keyboard.press("Control+z")
    expect(console.card("decline")).to_be_visible()


def test_what_is_passed_on_the_way_to_a_title_or_a_kind_leaves_no_trace(desk, visit):
    script = {"workflows/refund/scripts/settle.js": 'if (args.state === "pay-o") {}'}
    save(desk, script)
    console = visit(desk, "workflows/refund?state=sign-off")

    console.find("radio", "Human").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft", "ArrowLeft"):
        console.page.keyboard.press(key)
    console.field("Approvers").fill("typing@example.com")
    console.is_saving("Unsaved")
    console.page.keyboard.press("Escape")
    console.saved()
    assert changes(desk) == {"changed": [*script]}

    console.press("Add state")
    expect(console.field("Title")).to_have_value("")
    console.field("Title").press_sequentially("Pay out")
    expect(console.field("Identifier")).to_have_value("pay-out")
    assert script.items() <= console.saved().items()


def test_a_cards_counts_list_warn_and_open_the_inspector(desk, visit):
    missing = "[{tool: rest__request, connection: bank}, shop__find_order, archmax_workflow_gone]"
    save(desk, {WORKFLOW: REFUND.replace("[shop__find_order, archmax_workflow_notify]", missing)})
    console = visit(desk, "workflows/refund")
    card = console.card("look-up")

    expect(card.get_by_role("button", name="1 sub-workflow, 1 unresolved")).to_be_visible()
    card.get_by_role("button", name="2 tools, 1 unresolved").hover()
    expect(card.get_by_role("tooltip")).to_have_text("rest__request unresolvedshop__find_order")
    console.press("2 tools, 1 unresolved")

    expect(console.find("region", "Tools")).to_be_in_viewport()
    remark = console.find("list", "Grant tools").locator(".remarks [data-tone=warn]")
    expect(remark).to_contain_text("has no 'bank'")
    expect(console.card("sign-off")).to_contain_text("Human")


def test_grants_denials_and_guards(desk, visit, model):
    for order in ("A-1", "A-2"):
        desk.decide(request_refund(desk, model, order), "pay")
    save(
        desk, {WORKFLOW: REFUND.replace('{tool: shop__refund, args: {order: "${{order}}"}}', "ls")}
    )
    console = visit(desk, "workflows/refund?state=pay")

    console.pick("Grant tools", "shop", "shop__refund", "rest__request")
    console.press("Remove ls", "Guard shop__refund")
    suggested = console.find("group", "order").locator(".suggestions button")
    expect(suggested).to_have_text(["A-0000", "${{order}}", "A-2", "A-1"])
    console.press("${{order}}")
    for option in ("card", "bank"):
        console.find("checkbox", option).check()
    console.press("Done")
    console.pick("Grant skills", "Skills", "policy")
    pay = console.workflow()["states"]["pay"]
    assert pay["skills"] == {"allow": ["policy"]}
    assert pay["tools"]["allow"] == [
        {"tool": "shop__refund", "args": {"order": "${{order}}", "method": ["card", "bank"]}},
        {"tool": "rest__request", "connection": "shop"},
    ]

    console.press("Show the workflow's settings")
    console.pick("Forbid tools", "shop", "shop__refund")
    console.pick("Grant tools", "Hookline", "channels__send")
    console.card("pay").click()
    console.shows("Cancelled by tools.forbid_always")
    # The first grant of its own does not cost a workflow its default tools.
    assert {"read_file", "channels__send"} < {*console.workflow()["tools"]["allow_always"]}


def test_settings_reach_the_workflow_and_the_environments_file(desk, visit):
    console = visit(desk, "workflows/refund")

    console.enter("USD a session", "0.5")
    console.find("checkbox", re.compile("Disabled")).check()
    files = console.saved()

    assert files["hookline.yaml"].startswith("# Shared by all workflows.\n")
    assert files["hookline.yaml"].endswith("spend:\n  refund: {session: 0.5}\n")
    assert changed_lines(REFUND, files[WORKFLOW]) == ["+ disabled: true"]
    console.enter("USD a session", "")
    console.find("checkbox", re.compile("Disabled")).uncheck()
    console.saved()
    assert changes(desk) == {}


def test_hooks_approvers_and_looks(api, visit, model):
    states = {"write": {"instructions": "Write.", "to": ["check"]}, "check": {}}
    api.publish(flow(states, instructions="Be brief.") | config(models={"default": model.model}))
    console = visit(api, "workflows/flow?state=write")

    console.pick("Add hooks", "After the state", "Rubric", "Script")
    console.field("What must hold").fill("It is kind.")
    console.find("radio", "teal").check()
    console.find("radio", "mail").check()
    expect(console.card("write").get_by_role("button", name="2 hooks after")).to_be_visible()
    console.card("check").click()
    console.find("radio", "Human").check()
    console.field("Instructions").fill("Good?")
    console.enter("Approvers", "lead@example.com")
    console.pick("Choose transitions", "States", "write")
    console.field("Description").fill("Again.")

    write, check = console.workflow("workflows/flow/workflow.yaml")["states"].values()
    assert problems(api) == []
    assert write["after"] == [
        {"rubric": {"instructions": "It is kind."}},
        {"script": "hooks/write-after.js"},
    ]
    assert (write["metadata"]["color"], write["metadata"]["icon"]) == ("teal", "mail")
    assert check["approvers"] == ["lead@example.com"]


def test_a_delivered_event_becomes_a_trigger_with_its_route(desk, visit):
    desk.hook("desk", {"type": "order.shipped"})
    console = visit(desk, "workflows/notify?state=tell")

    console.pick("Choose triggers", "desk (webhook)", "order.shipped")
    assert console.workflow("deployments/desk.yaml")["routes"][1] == {
        "when": 'event == "order.shipped"',
        "workflow": "notify",
        "trigger": "order-shipped",
    }
    assert problems(desk) == []

    console.press("Remove the trigger order-shipped")
    console.saved()
    assert changes(desk) == {}


def test_cases_run_on_the_draft_and_show_their_sessions(desk, visit):
    console = visit(desk, "workflows/notify?tab=evaluations&state=tell")

    console.enter("Identifier", "answer")
    console.press("Run on the draft")
    expect(console.find("status", "Result")).to_contain_text("1 of 2 passed")

    expect(console.card("answer").locator("[data-visit=current]")).to_contain_text("Passed")
    console.page.get_by_text("Silence is noted too").click()
    expect(console.card("answer").locator("[data-visit=none]")).to_be_visible()
    expect(console.find("complementary", "Checks")).to_contain_text('Expected: "answer"')
