import pytest

from tests.support.browsers import chromium
from tests.support.files import ENDINGS, advance, config, flow, review


@pytest.fixture
def phone():
    with chromium() as browser:
        yield browser.new_page(
            viewport={"width": 360, "height": 740}, is_mobile=True, java_script_enabled=False
        )


def test_a_person_decides_on_a_phone_without_javascript(api, mailbox, phone):
    write = (
        "await tools.write_file({ file_path: 'scratchpad/claim.txt', content: 'W'.repeat(500) });"
    )
    ask = review(
        approvers=["lead@example.com"],
        instructions="Pay " + "M" * 200,
        evidence=["scratchpad/claim.txt"],
    )
    states = {"write": {"run": write + advance("ask"), "to": ["ask"]}, "ask": ask, **ENDINGS}
    api.publish(flow(states) | config(channels={"mail": mailbox.channel}))
    id = api.start()

    phone.goto(mailbox.link("lead@example.com"))

    for element in phone.locator("main, pre, textarea, button, .text").all():
        box = element.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 360
    # This also shows that the page's own policy lets its style through.
    assert all(
        button.bounding_box()["height"] >= 44 for button in phone.get_by_role("button").all()
    )
    phone.get_by_label("Comment").fill("Déjà vu ✓")
    phone.get_by_role("button", name="Approve").click()
    assert "You (lead@example.com) decided: Approve" in phone.get_by_role("status").inner_text()
    assert api.finished(id)["variables"]["last_decision"]["votes"][0]["comment"] == "Déjà vu ✓"
