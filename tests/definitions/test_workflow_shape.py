"""The keys of workflow.yaml, one at a time."""

import pytest

from tests.definitions.samples import EVERYTHING
from tests.definitions.support import WORKFLOW, errors, found, machine, read, said

V2, V3 = 'runtime: {version: "2"}', 'runtime: {version: "3"}'


def test_the_smallest_workflow_draws_no_remark():
    assert found({}) == []


def test_files_that_use_every_key_have_no_errors():
    assert errors(EVERYTHING) == []


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ("states: {}", "states"),
        ("states: [start]", "states"),
        ("title: 7", "title"),
        ("instructions: ' '", "instructions"),
        ("disabled: no", "disabled"),
        ("runtime: {engine: other}", "runtime.engine"),
        ("runtime: {version: 4}", "runtime.version"),
        ("runtime: {version: [2]}", "runtime.version"),
        ("metadata: [1]", "metadata"),
        ("settings: {model: ''}", "settings.model"),
        ("settings: {timeoutMs: 0}", "settings.timeoutMs"),
        ("settings: {timeoutMs: '5'}", "settings.timeoutMs"),
        ("settings: {memoryLimitBytes: 1.5}", "settings.memoryLimitBytes"),
        ("settings: {maxPtcCalls: -1}", "settings.maxPtcCalls"),
        ("settings: {maxResultChars: true}", "settings.maxResultChars"),
        ("settings: {prompt_cache: {enabled: 1}}", "settings.prompt_cache.enabled"),
        ("settings: {prompt_cache: {ttl: 2h}}", "settings.prompt_cache.ttl"),
        ("tests: {maxConcurrency: 2}", "tests.maxConcurrency"),
        ("tests: {maxConcurrency: true}", "tests.maxConcurrency"),
        ("tests: {caseTimeoutMs: 0}", "tests.caseTimeoutMs"),
        (
            "tests: {judge: {modelOptions: {temperature: -1}}}",
            "tests.judge.modelOptions.temperature",
        ),
        ("tests: {judge: {modelOptions: {maxTokens: 0}}}", "tests.judge.modelOptions.maxTokens"),
        ("budget: {maxModelCalls: 0}", "budget.maxModelCalls"),
        ("extensions: {hooks: audit}", "extensions.hooks"),
        ("tools: {allow_always: ls}", "tools.allow_always"),
        ("tools: {allow_always: [3]}", "tools.allow_always.0"),
        ("tools: {allow_always: ['']}", "tools.allow_always.0"),
        ("tools: {allow_always: [{paths: a}]}", "tools.allow_always.0.tool"),
        ("tools: {allow_always: [{tool: ls, source: web}]}", "tools.allow_always.0.source"),
        ("tools: {allow_always: [{tool: ls, paths: []}]}", "tools.allow_always.0.paths"),
        ("tools: {allow_always: [{tool: ls, paths: '${{A}}'}]}", "tools.allow_always.0.paths"),
        ("tools: {allow_always: [{tool: ls, paths: '${{a'}]}", "tools.allow_always.0.paths"),
        ("tools: {allow_always: [{tool: ls, paths: '{1..999999}'}]}", "tools.allow_always.0.paths"),
        (
            "tools: {forbid_always: [{tool: x, args: {a: [b, {}]}}]}",
            "tools.forbid_always.0.args.a.1",
        ),
        ("skills: {allow_always: [{skill: a}]}", "skills.allow_always.0"),
        ("mounts: {allow_always: [/docs]}", "mounts.allow_always.0"),
        ("mounts: {allow_always: [docs/]}", "mounts.allow_always.0"),
        ("mounts: {allow_always: ['docs/*']}", "mounts.allow_always.0"),
        ("mounts: {allow_always: [a/../b]}", "mounts.allow_always.0"),
        ("mounts: {allow_always: [{mount: a, access: write}]}", "mounts.allow_always.0.access"),
        ("mounts: {forbid_always: [{mount: a}]}", "mounts.forbid_always.0"),
    ],
)
def test_a_root_value_of_the_wrong_shape_is_one_error_at_its_key(keys, path):
    assert errors({WORKFLOW: machine(root=keys)}) == [path]


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ("type: robot", "type"),
        ("title: ' '", "title"),
        ("summary: []", "summary"),
        ("instructions: 5", "instructions"),
        ("model: ''", "model"),
        ("requires: room", "requires"),
        ("requires: [ok, Room]", "requires.1"),
        ("locks: [a-b]", "locks.0"),
        ("budget: {maxTurns: 0}", "budget.maxTurns"),
        ("budget: {timeoutMs: 5s}", "budget.timeoutMs"),
        ("budget: {maxParks: -1}", "budget.maxParks"),
        ("on_error: [done]", "on_error"),
        ("transitions: {to: done}", "transitions"),
        ("transitions: [done]", "transitions.0"),
        ("transitions: [{description: Go.}]", "transitions.0.to"),
        ("transitions: [{to: done, description: ' '}]", "transitions.0.description"),
        ("transitions: [{to: done, description: Go., type: deny}]", "transitions.0.type"),
        ("triggers: [manual]", "triggers"),
        ("triggers: {manual: true}", "triggers.manual"),
        ("triggers: {manual: {session: '${{a}}'}}", "triggers.manual.session"),
        ("triggers: {manual: {session: a..b}}", "triggers.manual.session"),
        ("triggers: {manual: {session: Body.id}}", "triggers.manual.session"),
        ("triggers: {manual: {message: true}}", "triggers.manual.message"),
        ("triggers: {manual: {message: a.}}", "triggers.manual.message"),
        ("triggers: {manual: {connection: ' '}}", "triggers.manual.connection"),
        ("triggers: {manual: {description: ''}}", "triggers.manual.description"),
        ("type: code, script: run.js", "script"),
        ("type: code, script: scripts/run.ts", "script"),
        ("type: code, script: scripts//run.js", "script"),
        ("type: code, script: scripts/../scripts/run.js", "script"),
        ("after: hooks/check.js", "after"),
        ("after: {}", "after"),
        ("after: {script: /hooks/check.js}", "after.script"),
        ("after: [{script: hooks/../check.js}]", "after.0.script"),
        ("after: {script: hooks/check.js, max_iterations: -1}", "after.max_iterations"),
        ("after: {script: hooks/check.js, rubric: {instructions: Fair.}}", "after"),
        ("after: {rubric: {}}", "after.rubric.instructions"),
        ("after: {rubric: {instructions: Fair.}, max_iterations: 1}", "after"),
        ("after: {audit: 1}", "after"),
    ],
)
def test_a_state_value_of_the_wrong_shape_is_one_error_at_its_key(keys, path):
    assert errors({WORKFLOW: machine(keys)}) == [f"states.start.{path}"]


