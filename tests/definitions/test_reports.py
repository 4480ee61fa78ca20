"""Where problems are said to be, and that each mistake is told once, with all the others."""

import json
import subprocess
import sys

import pytest

from tests.definitions.support import (
    CONFIG,
    DEPLOYMENT,
    EXAMPLE,
    WORKFLOW,
    encode,
    errors,
    machine,
    said,
)

MISTAKES = """
instructions: Be brief.
setings: {}
states:
  start:
    instructions: Sort it.
    triggers:
      manual:
        requires: [Order, {name: total, type: numbr}]
        returns: [9, note]
    budget: {maxTurns: 0}
    transitions:
      - description: It has no target.
      - to: reveiw
        description: It is large.
    after: {script: hooks/chek.js}
  review:
    type: humen
    approvers: [lead@example.com]
  done:
    on_error: review
    locks: [total, total]
"""


def test_every_mistake_in_a_file_is_told_with_its_place_and_its_remedy():
    assert said({WORKFLOW: MISTAKES}).replace(f"{WORKFLOW}:", "").splitlines() == [
        "2:1: error: setings: unknown key. Did you mean 'settings'?",
        '8:20: error: states.start.triggers.manual.requires.0: "Order" is not a variable name. '
        "Use a lower-case letter, then letters, digits and _.",
        '8:41: error: states.start.triggers.manual.requires.1.type: "numbr" is not allowed here. '
        "Did you mean 'number'?",
        "9:19: error: states.start.triggers.manual.returns.0: expected a mapping, but found 9",
        "9:22: error: states.start.triggers.manual.returns.1: "
        "'note' is reserved and cannot be returned",
        "10:14: error: states.start.budget.maxTurns: expected a number above 0, but found 0",
        "12:9: error: states.start.transitions.0.to: this key is required. Add it.",
        "13:9: error: states.start.transitions.1.to: there is no state 'reveiw'. "
        "Did you mean 'review'?",
        "15:13: error: states.start.after.script: there is no file workflows/main/hooks/chek.js. "
        "Did you mean 'hooks/check.js'?",
        "17:5: error: states.review.type: \"humen\" is not allowed here. Did you mean 'human'?",
        "21:20: error: states.done.locks.1: 'total' is listed twice",
    ]


def test_a_faulty_source_or_route_hides_no_mistake_in_the_other_routes():
    deployment = """
        source: {type: webhook, sender: stripe, secret: written-out}
        routes:
          - {when: event ==}
          - {workflow: mian}
          - {workflow: main, trigger: gone}
    """
    assert errors({DEPLOYMENT: deployment, WORKFLOW: machine("title: 5")}) == [
        "routes.0.when",
        "routes.0.workflow",
        "routes.1.workflow",
        "routes.2.trigger",
        "source.secret",
        "states.start.title",
    ]


def routed(route):
    return f"source: {{type: webhook, sender: none}}\nroutes: [{{workflow: main, {route}}}]"


NEEDS_INPUT = machine("triggers: {manual: {requires: [a]}}")


@pytest.mark.parametrize(
    "files",
    [
        {WORKFLOW: machine("instructions: 5, transitions: [{to: done}]")},
        {WORKFLOW: machine("transitions: [{to: b}]", "budget: {}", b="instructions: 5")},
        {WORKFLOW: machine("after: {audit: all}", "extensions: {hooks: audit}")},
        {WORKFLOW: machine("on_error: b", b="type: humn")},
        {WORKFLOW: machine("skills: 5, tools: {allow: [{tool: ls, paths: skills/a/*}]}")},
        {WORKFLOW: machine("triggers: [go]"), DEPLOYMENT: routed("trigger: go")},
        {WORKFLOW: "states: [", DEPLOYMENT: routed("trigger: go")},
        {WORKFLOW: "states: [", CONFIG: "approvals: {main/review: }"},
        {WORKFLOW: NEEDS_INPUT, DEPLOYMENT: routed("inputs: {a: body.}")},
        {WORKFLOW: NEEDS_INPUT, DEPLOYMENT: routed("input: {a: body.a}")},
        {WORKFLOW: NEEDS_INPUT, DEPLOYMENT: routed("trigger: 5")},
        {DEPLOYMENT: routed("start: no, trigger: paid, key: id, hold: 1h")},
        {CONFIG: "vars: [", DEPLOYMENT: routed("when: {var: a}")},
        {CONFIG: "vars: [a]", DEPLOYMENT: routed("when: {var: a}")},
        {CONFIG: "vars: {a: [1]}", DEPLOYMENT: routed("when: {var: a}")},
        {CONFIG: "mounts: [docs]", WORKFLOW: machine("mounts: {forbid: [docs]}")},
        {CONFIG: "channels: [mail]\napprovals: {default: {notify: [mail]}}"},
    ],
)
def test_one_mistake_is_one_error(files):
    assert len(errors(files)) == 1, said(files)


@pytest.mark.parametrize("state", [0, {"on_error": "gone"}, {"colour": "red"}])
def test_a_file_of_nothing_but_mistakes_is_given_up_on(state):
    lines = said({WORKFLOW: {"states": {f"s{n}": state for n in range(300)}}}).splitlines()
    assert len(lines) < 250
    assert any("too many mistakes" in line for line in lines)


def validate(directory, *options):
    command = [sys.executable, "-m", "hookline_cli", "validate", str(directory), *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def write(directory, workflow):
    (directory / WORKFLOW).parent.mkdir(parents=True)
    (directory / WORKFLOW).write_bytes(encode(workflow))
    return directory


def test_the_command_passes_the_example():
    result = validate(EXAMPLE)
    assert (result.returncode, result.stdout) == (0, "Valid: 1 workflow, 1 deployment.\n")


def test_the_command_fails_on_an_error_and_prints_its_place(tmp_path):
    result = validate(write(tmp_path, MISTAKES))
    assert (result.returncode, result.stderr) == (1, "")
    assert f"{WORKFLOW}:2:1: error: setings: unknown key." in result.stdout


def test_the_command_passes_a_folder_that_has_only_a_blocker(tmp_path):
    result = validate(write(tmp_path, machine()), "--json")
    [problem] = json.loads(result.stdout)["problems"]
    assert (result.returncode, problem["severity"]) == (0, "blocker")
