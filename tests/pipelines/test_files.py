"""Reading `workflow.json` and `AGENT.md`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookline.definitions.pipelines import fill
from tests.definitions.support import read
from tests.pipelines.support import agent, pipeline
from tests.support.files import allow, config, flow

FILE = "workflows/flow/workflow.json"
BASE = agent("a") | config(models={"default": {"provider": "openai", "name": "m"}})
A = {"agent": "a"}


def steps_of(files):
    version = read(BASE | files)
    assert [str(p) for p in version.problems if p.severity != "warning"] == []
    bundle = version.bundles["flow"]
    return [
        (bundle.cast.get(n), s.mode, s.until, s.max_iterations, s.attempts, s.timeout, s.template)
        for n, s in enumerate(bundle.pipeline.steps)
    ]


@pytest.mark.parametrize(
    "spelt",
    [
        {"agent": {"ByName": "a"}, "mode": {"Loop": {"until": "x", "max_iterations": 2}}},
        {"agent": {"name": "a"}, "mode": {"LOOP": {"until": "x"}}, "max_iterations": 2},
        {"agent_name": "a", "mode": "loop", "until": "x", "max_iterations": 2, "output_var": None},
    ],
)
@pytest.mark.parametrize(
    "rest",
    [
        {"error_mode": {"Retry": {}}, "prompt": "P", "timeout_seconds": 9},
        {"error_mode": "retry", "prompt": "no", "prompt_template": "P", "timeout_secs": 9},
    ],
)
def test_every_spelling_means_the_same(spelt, rest):
    assert steps_of(pipeline(spelt | rest)) == [("a", "Loop", "x", 2, 4, 9000, "P")]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n ", "\n\t").encode("utf-16"),
        lambda text: json.dumps(json.loads(text), ensure_ascii=False, separators=",:"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    files = pipeline(A | {"prompt": "é😀\u2028\x85\t/ # {{input}}"}, name="old", id="7")

    assert steps_of({FILE: saved(files[FILE])}) == steps_of(files)
    assert steps_of(files)[0][-1] == "é😀\u2028\x85\t/ # {{input}}"


@pytest.mark.parametrize(
    ("files", "where", "words"),
    [
        (pipeline(), "steps", "list 1 to 500"),
        (pipeline({"name": "x"}), "steps.0.agent", "required"),
        (pipeline({"agent": "b"}), "steps.0.agent", "no agents/b/AGENT.md"),
        (pipeline({"agent_id": "7"}), "steps.0.agent_id", "no agent has this id"),
        (pipeline(A | {"agent_name": "a"}), "steps.0.agent_name", "twice"),
        (pipeline(A, agents_required=["b"]), "agents_required.0", "no agents/b"),
        (pipeline(A | {"mode": "Fanot"}), "steps.0.mode", "Did you mean 'FanOut'?"),
        (pipeline(A | {"mode": {"Loop": {"untill": "x"}}}), "Loop.untill", "'until'?"),
        (pipeline(A | {"error_mode": {"Retry": 3}}), "error_mode.Retry", "expected an object"),
        (pipeline(A | {"timeout_secs": 3601}), "timeout_secs", "3600 or less"),
        (pipeline(A | {"output_var": "input"}), "output_var", "current input"),
        (pipeline(A | {"promt": "x"}), "promt", "'prompt'?"),
        (pipeline(*[A | {"mode": "FanOut"}] * 51), "steps.0.mode", "at most 50"),
        ({FILE: '{"steps": [\n{"agent": "a"},]}'}, "json:2:", "not valid JSON"),
        (pipeline(A) | {"workflows/b/workflow.mjs": "1"}, "b/workflow.mjs", "meta: "),
        (pipeline(A) | agent("a", model="openai/x"), "AGENT.md:2:", "no 'openai/x' under"),
        (pipeline(A) | agent("a", forbidden="grep"), "forbidden", "Did you mean 'forbid'?"),
        (pipeline(A) | agent("a", forbid_always="grep"), "forbid_always", "Did you mean 'forbid'?"),
        (pipeline(A) | agent("a", tools=[{"tool": "ls", "source": "ap"}]), "source", "unknown key"),
        (pipeline(A) | agent("a", skills=["s"]), "skills.0", "has no 's'"),
        (pipeline(A) | agent("a", tools=["archmax_wait"]), "tools.0", "no agent can call"),
        (pipeline(A) | agent("a", tools=["archmax_workflow_b"]), ": tools.0", "no workflow 'b'"),
        (pipeline(A) | {"agents/a/AGENT.md": "Help."}, "AGENT.md", "frontmatter"),
        (flow({"s": {"run": "", **allow("memory__get")}}), "allow.0", "only an agent"),
        (flow({"s": {"run": "", **allow("archmax_workflow_agents/a")}}), "allow.0", "step"),
    ],
)
def test_a_mistake_is_one_error_at_its_key(files, where, words):
    [problem] = [each for each in read(BASE | files).problems if each.severity != "warning"]

    assert where in str(problem) and words in problem.message


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (pipeline(A, name="x"), "passed over"),
        (pipeline(A | {"description": "x"}), "no such key"),
        (pipeline(A | {"timeout_secs": 5, "timeout_seconds": 0}), "beside `timeout_secs`"),
        (pipeline(A | {"mode": "Loop"}), "runs one time"),
        (pipeline(A | {"max_retries": 1}), "unless `error_mode` is Retry"),
        (pipeline(A | {"output_var": "kind"}, A | {"prompt": "{{knid}}"}), "'kind'?"),
        (pipeline(A | {"mode": "FanOut"}, {"mode": "Collect", "prompt": "x"}), "unused"),
        (pipeline(A) | agent("a", permissions={}), "passed over"),
        (pipeline(A) | agent("a", format="json"), "passed over"),
        (
            pipeline(A) | agent("a", forbid="grep, memory_set"),
            "nothing. Did you mean 'memory__set'?",
        ),
    ],
)
def test_what_has_no_effect_draws_a_warning(files, words):
    [problem] = read(BASE | files).problems

    assert problem.severity == "warning" and words in problem.message


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(["{{a}}", "{{b}}", "{{", "}}", "\\1", "x"])).map("".join))
def test_a_value_is_never_expanded_in_turn(value):
    assert fill("<{{a}}|{{b}}|{{c}}>", {"a": value, "b": "B"}) == f"<{value}|B|{{{{c}}}}>"
