"""What the editor is offered: the draft's tools, and guards for their arguments."""

import json

from tests.drafts.support import save, trial
from tests.support.files import BILLING, TRIVIAL, allow, billing, config, flow, store
from tests.support.marks import on_sqlite
from tests.support.models import call, together

SPEC = """
openapi: 3.0.3
info: {title: CRM, version: "1"}
paths:
  /customers:
    get:
      operationId: find
      parameters:
        - name: tier
          in: query
          description: Its plan.
          schema: {$ref: "#/components/schemas/Tier"}
        - {name: active, in: query, schema: {type: boolean}}
        - {name: id, in: query, schema: {type: string, example: cus_1, default: "*"}}
        - {name: region, in: query, example: eu, schema: {type: string}}
        - {name: q, in: query, schema: {type: string}}
components:
  schemas:
    Tier: {type: string, enum: [free, gold]}
"""
FIND = "crm__find"


def crm(server):
    connection = {"type": "openapi", "base_url": server.url, "spec": "crm.yaml"}
    return config(connections={"crm": connection}) | {"crm.yaml": SPEC}


def hints(api, tool):
    items = api.get("/draft/workflows/flow/guards", tool=tool)["items"]
    return {each["argument"]: each for each in items}


def trying(grant):
    """Makes each of the `calls`, and notes whether it was let through."""
    tried = f"tools.{grant['tool']}(each).then(() => true, () => false)"
    run = f"const ran = []; for (const each of variables.calls) ran.push(await {tried});"
    return flow({"only": {"run": run + store("{ ran }"), **allow(grant)}})


@on_sqlite
def test_the_drafts_own_tools_are_listed_with_their_options_and_patterns(api, outside):
    api.publish(TRIVIAL)
    save(api, crm(outside) | flow({"only": {"run": ""}}, "new"))

    drafted, served = ({t["name"] for t in api.get(p)["items"]} for p in ("/draft/tools", "/tools"))
    found = hints(api, FIND)

    assert drafted - served == {FIND, "archmax_workflow_new"}
    assert {name: (each["options"], each["patterns"]) for name, each in found.items()} == {
        "tier": (["free", "gold"], []),
        "active": (["true", "false"], []),
        "id": ([], ["cus_1", r"\*"]),
        "region": ([], ["eu"]),
        "q": ([], []),
    }
    assert found["tier"]["description"] == "Its plan."
    assert hints(api, "write_file")["file_path"]["patterns"] == ["scratchpad/**"]
    assert hints(api, "no_such_tool") == {}
    assert outside.requests == []


@on_sqlite
def test_recent_values_come_latest_first_with_the_variable_that_always_held_them(api, outside):
    api.publish(trying({"tool": FIND}) | crm(outside))

    for id, once in (("a", "a"), ("b", "other"), ("c", "c")):
        calls = [{"id": id, "q": "[]"}]
        api.run(variables={"calls": calls, "customer": id, "once": once, "list": []})

    found = hints(api, FIND)
    assert (found["id"]["values"], found["id"]["variables"]) == (["c", "b", "a"], ["${{customer}}"])
    assert found["q"]["variables"] == []


@on_sqlite
def test_a_models_calls_of_a_built_in_tool_are_among_the_recent_ones(api, models):
    reads = together(*(call("ls", path=path) for path in ("scratchpad/a", "scratchpad/b")))
    settings = config(models={"default": models.script("openai", [reads, "Done."]).model})
    api.publish(flow({"work": {}}, instructions="Help.") | settings)

    api.run()

    assert hints(api, "ls")["path"]["values"] == ["scratchpad/b", "scratchpad/a"]


def assert_each_guard_admits_its_value_alone(api, grant, argument, values, others, **fixed):
    calls = [fixed | {argument: value} for value in (*values, *others)]
    save(api, trying(grant))
    assert all(trial(api, variables={"calls": calls[: len(values)]})["variables"]["ran"])
    guards = hints(api, grant["tool"])[argument]["values"][::-1]

    for value, guard in zip(values, guards, strict=True):
        save(api, trying(grant | {"args": {argument: [guard]}}))
        ran = trial(api, variables={"calls": calls, "x": "ab"})["variables"]["ran"]
        admitted = [each[argument] for each, has_run in zip(calls, ran, strict=True) if has_run]
        assert admitted == [value], json.dumps(guard)


@on_sqlite
def test_a_suggested_value_admits_itself_alone_whatever_signs_it_holds(api, outside):
    api.publish(TRIVIAL | crm(outside))
    values = ["a*", "${{x}}", "$${{x}} ${{", "!a", "{ab,c}/**", "@(ab|[c-d])?", "a\\b", "a-b+c, d"]

    assert_each_guard_admits_its_value_alone(api, {"tool": FIND}, "q", values, ["ab", "c/d"])


@on_sqlite
def test_a_suggested_url_admits_itself_alone_with_its_query(api, outside):
    api.publish(TRIVIAL | config(connections=billing(outside)))
    values = ["/orders/a-1", "/orders?id=1", "/orders/*?q=a,b"]
    others = ["/orders", "/ordersXid=1", "/orders/1?q=a,b"]

    assert_each_guard_admits_its_value_alone(api, BILLING, "url", values, others, method="GET")
    assert "connection" not in hints(api, BILLING["tool"])
