"""What can be known without running: `meta`, syntax, schemas and hookline.yaml."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookline.definitions.script_files import BadScript, read_script
from hookline_deployments.versions.version import read_version, version_of
from hookline_runtime.script.schemas import read_reply
from tests.scripts.support import META
from tests.support.files import TRIVIAL, config
from tests.support.processes import as_bytes

MODELS = {"default": {"provider": "openai", "name": "unpriced", "base_url": "http://127.0.0.1:1"}}
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**9), 10**9)
    | st.text(st.characters(min_codepoint=1, exclude_categories=["Cs"]), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.text("ab{}'\"/*", max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)
IMPURE = ("a: b", "a: f()", "...b", "a: `t`", "a", "a: 'x' + 'y'", "a: 1 -1", "a: [1][0]", "a() {}")
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def problems(files):
    version = read_version(version_of("default", {p: as_bytes(t) for p, t in files.items()}, {}))
    return [str(problem) for problem in version.problems]


def with_meta(more):
    return f"export const meta = {{ name: 'n', description: 'd', {more} }}"


@pytest.mark.parametrize(
    "source",
    [
        "#!/usr/bin/env node\n/* export const meta = 1 */ // {\n" + META,
        "\ufeff" + META.replace("\n", "\r\n"),
        "export  const\nmeta={'name':\"demo\",/* } */description:'a \\' }',x:[-1.5e3,null,{},],};",
        META + "const s = 'export const meta'; return s // }",
    ],
)
def test_meta_may_be_written_in_any_plain_way(source):
    assert read_script(source).name == "demo"


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("", "meta: after any comments, a script begins with `export const meta"),
        ("const a = 1\n" + META, "meta: after any comments"),
        ("export const meta = other", "meta: it must be a plain object"),
        ("export const meta = { name: 'n'", "is not closed"),
        ("export const meta = { name: 'n' }", "meta: `description` is required"),
        ("export const meta = { name: ' ', description: 'd' }", "meta: `name` is required"),
        *((with_meta(entry), "no variables, calls") for entry in IMPURE),
        (with_meta("a: 1,, b: 2"), "meta: SyntaxError"),
        (with_meta("phases: ['Scan']"), "each of `phases` must be like"),
        (with_meta("phases: 3"), "`phases` must be a list"),
        (with_meta("whenToUse: 3"), "`whenToUse` must be text"),
        (META + "\nconst a: string = ''", "(line 3)"),
        (META + "import fs from 'fs'", "body: a script has no imports"),
        (META + "export default 1", "exports only `meta`"),
        (META + "} function escape() {", "body: SyntaxError"),
        (META.rstrip() + " two words", "body: SyntaxError"),
        (META + "}, x() {", "body: SyntaxError"),
        (META + " " * 1_000_000, "larger than 1 MB"),
    ],
)
def test_a_fault_is_named(source, fault):
    with pytest.raises(BadScript) as raised:
        read_script(source)
    assert fault in str(raised.value)


def test_checking_runs_nothing():
    assert read_script(META + "for (;;);").name == "demo"


@quick
@given(VALUES)
def test_any_json_is_a_literal(value):
    assert read_script(with_meta(f"x: {json.dumps(value)}")).meta["x"] == value


@quick
@given(st.lists(VALUES, max_size=3), st.text("ab \n`:", max_size=8), st.text(max_size=8))
def test_a_value_is_found_among_words(value, before, after):
    assert read_reply(before + json.dumps(value) + after, {}) == (value, [])


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": ["integer", "null"]}, "null", "1.5"),
        ({"const": 1}, "1", "true"),
        ({"enum": ["a"]}, '"a"', '"b"'),
        ({"anyOf": [{"minimum": 5}, {"maximum": 1}]}, "0", "3"),
        ({"oneOf": [{"minimum": 5}, {"minimum": 1}]}, "3", "7"),
        ({"allOf": [{"minLength": 2}, {"maxLength": 2}]}, '"ab"', '"abc"'),
        ({"items": {"type": "string"}, "minItems": 1, "maxItems": 1}, '["a"]', "[1]"),
        (
            {"properties": {"pattern": {}}, "additionalProperties": False},
            '{"pattern":1}',
            '{"b":1}',
        ),
        ({"type": "string", "pattern": "^(a+)+$", "format": "uri", "$ref": "#/x"}, '"b"', "{"),
    ],
)
def test_the_keywords_that_are_checked(schema, good, bad):
    assert read_reply(good, schema) == (json.loads(good), [])
    assert read_reply(bad, schema)[1]


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"workflows/s/workflow.mjs": META + "let a\nlet a"}, "workflows/s/workflow.mjs:3:"),
        ({"workflows/flow/workflow.mjs": META}, "workflow.yaml exists too"),
        ({"workflows/s/workflow.mjs": META}, "warning: hookline.yaml has no 'default'"),
        ({"workflows/s.mjs": META}, "warning: only `hookline run` finds this"),
        (config(scripts={"flow": {}}), "scripts.flow: there is no such script"),
        (config(scripts={"scripts/inline": {"agent": "x"}}), "there is no agents/x/AGENT.md"),
        (config(scripts={"scripts/inline": {"concurrency": 17}}), "16 or less"),
        (config(scripts={"scripts/inline": {"harness": "codex", "budget": 5}}), "reports no usage"),
        (config(models=MODELS, spend={"scripts/inline": {"day": 1}}), "no price is known"),
    ],
)
def test_an_environment_is_checked_against_its_scripts(files, problem):
    [found] = problems(TRIVIAL | files)
    assert problem in found


def test_an_environment_may_be_for_unpublished_scripts_alone():
    assert problems(config(models=MODELS, scripts={"scripts/inline": {"budget": 5}})) == []