@pytest.mark.parametrize(
    ("start", "root", "path", "meant"),
    [
        ("", "titel: A", "titel", "title"),
        ("", "runtime: {verison: 3}", "runtime.verison", "version"),
        ("", "settings: {timeout_ms: 5}", "settings.timeout_ms", "timeoutMs"),
        ("", "settings: {prompt_cache: {enable: true}}", "settings.prompt_cache.enable", "enabled"),
        ("", "tests: {judge: {modle: a}}", "tests.judge.modle", "model"),
        ("", "budget: {maxModelCall: 1}", "budget.maxModelCall", "maxModelCalls"),
        ("", "extensions: {hook: [a]}", "extensions.hook", "hooks"),
        ("", "tools: {allow-always: [ls]}", "tools.allow-always", "allow_always"),
        ("onError: done", "", "states.start.onError", "on_error"),
        ("tools: {allow: [{tool: ls, path: a}]}", "", "states.start.tools.allow.0.path", "paths"),
        ("budget: {max_turns: 1}", "", "states.start.budget.max_turns", "maxTurns"),
        ("typ: code, script: scripts/run.js", "", "states.start.typ", "type"),
        (
            "transitions: [{too: done, description: Go.}]",
            "",
            "states.start.transitions.0.too",
            "to",
        ),
        (
            "after: {script: hooks/check.js, max_iteration: 1}",
            "",
            "states.start.after",
            "max_iterations",
        ),
    ],
)
def test_a_misspelt_key_is_one_error_that_names_the_right_key(start, root, path, meant):
    files = {WORKFLOW: machine(start, root)}
    assert errors(files) == [path]
    assert f"Did you mean {meant!r}?" in said(files)


def test_a_workflow_needs_states():
    assert errors({WORKFLOW: "title: Empty"}) == ["states"]


@pytest.mark.parametrize(
    ("start", "root", "path"),
    [
        ("", f"{V3}, budget: {{}}", "budget"),
        ("", f"{V3}, extensions: {{}}", "extensions"),
        ("before: []", V3, "states.start.before"),
        ("after: {audit: a}", V3, "states.start.after"),
        ("type: code, script: scripts/run.js", V2, "states.start.type"),
        (
            "type: grader, instructions: Fair., transitions: [{to: done, description: A.}]",
            V2,
            "states.start.type",
        ),
        (
            "triggers: {go: {requires: [{name: a, type: string, minLength: 1}]}}",
            V2,
            "states.start.triggers.go.requires.0.minLength",
        ),
    ],
)
def test_a_key_of_the_other_contract_is_refused(start, root, path):
    assert errors({WORKFLOW: machine(start, root)}) == [path]


@pytest.mark.parametrize(
    ("start", "root", "contract"),
    [
        ("", "", 3),
        ("budget: {maxTurns: 1}", "", 3),
        ("", "budget: {}", 2),
        ("", "extensions: {}", 2),
        ("after: []", "", 2),
        ("", "runtime: {version: 1}", 2),
        ("", "runtime: {version: 2.0}", 2),
        ("", V3, 3),
    ],
)
def test_the_contract_is_the_declared_one_or_follows_from_the_keys(start, root, contract):
    assert read({WORKFLOW: machine(start, root)}).bundles["main"].workflow.contract == contract


def test_absent_keys_have_the_formats_defaults():
    workflow = read({}).bundles["main"].workflow
    assert workflow.settings.model_dump() == {
        "model": None,
        "timeoutMs": 15_000,
        "memoryLimitBytes": 64 * 2**20,
        "maxPtcCalls": 256,
        "maxResultChars": 4000,
        "prompt_cache": {"enabled": True, "ttl": "5m"},
    }
    assert (workflow.budget.maxModelCalls, workflow.states["done"].type) == (50, "agent")
