"""An operator's tools and hook kinds, installed as a real distribution."""

import json
import sys

import pytest

from hookline.core import clock
from hookline.core.actions import ActionFailed, HookUse, OutcomeUnknown
from hookline.core.errors import Invalid
from hookline.services.plugin_loading import BadPlugin, load_plugins
from tests.connections.support import KEY
from tests.definitions.support import CONFIG, MODELS, WORKFLOW, errors, found, machine
from tests.support.plugins import write_plugin

pytestmark = pytest.mark.anyio

IMPORTS = "from hookline.plugins import Context, ToolError, Verdict, hook, tool\n"
PLUGIN = '''
import asyncio, sys, threading
from datetime import date
from typing import Annotated
from pydantic import BaseModel, Field

release = threading.Event()

class Line(BaseModel):
    cents: int

@tool(read_only=True)
def total(lines: list[Line], json: Annotated[date | None, Field(description="Day")] = None):
    """Adds up lines."""
    return {"cents": sum(line.cents for line in lines), "on": json}

@tool(name="ledger__book", idempotent=True)
async def book(context: Context, note: str = Field("none", max_length=5)) -> str:
    """Books it."""
    return f"{context.workflow} {context.state} {context.idempotency_key} {note}\\0"

def misbehave(how):
    if how == "hang":
        release.wait()
    raise {"known": ToolError("No funds."), "exit": SystemExit(1), "stop": StopIteration()}.get(
        how, ValueError("password"))

@tool(timeout=1)
def pay(how: str):
    """Pays."""
    misbehave(how)

@tool(timeout=1)
async def pay_async(how: str):
    """Pays."""
    await asyncio.Event().wait() if how == "hang" else misbehave(how)

@hook()
def limit(text, input, context: Context):
    """Vetoes large amounts."""
    if text == "nothing":
        return None
    over = input["variables"]["cents"] > int(text)
    return Verdict("veto", f"Over in {context.state}.") if over else Verdict("ok")
'''


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(source):
        monkeypatch.syspath_prepend(write_plugin(tmp_path, "acme", IMPORTS + source))
        load_plugins.cache_clear()

    yield install
    load_plugins.cache_clear()
    if release := getattr(sys.modules.pop("acme", None), "release", None):
        release.set()


@pytest.fixture
def tools(install, bench):
    install(PLUGIN)
    return bench()


async def test_a_function_gives_its_schema_and_description(tools):
    specs = await tools.describe("total", "ledger__book")
    schema = specs["total"].parameters
    assert (specs["total"].description, schema["required"]) == ("Adds up lines.", ["lines"])
    assert schema["properties"]["json"]["description"] == "Day"
    assert list(specs["ledger__book"].parameters["properties"]) == ["note"]
    catalogue = await tools.listing()
    assert [(t.name, t.read_only, t.idempotent) for t in catalogue.tools[1:4]] == [
        ("total", True, False),
        ("ledger__book", False, True),
        ("pay", False, False),
    ]
    assert [(h.name, h.description) for h in catalogue.hooks] == [
        ("limit", "Vetoes large amounts.")
    ]


async def test_a_tool_gets_typed_arguments_and_its_context(tools):
    summed = await tools.call("total", lines=[{"cents": 2}, {"cents": 3}], json="2027-01-05")
    assert json.loads(summed) == {"cents": 5, "on": "2027-01-05"}
    prepared = await tools.prepare("ledger__book")
    assert (prepared.writes, prepared.repeatable_for) == (True, clock.LONGEST)
    assert (await prepared.send(KEY)).text == f"main start {KEY} none\ufffd"
    for arguments in ({"note": "too long"}, {"context": {}}):
        with pytest.raises(ActionFailed, match=f"not valid: {next(iter(arguments))}"):
            await tools.prepare("ledger__book", **arguments)


@pytest.mark.parametrize("tool", ["pay", "pay_async"])
async def test_only_a_tool_error_is_a_certain_failure(tools, tool, capsys):
    with pytest.raises(ActionFailed, match=r"^No funds\.$"):
        await tools.call(tool, how="known")
    for how in ("bug", "exit", "stop", "hang"):
        with pytest.raises(OutcomeUnknown, match=f"^{tool} (raised|did not finish)") as failure:
            await tools.call(tool, how=how)
        assert "password" not in str(failure.value)


@pytest.mark.parametrize("hint", ["Context | None", "Annotated[Context | None, 'Who']"])
async def test_no_caller_can_give_the_context_however_it_is_typed(install, bench, hint):
    function = f'def who(context: {hint} = None):\n    "Says who."\n    return context.workflow'
    install(f"from typing import Annotated\n@tool(read_only=True)\n{function}")
    tools = bench()

    assert (await tools.describe("who"))["who"].parameters["properties"] == {}
    assert await tools.call("who") == "main"


def test_a_marked_object_that_is_no_function_is_refused(install):
    install(f'{PLUGIN}\nimport functools\n@functools.cache\n@tool()\ndef rate():\n    "Rates."')

    with pytest.raises(BadPlugin, match="rate must be a function"):
        load_plugins()


async def test_a_hook_kind_gives_a_verdict(tools):
    def use(text, kind="limit"):
        return HookUse(kind, text, {"variables": {"cents": 50}})

    assert not (await tools.prepare(use("10"))).writes
    assert json.loads(await tools.call(use("10"))) == {
        "verdict": "veto",
        "reason": "Over in start.",
    }
    assert json.loads(await tools.call(use("99")))["verdict"] == "ok"
    for faulty in (use("nothing"), use("no number"), use("1", "other")):
        with pytest.raises(ActionFailed):
            await tools.call(faulty)


def test_a_hook_kind_that_no_plugin_provides_blocks_publishing(install):
    install(PLUGIN)
    workflow = machine(
        "after: [{limit: '5'}, {limits: '5'}]", "extensions: {hooks: [limit, limits]}"
    )
    blockers = found({WORKFLOW: workflow}, "blocker")
    assert [each for each in blockers if "limit" in each] == ["blocker states.start.after.1.limits"]


def declared(decorator, signature="a()", body="'Does it.'"):
    return f"@{decorator}\ndef {signature}:\n    {body}\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("", "no function marked"),
        *(
            (declared(f"tool(name='{name}')"), "Hookline's own")
            for name in ("archmax_pay", "read_file", "task", "rest__get", "channels__send")
        ),
        (declared("hook(name='rubric')", "a(text, input)"), "Hookline's own"),
        (declared("tool(name='a.b')"), "up to 64 letters"),
        (declared("tool()") + declared("tool(name='a')", "b()"), "has a tool 'a' too"),
        (declared("tool()", body="pass"), "needs a docstring"),
        (declared("tool()", "a(b)"), "needs a type"),
        (declared("tool()", "a(**b: int)"), "needs a type"),
        (declared("hook()"), r"must take \(text, input\)"),
    ],
)
async def test_a_plugin_that_cannot_be_loaded_says_why(install, bench, source, cause):
    install(source)
    with pytest.raises(Invalid, match=f"the plugin 'acme' .*{cause}.*uninstall acme"):
        bench()


def test_an_approval_cannot_guard_what_a_plugins_tool_does_not_take(install):
    install(PLUGIN)
    guards = [{"args": {"how": "*"}}, {"args": {"who": "*"}}, {"paths": "*"}]
    config = {"models": MODELS, "tool_approvals": [{"tool": "pay"} | each for each in guards]}

    assert errors({CONFIG: config, WORKFLOW: machine("tools: {allow: [pay]}")}) == [
        "tool_approvals.1.args.who",
        "tool_approvals.2.paths",
    ]
