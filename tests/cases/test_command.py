"""`hookline test`: the files that it finds, its filters and its reports."""

import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookline_deployments.cases.patterns import fits, literally
from tests.cases.support import assert_passed, case, error_of, run_case, run_cases, sample
from tests.support.examples import CLAIMS_POLICY, EXAMPLES, LABEL, copy_of
from tests.support.files import TRIVIAL, advance, config, deployment, flow
from tests.support.processes import hookline, write_files

SEND, DONE = {"send": ""}, {"succeeded": True}


@pytest.mark.parametrize("name", sorted(each.name for each in EXAMPLES.iterdir() if each.is_dir()))
def test_each_examples_cases_pass_from_recordings_that_say_what_they_are_of(name, tmp_path):
    folder = copy_of(name, tmp_path)

    results = run_cases(folder, {}, "--replay", **CLAIMS_POLICY if name == "claims" else {})

    assert_passed(*results.values())
    suites = {each["suite"] for each in results.values()}
    assert suites >= {each.name for each in (folder / "workflows").iterdir()}
    assert {each["recording"] for each in results.values()} <= {None, LABEL}
    assert "warning" not in hookline("validate", folder).stdout


def test_a_failure_shows_its_line_expected_against_actual_and_the_trail(tmp_path):
    files = flow({"check": {"run": advance("pay"), "to": ["pay"]}, "pay": {"run": ""}})
    files["workflows/flow/tests/big.test.yml"] = """\
        title: A big one
        description: It waits.
        mocks: [{tool: ls, result: []}]
        steps:
          - send: ""
          - parked: {state: review}
          - succeeded: true
    """

    done = hookline("test", write_files(tmp_path, files))

    assert (done.returncode, done.stdout.splitlines()[1:7]) == (
        1,
        [
            "    workflows/flow/tests/big.test.yml:6: parked",
            '      expected: {"state":"review"}',
            "      actual:   the session is completed in pay",
            "    not executed: succeeded (line 7)",
            "    trail: check (trigger) → pay (code)",
            "    workflows/flow/tests/big.test.yml:3:9: warning: mocks.0: this mock of ls "
            "answered no call",
        ],
    )


def test_a_case_that_passes_warns_of_what_it_may_not_check(tmp_path):
    slips = [{"notCalledTool": {"name": "read_fil"}}, {"trail": {"to": "onyl", "count": 0}}]
    files = flow({"only": {"run": ""}}) | case(SEND, *slips) | case(SEND, name="idle")

    done = hookline("test", write_files(tmp_path, files))

    assert done.returncode == 0
    for warning in ("Did you mean 'read_file'?", "Did you mean 'only'?", "none is an assertion"):
        assert warning in done.stdout


def test_a_file_that_cannot_be_read_is_a_failed_case_and_a_warning_of_validate(tmp_path):
    wrong = {
        "key": (case(SEND, {"suceeded": True}), "Did you mean 'succeeded'?"),
        "false": (case(SEND, {"succeeded": False}), "steps.1.succeeded"),
        "two": (case(SEND | DONE), "a step has one key"),
        "empty": (case(SEND, {"reachedState": None}), "needs a value"),
        "first": (case(DONE), "no action above it"),
        "none": (case(), "Begin with a `send`"),
        "regex": (case(SEND, {"reply": {"includes": "/(/"}}), "not a usable regular expression"),
        "deep": (case(SEND, {"ranTool": {"name": "ls", "input": {"a": ["/[/i"]}}}), "/[/i"),
        "filter": (case(SEND, {"trail": {"count": 1}}), "give to or kind or reason"),
        "idle": (case(SEND, {"reply": {"includes": []}}), "give includes or excludes"),
        "title": (case(SEND, title="x" * 61), "over 60 characters"),
        "lines": (case(SEND, title="a\nb"), "is not one line"),
        "skip": (case(SEND, skip=" "), "is blank"),
        "clock": (case(SEND, clock="2027-01-05T09:00"), "with its zone"),
        "mock": (case(SEND, mocks=[{"tool": "ls"}]), "either a `result` or an `error`"),
        "outside": (case(SEND, workspace={"a": {"from": "../workflow.yaml"}}), "leads out of"),
        "missing": (case(SEND, workspace={"a": {"from": "b"}}), "no file workflows/flow/tests/b"),
        "path": (case(SEND, workspace={"../a": ""}), "write a plain path"),
        "own": (case(SEND, workspace={"skills/a": ""}), "Hookline's own"),
        "yaml": ({"": "title: [a"}, "not valid YAML"),
    }  # fmt: skip
    files = TRIVIAL | case(SEND, DONE, name="sound", title=f" {'x' * 58}    y ")
    for name, (written, _) in wrong.items():
        [files[f"workflows/flow/tests/{name}.test.yaml"]] = written.values()

    results = run_cases(tmp_path, files)
    validated = hookline("validate", tmp_path)

    assert_passed(results.pop("sound"))
    for name, result in results.items():
        assert wrong[name][1] in error_of(result) and f"tests/{name}.test.yaml:" in error_of(result)
    assert validated.returncode == 0 and all(said in validated.stdout for _, said in wrong.values())


