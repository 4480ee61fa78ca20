import difflib
import json

from playwright.sync_api import expect
from ruamel.yaml import YAML

from tests.drafts.support import contents

PATIENCE = 30_000
WORKFLOW = "workflows/refund/workflow.yaml"


class Console:
    """A page, by what a person sees on it. It must throw nothing, and ask no other host."""

    def __init__(self, browser, api, signed_in):
        self.api = api
        self.page = page = browser.new_page(
            viewport={"width": 1440, "height": 900}, reduced_motion="reduce"
        )
        self.faults = []
        self.hosts = [api.server.url, "blob:"]
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._on_message)
        page.on("request", self._on_request)
        if signed_in:
            page.add_init_script(f"localStorage['hookline.key'] = {json.dumps(api.key)}")

    def _on_message(self, message):
        if "Content Security Policy" in message.text and self.page.url.startswith(self.hosts[0]):
            self.faults.append(message.text)

    def _on_request(self, request):
        if not request.url.startswith(tuple(self.hosts)):
            self.faults.append(request.url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.context.close()
        assert not self.faults, "\n".join(self.faults)

    def go(self, place):
        self.page.goto(f"{self.api.server.url}/#/{self.api.name}/{place}")

    def find(self, role, name=None):
        """In the dialog, while one is open."""
        reachable = self.page.locator("dialog, body:not(:has(dialog))")
        return reachable.get_by_role(role, name=name, exact=True)

    def press(self, *names):
        for name in names:
            self.find("button", name).click()

    def field(self, label):
        return self.find("textbox", label)

    def enter(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def pick(self, button, collection, *items):
        self.press(button)
        self.find("navigation", "Collections").get_by_text(collection, exact=True).click()
        for item in items:
            self.page.locator(".picker label b").get_by_text(item, exact=True).click()
        self.press("Apply")

    def card(self, state):
        return self.page.locator(f".react-flow__node[data-id='{state}']")

    def drag(self, start, x, y):
        start.hover()
        self.page.mouse.down()
        self.page.mouse.move(x, y, steps=4)
        self.page.mouse.up()

    def wire(self, state, x, y):
        self.drag(self.card(state).locator(".react-flow__handle.source"), x, y)

    def shows(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def is_saving(self, state):
        expect(self.find("status", "Saving")).to_have_text(state)

    def saved(self):
        """The draft's files, once all is saved."""
        self.page.keyboard.press("Control+s")
        self.is_saving("Saved")
        return {path: content.decode() for path, content in contents(self.api).items()}

    def workflow(self, path=WORKFLOW):
        return YAML(typ="safe", pure=True).load(self.saved()[path])


def middle(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def changed_lines(before, after):
    lines = difflib.ndiff(before.splitlines(), after.splitlines())
    return [f"{line[0]} {line[2:].strip()}" for line in lines if line[0] in "+-"]
