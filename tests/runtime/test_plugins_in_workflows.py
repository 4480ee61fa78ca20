"""An operator's tool and hook kind, installed beside a real server."""

from tests.support.files import allow, config, flow
from tests.support.models import call, go
from tests.support.plugins import write_plugin

PLUGIN = '''
from hookline.plugins import Context, Verdict, hook, tool


@tool(name="ledger__book")
def book(cents: int, context: Context) -> dict:
    """Books an amount."""
    return {"booked": cents, "in": context.state}


@hook()
def at_most(text: str, input: dict) -> Verdict:
    """Limits the amount."""
    return Verdict("ok" if input["variables"]["cents"] <= int(text) else "veto", "Too much.")
'''


def test_a_workflow_uses_a_plugins_tool_and_hook_kind(up, tmp_path, models):
    book = call("ledger__book", cents=5)
    script = models.script("openai", [go("book"), "No.", go("book"), book, "Booked."])
    states = {"check": {"after": {"at_most": "100"}, "to": ["book"]}, "book": allow("ledger__book")}
    files = flow(states, extensions={"hooks": ["at_most"]})
    folder = write_plugin(tmp_path / "site", "acme", PLUGIN)
    api = up(files | config(models={"default": script.model}), PYTHONPATH=folder)

    refused, passed = (api.run(variables={"cents": cents}) for cents in (500, 5))

    assert (refused["state"], passed["state"]) == ("check", "book")
    assert script.asked[1].results_of("archmax_advance") == ["archmax_advance rejected: Too much."]
    assert script.asked[-1].results_of("ledger__book") == ['{"booked":5,"in":"book"}']
    assert [kind["name"] for kind in api.get("/tools")["hooks"]] == ["at_most"]
