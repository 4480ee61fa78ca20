"""The JSON Schemas that editors use."""

import json

import pytest
from jsonschema import Draft202012Validator

from hookline_deployments.versions.schemas import FILES
from tests.definitions import samples
from tests.definitions.support import EXAMPLE, ROOT, parse


def committed(name):
    return json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text())


def faults(name, text):
    return [
        error.message for error in Draft202012Validator(committed(name)).iter_errors(parse(text))
    ]


@pytest.mark.parametrize("name", FILES)
def test_the_schema_is_valid_in_the_dialect_that_it_names(name):
    schema = committed(name)
    assert schema["$schema"] == Draft202012Validator.META_SCHEMA["$id"]
    assert Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema)


def deployment(source="sender: none", route=""):
    return f"source: {{type: webhook, {source}}}\nroutes: [{{workflow: a, {route}}}]"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        pytest.param("workflow", samples.CONTRACT_2, id="contract 2"),
        pytest.param("workflow", samples.CONTRACT_3, id="contract 3"),
        pytest.param("hookline", samples.SETTINGS, id="settings"),
        pytest.param("deployment", samples.ROUTES, id="routes"),
        ("hookline", "models: {a: {provider: {var: p}, name: b}}"),
        ("deployment", deployment("sender: stripe, secret: {secret: {var: name}}")),
        ("deployment", deployment("sender: {var: sender}, secret: {secret: a}")),
    ],
)
def test_valid_files_pass(name, text):
    assert faults(name, text) == []


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("workflow", "workflows/*/workflow.yaml"),
        ("deployment", "deployments/*.yaml"),
        ("hookline", "hookline.yaml"),
    ],
)
def test_the_examples_pass(name, pattern):
    files = [*EXAMPLE.glob(pattern), *ROOT.glob(f"examples/*/{pattern}")]
    assert files
    assert [fault for file in files for fault in faults(name, file.read_text())] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("workflow", "states: {a: }\ntitel: A"),
        ("workflow", "states: {a: {transitons: []}}"),
        ("workflow", "states: {a: {tools: {allow: [{tool: ls, path: a}]}}}"),
        ("workflow", "states: {a: {triggers: {b: {requires: [{name: c, typ: date}]}}}}"),
        ("workflow", "states: {a: {budget: {maxTurns: 0}}}"),
        ("workflow", "states: {a: {model: {var: b}}}"),
        ("hookline", "model: {}"),
        ("hookline", "models: {a: {provider: openai, name: b, api_key: written-out}}"),
        ("deployment", deployment(route="wen: a")),
        ("deployment", deployment(route="hold: soon")),
        ("deployment", deployment("sender: hmac, secret: {secret: a}, heder: b")),
    ],
)
def test_a_misspelt_key_or_a_wrong_value_fails(name, text):
    assert faults(name, text) != []
