"""The support desk, from a signed ticket to the reply, with a real MCP server as the shop."""

import json
import shutil
import signal

from tests.definitions.support import ROOT
from tests.support.mcp_server import serve_mcp
from tests.support.models import call, go, together
from tests.support.processes import hookline
from tests.support.shop import Shop
from tests.support.waiting import until

SECRETS = {"HOOKLINE_SECRET_DESK": "from the desk", "HOOKLINE_SECRET_LLM": "sk-test"}


def test_a_ticket_is_refunded_once_though_the_server_dies_while_it_pays(
    up, tmp_path, database, models
):
    own = {"customer": "${{customer}}", "order": "A-7"}
    script = models.script(
        "anthropic",
        [
            together(
                call("shop__find_order", customer="other@example.com", order="B-2"),
                call("shop__find_order", **own),
                call("read_file", file_path="skills/refund-policy/SKILL.md"),
                call("sessions__set_attributes", attributes={"order": "A-7"}),
            ),
            call("archmax_workflow_refund", **own, cents=4900, reason="It arrived broken."),
            "I have asked for your refund.",
            go("reply"),
            "You will have it by Friday.",
            json.dumps({"verdict": "correct", "reason": "It promises a date."}),
            "We are sorry. Your 49.00 EUR are on their way.",
            json.dumps({"verdict": "ok"}),
        ],
    )
    shop = Shop()
    shop.answering.clear()
    hidden = shutil.ignore_patterns(".*")
    folder = shutil.copytree(ROOT / "examples/support", tmp_path / "env", ignore=hidden)
    with serve_mcp(shop.server) as url:
        values = {"model": script.name, "base_url": script.model["base_url"], "shop": url}
        flags = (f"--var={name}={value}" for name, value in values.items())
        api = up({}, *flags, HOOKLINE_DATABASE_URL=database, HOOKLINE_LEASE="2s", **SECRETS)
        command = ("send", "desk", "samples/broken-teapot.json", "--json")
        sent = hookline(*command, cwd=folder, HOOKLINE_URL=api.server.url, **SECRETS)
        [id] = json.loads(sent.stdout)["sessions"]

        link = api.server.find(r"Link for finance@example.com: (\S+)")[1]
        assert "Refund 49.00 EUR of the order A-7" in api.http.get(link).text
        assert (api.rested(id)["status"], shop.refunds) == ("awaiting_decision", [])
        api.http.post(link, data={"choice": "pay"})
        until(lambda: shop.refunds)
        api.server.stop(signal.SIGKILL)
        shop.answering.set()
        api.server.start()

        link = api.server.find(r"Link for ops@example.com: (\S+)")[1]
        assert "4900" in api.http.get(link).text
        assert api.rested(id)["status"] == "escalated"
        api.http.post(link, data={"choice": "done"})
        session = api.finished(id)

    assert (session["status"], shop.refunds) == ("completed", [("A-7", 4900)])
    assert session["reply"].endswith("refund.\n\nWe are sorry. Your 49.00 EUR are on their way.")
    foreign, found = script.asked[1].results_of("shop__find_order")
    assert "states.resolve.tools.allow" in foreign and json.loads(found)["total_cents"] == 4900
    assert '"outcome":"refunded"' in script.asked[3].results_of("archmax_note")[-1]
    assert [each["id"] for each in api.list("/sessions", attribute="order=A-7")] == [id]
