"""What was written against a release keeps working: no route, key, flag or record narrows."""

import copy
import json

import pytest

from hookline.core.snapshots import Status
from tests.release.compatibility import breaks_in_openapi, breaks_in_schema
from tests.release.releases import RELEASES
from tests.release.surface import surface

SESSION = "/api/v1/{env}/sessions/{id}"


@pytest.fixture(scope="module")
def current():
    return surface()


def breaks(name, old, new):
    return breaks_in_openapi(old, new) if name == "openapi" else breaks_in_schema(old, new, name)


@pytest.mark.parametrize(
    "file",
    [file for release in RELEASES for file in sorted(release.glob("surface/*.json"))],
    ids=lambda file: f"{file.parent.parent.name}/{file.stem}",
)
def test_nothing_that_a_release_offered_has_changed_incompatibly(file, current):
    assert breaks(file.stem, json.loads(file.read_text()), current[file.stem]) == []


def changed(document, path, value):
    """A copy, with `value` at `path`. With `...`, that key is removed."""
    node = document = copy.deepcopy(document)
    *steps, last = (int(step) if step == "0" else step for step in path.split(" > "))
    for step in steps:
        node = node[step]
    if value is ...:
        del node[last]
    else:
        node[last] = value
    return document


STATE = "$defs > State > properties"
VIEWS = "components > schemas"
UP = "properties > hookline up > properties"


@pytest.mark.parametrize(
    ("name", "path", "value", "said"),
    [
        ("workflow", f"{STATE} > locks", ..., "workflow.states.*.locks: is gone"),
        ("workflow", f"{STATE} > type > enum", ["agent"], "type: no longer takes 'human'"),
        ("workflow", f"{STATE} > type > default", "code", "the default is no longer 'agent'"),
        ("workflow", f"{STATE} > locks > items", {"type": "integer"}, "no longer takes string"),
        ("workflow", f"{STATE} > locks > maxItems", 3, "locks: maxItems is now 3"),
        ("workflow", "$defs > State > required", ["title"], "title: is now required"),
        ("workflow", "$defs > Trigger > additionalProperties", False, "takes further keys"),
        ("workflow", f"{STATE} > before > anyOf > 0", ..., "before: no longer takes object"),
        ("deployment", "$defs > Hmac > properties > header", ..., "source.header: is gone"),
        ("deployment", "$defs > Batch > properties > size > anyOf > 0 > maximum", 9, "is now 9"),
        ("commands", f"{UP} > --watch", ..., "hookline up.--watch: is gone"),
        ("commands", f"{UP} > --port > default", 80, "the default is no longer 8400"),
        ("settings", "properties > HOOKLINE_LEASE", ..., "HOOKLINE_LEASE: is gone"),
        ("settings", "properties > HOOKLINE_URL", ..., "HOOKLINE_URL: is gone"),
        ("routes", "properties > /mcp", ..., "/mcp: is gone"),
        ("routes", "properties > /decide/{token} > enum", ["GET", "HEAD"], "takes 'POST'"),
        ("mcp-tools", "properties > get_run > properties > runId", ..., "runId: is gone"),
        ("metrics", "properties > hookline_turns > properties > status", ..., "status: is gone"),
        ("plugins", "properties > tool > properties > timeout", ..., "tool.timeout: is gone"),
        ("tools", "properties > archmax_wait > properties > until", ..., "until: is gone"),
        ("records", "$defs > Park > properties > relays", ..., "park.relays: is gone"),
        ("records", "$defs > Firing > required", ["hold"], "hold: is now required"),
        ("openapi", f"paths > {SESSION} > get", ..., f"GET {SESSION}: is gone"),
        ("openapi", f"paths > {SESSION} > get > parameters", [], "wait: is gone"),
        ("openapi", f"paths > {SESSION} > get > responses > 200", ..., "no longer answers 200"),
        ("openapi", f"paths > {SESSION} > get > description", "Roles: admin.", "takes 'caller'"),
        ("openapi", f"{VIEWS} > Session > properties > reply", ..., "reply: is gone"),
        ("openapi", f"{VIEWS} > Session > required", [], "id: may now be absent"),
        ("openapi", f"{VIEWS} > Usage > properties > cost > type", ["number", "null"], "be null"),
        ("openapi", f"{VIEWS} > StartRequest > required", ["key"], "body.key: is now required"),
    ],
)
def test_a_break_is_found_and_named(current, name, path, value, said):
    found = breaks(name, current[name], changed(current[name], path, value))

    assert any(said in each for each in found), found


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("workflow", f"{STATE} > colour", {"type": "string"}),
        ("workflow", f"{STATE} > type > enum", ["agent", "human", "grader", "code", "other"]),
        ("workflow", f"{STATE} > title > description", "Reworded."),
        ("workflow", "$defs > Transition > required", []),
        ("deployment", "$defs > Batch > properties > size > anyOf > 0 > maximum", 5000),
        ("commands", f"{UP} > --quiet", {"type": "boolean", "default": False}),
        ("openapi", f"{VIEWS} > Session > properties > colour", {"type": "string"}),
        ("openapi", f"{VIEWS} > Status > enum", [*Status, "a new word"]),
    ],
)
def test_an_addition_is_no_break(current, name, path, value):
    assert breaks(name, current[name], changed(current[name], path, value)) == []
