"""Connections of the type `openapi`."""

import copy
import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookline.core.actions import ActionFailed, OutcomeUnknown
from tests.connections.support import BEARER, KEY, files_of, http
from tests.definitions.support import SEEDED, WORKFLOW, machine, parse, read, said
from tests.support.http_server import Answer

pytestmark = pytest.mark.anyio

SPEC = """
openapi: 3.0.3
info: {title: CRM, version: "1"}
paths:
  /customers/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getCustomer
      summary: Reads a customer.
      parameters:
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: fields, in: query, explode: false, schema: {type: array}}
        - {name: filter, in: query, style: deepObject, schema: {type: object}}
        - {name: where, in: query, content: {application/json: {schema: {type: object}}}}
        - {name: id, in: query, schema: {type: boolean}}
        - {name: X-Trace, in: header, schema: {type: string, pattern: "^(a+)+$"}}
    put:
      operationId: customers/update
      parameters:
        - {name: Idempotency-Key, in: header, required: true}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Customer"}
  /refunds:
    post:
      operationId: refund
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              properties:
                cents: {type: integer, minimum: 0, exclusiveMinimum: true}
  /scans:
    post:
      operationId: upload
      requestBody: {required: true, content: {multipart/form-data: {}}}
components:
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string}}
  schemas:
    Customer:
      type: object
      required: [id, name]
      properties:
        id: {type: string, readOnly: true}
        name: {type: string, nullable: true}
        parent: {$ref: "#/components/schemas/Customer"}
"""


def crm(server="https://crm.example.com", path="/v2", **keys):
    return http(server, path, type="openapi", spec="crm.yaml", **keys)


@pytest.fixture
def tools(bench, server):
    return bench({"crm": crm(server, auth=BEARER, timeout="2s")}, {"crm.yaml": SPEC})


async def test_each_operation_is_a_tool_with_a_schema_that_stands_alone(tools):
    listed = {tool.name: tool for tool in (await tools.listing()).tools if tool.connection}
    assert {name: tool.read_only for name, tool in listed.items()} == {
        "crm__getCustomer": True,
        "crm__customers_update": False,
        "crm__refund": False,
    }
    specs = await tools.describe("crm__getCustomer", "crm__customers_update", "crm__upload")
    assert [spec.description for spec in specs.values()] == [
        "Reads a customer.",
        "PUT /customers/{id}",
    ]
    schema = specs["crm__customers_update"].parameters
    assert schema["required"] == ["body", "id"]
    assert schema["$defs"]["Customer"]["properties"]["parent"] == {"$ref": "#/$defs/Customer"}


async def test_parameters_go_where_the_spec_says(tools, server):
    arguments = {"id": "a/b?c#d", "tag": ["x", "y z"], "fields": [1, 2], "filter": {"a": 1}}
    arguments |= {"where": {"b": 2}, "query_id": True, "X-Trace": "aa"}
    result = json.loads(await tools.call("crm__getCustomer", **arguments))
    assert result["status"] == 200
    assert server.requests[0].path == (
        "/v2/customers/a%2Fb%3Fc%23d?tag=x&tag=y%20z&fields=1%2C2&filter%5Ba%5D=1"
        "&where=%7B%22b%22%3A2%7D&id=true"
    )
    assert server.requests[0].headers["x-trace"] == "aa"


async def test_bodies_are_json_or_forms_and_writes_carry_their_key(tools, server):
    customer = {"name": None, "parent": {"name": "Acme"}}
    await tools.call("crm__customers_update", id="7", body=customer)
    await tools.call("crm__refund", body={"cents": 5})
    assert (server.requests[0].json, server.requests[1].form) == (customer, {"cents": ["5"]})
    assert [request.headers["idempotency-key"] for request in server.requests] == [KEY, KEY]


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("getCustomer", {}, "'id' is a required property"),
        ("getCustomer", {"id": "7", "other": 1}, "'other' was unexpected"),
        ("getCustomer", {"id": "7", "X-Trace": "a" * 100 + "b"}, "does not match"),
        ("getCustomer", {"id": ""}, "id is empty"),
        ("getCustomer", {"id": ".."}, "path parameter"),
        ("getCustomer", {"id": "../../admin"}, "path parameter"),
        (
            "customers_update",
            {"id": "7", "body": {"name": "a", "parent": {}}},
            "body.parent: 'name'",
        ),
        ("refund", {"body": {"cents": 0}}, "body.cents: 0 is less"),
    ],
)
async def test_bad_arguments_are_refused(tools, tool, arguments, cause):
    with pytest.raises(ActionFailed, match=cause):
        await tools.prepare(f"crm__{tool}", **arguments)