def test_a_case_as_windows_saves_it_gives_the_same_result(tmp_path):
    lines = ["title: Café", "description: É.", "clock: 2027-01-05", "steps: [send: é]", ""]
    text = "\r\n".join(lines)
    encodings = ("utf-8-sig", "utf-16")
    files = {f"workflows/flow/tests/é {each}.test.yaml": text.encode(each) for each in encodings}

    results = run_cases(tmp_path / "a folder", TRIVIAL | files).values()

    assert [(each["title"], each["verdict"]) for each in results] == [("Café", "passed")] * 2


def test_skipped_cases_and_a_disabled_workflows_succeed(tmp_path):
    files = TRIVIAL | flow({"only": {"run": ""}}, "off", disabled=True)
    files |= case(SEND, {"parked": True}, name="later", skip="Not yet.") | case(DONE, slug="off")

    results = run_cases(tmp_path, files).values()

    assert [(each["verdict"], each["reason"]) for each in results] == [
        ("skipped", "Not yet."),
        ("skipped", "the workflow is disabled"),
    ]


def test_filters_choose_cases_and_one_that_finds_none_is_an_error(tmp_path):
    files = TRIVIAL | flow({"only": {"run": ""}}, "other") | deployment()
    files |= (
        case(SEND, name="big") | case(SEND, name="small") | case(SEND, name="rest", slug="other")
    )
    files |= sample("payload", body={}, fires=[{"workflow": "flow"}])

    def chosen(*flags):
        return list(run_cases(tmp_path, files, *flags))

    assert chosen() == ["payload", "big", "small", "rest"]
    assert chosen("--workflow", "other", "--deployment", "in") == ["payload", "rest"]
    assert chosen("-k", "FLOW/s", "-k", "rest") == ["small", "rest"]
    for flag, said in (("-k", "no case has 'flaw'"), ("--workflow", "Did you mean 'flow'?")):
        done = hookline("test", tmp_path, flag, "flaw")
        assert done.returncode == 1 and said in done.stderr


def test_a_folder_with_errors_runs_no_case(tmp_path):
    files = flow({"only": {"run": "", "to": ["nowhere"]}}) | case(SEND)

    done = hookline("test", write_files(tmp_path, files))

    assert (done.returncode, done.stdout) == (1, "") and "nowhere" in done.stderr


def test_repeats_give_a_pass_rate_and_their_cost(tmp_path, models):
    script = models.script("openai", ["Yes.", "No.", "Yes.", "Yes."] * 2)
    priced = script.model | {"price": {"input": 10, "output": 100}}
    files = flow({"only": {}}, instructions="Help.") | config(models={"default": priced})
    files |= case({"send": "Well?"}, {"reply": {"includes": "Yes"}})

    strict = run_case(tmp_path, files, "--repeat", 4)
    lenient = hookline("test", tmp_path, "--repeat", 4, "--min-pass-rate", 0.75)

    assert (strict["verdict"], strict["pass_rate"], strict["cost"]) == ("failed", 0.75, 0.008)
    assert lenient.returncode == 0 and "In repeat 2:" in lenient.stdout
    assert "3 of 4 passed" in lenient.stdout and "440 tokens, $0.0080" in lenient.stdout


def test_junit_xml_holds_each_verdict_and_text_stays_text(tmp_path):
    said = "await tools.archmax_add_message({ text: '<b>&\\u001b[31m\\uffff' })"
    files = flow({"only": {"run": said}}) | case(SEND, DONE, name="a")
    files |= case(SEND, {"reply": {"includes": "]]>"}}, name="b") | case(
        SEND, name="c", skip="\x07<"
    )

    done = hookline("test", write_files(tmp_path, files), "--junit", tmp_path / ".out/junit.xml")

    [suite] = ElementTree.parse(tmp_path / ".out/junit.xml").getroot()
    assert [suite.get(key) for key in ("name", "tests", "failures", "skipped")] == [
        *["flow", "3", "1", "1"]
    ]
    assert [each[-1].tag for each in suite] == ["properties", "failure", "skipped"]
    assert "<b>&" in suite[1][-1].text and "\x1b" not in done.stdout


def test_a_regex_that_never_ends_fails_its_case(tmp_path):
    said = f"await tools.archmax_add_message({{ text: '{'a' * 60}!' }})"
    files = flow({"only": {"run": said}}) | case(SEND, {"reply": {"includes": "/(a+)+$/"}})

    assert "takes more than 2 s" in error_of(run_case(tmp_path, files))


TEXTS = st.text("/ai(\\.\n$", max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(VALUES, TEXTS, TEXTS)
def test_a_value_fits_its_literal_pattern_and_no_other_text_does(value, one, other):
    assert fits(literally(value), json.loads(json.dumps(value)))
    assert fits(literally(f"/{one}/"), f"/{other}/") == (one == other)