@pytest.mark.parametrize(
    "answer", [Answer(drop=True), Answer(raw=b"\0\1\r\n\r\n"), Answer(gate=threading.Event())]
)
async def test_a_write_with_no_answer_has_an_unknown_outcome(tools, server, answer):
    server.script(answer)
    with pytest.raises(OutcomeUnknown):
        await tools.call("crm__refund")


async def test_a_grants_connection_overrides_the_prefix(bench, server, down):
    grant = "tools: {allow: [{tool: shop__refund, source: ap, connection: eu}]}"
    files = {"crm.yaml": SPEC, WORKFLOW: machine(grant)}
    tools = bench({"shop": crm(down), "eu": crm(server)}, files)
    await tools.call("shop__refund", "eu")
    with pytest.raises(ActionFailed, match="could not connect"):
        await tools.call("shop__refund")
    assert len(server.requests) == 1
    specs = await bench({"eu": crm(server)}, files).describe("shop__refund", shop__refund="eu")
    assert list(specs) == ["shop__refund"]


def test_a_large_json_spec_is_read_and_long_names_are_made_to_fit():
    paths = {f"/{n}": {"get": {"operationId": f"{'long.' * 20}{n}"}} for n in range(5000)}
    files = {"crm.json": {"openapi": "3.1.0", "paths": paths}}
    version = read(files_of({"crm": crm() | {"spec": "./crm.json"}}, files))
    assert [len(f"crm__{name}") for name in version.apis["crm"].operations] == [64] * 5000


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("3.0.3", "'2.0'", 1, "expected OpenAPI 3.0 or 3.1"),
        ("parameters/Id", "parameters/Nothing", 6, "there is nothing at"),
        ('"#/components/parameters/Id', '"common.yaml#/Id', 6, "only references within this file"),
        ("operationId: refund", "operationId: getCustomer", 28, "two tools would be"),
        ("/refunds:", "/refunds/{n}:", 27, "no parameter describes {n}"),
        ("/refunds:", "/../refunds:", 26, "has no dot segment"),
        ("type: integer", "type: int", 35, "not a valid schema"),
        ("Id: {name: id,", "Id: {$ref: '#/components/parameters/Id',", 42, "leads back to itself"),
    ],
)
def test_a_bad_spec_is_an_error_at_its_line(old, new, line, cause):
    (problem,) = read(files_of({"crm": crm()}, {"crm.yaml": SPEC.replace(old, new)})).problems
    assert (problem.file, problem.position.line, problem.severity) == ("crm.yaml", line, "error")
    assert cause in problem.message


@pytest.mark.parametrize(
    ("tool", "cause"),
    [
        ("crm__getCostumer", "crm has no operation 'getCostumer'. Did you mean 'getCustomer'?"),
        ("crm__upload", "crm__upload cannot be called: its body is neither JSON nor a form"),
    ],
)
def test_a_grant_of_an_operation_that_cannot_be_called_is_an_error(tool, cause):
    files = {"crm.yaml": SPEC, WORKFLOW: machine(f"tools: {{allow: [{tool}]}}")}
    assert f"error: states.start.tools.allow.0: {cause}" in said(files_of({"crm": crm()}, files))


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


@SEEDED
@given(
    st.data(),
    st.sampled_from([None, True, 1, "a", [], [[]], {}, {"a": 1}, {"$ref": 1}, {"$ref": "#/paths"}]),
)
def test_no_mistake_in_a_spec_raises(data, value):
    spec = parse(SPEC)
    found = list(places(spec))
    node, key = found[data.draw(st.integers(0, len(found) - 1))]
    node[key] = copy.deepcopy(value)
    read(files_of({"crm": crm()}, {"crm.yaml": spec}))
