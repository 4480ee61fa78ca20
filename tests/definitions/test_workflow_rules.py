"""The errors, warnings and blockers of workflow.yaml that span keys or files."""

import pytest

from tests.definitions.support import (
    CONFIG,
    MODELS,
    WORKFLOW,
    errors,
    found,
    machine,
    read,
    said,
    skill,
)

V2 = 'runtime: {version: "2"}'
GO = "{to: done, description: Go.}"
BACK = "{to: start, description: Back.}"
EDGE = f"transitions: [{GO}]"
HUMAN = f"type: human, instructions: Decide., {EDGE}"
GRADER = f"type: grader, instructions: Judge., {EDGE}"
CODE = "type: code, script: scripts/run.js"
HOOK = "{script: hooks/check.js}"
RESOURCES = {
    **skill("tone"),
    "docs/a.md": "A",
    CONFIG: {"models": MODELS, "mounts": {"docs": {"path": "docs"}}},
}


def other(keys, root=""):
    return {WORKFLOW: machine(root=root, other=keys)}


@pytest.mark.parametrize(
    ("keys", "root", "path"),
    [
        ("transitions: [{to: gone, description: Go.}]", "", "transitions.0.to"),
        ("on_error: gone", "", "on_error"),
        ("triggers: {manual: }", "", "triggers.manual"),
        ("triggers: {'': }", "", "triggers."),
        ("triggers: {go: {entry: start}}", "", "triggers.go.entry"),
        ("triggers: {go: {name: Go}}", "", "triggers.go.name"),
        ("locks: [a, a]", "", "locks.1"),
        ("locks: [title]", "", "locks.0"),
        ("locks: [trigger]", "", "locks.0"),
        ("script: scripts/run.js", "", "script"),
        ("approvers: [a@example.com]", "", "approvers"),
        ("tools: {allow: ['*']}", "", "tools.allow.0"),
        ("tools: {allow: [task]}", "", "tools.allow.0"),
        ("tools: {forbid: [archmax_advance]}", "", "tools.forbid.0"),
        ("tools: {allow: [{tool: read_file, paths: skills/tone/**}]}", "", "tools.allow.0"),
        ("tools: {allow: [{tool: read_file, args: {path: ./skills/tone/a}}]}", "", "tools.allow.0"),
        ("skills: {allow: [gone]}", "", "skills.allow.0"),
        ("skills: {forbid: [gone]}", "", "skills.forbid.0"),
        ("mounts: {allow: [gone]}", "", "mounts.allow.0"),
        ("after: {script: hooks/gone.js}", "", "after.script"),
        ("after: {audit: all}", "", "after.audit"),
        ("before: {script: hooks/check.js, max_iterations: 0}", "", "before.max_iterations"),
        (
            "before: [{rubric: {instructions: A., max_iterations: 1}}]",
            "",
            "before.0.rubric.max_iterations",
        ),
        (f"type: human, {EDGE}", "", "instructions"),
        (f"type: human, instructions: ' ', {EDGE}", "", "instructions"),
        (f"type: human, instructions: '${{{{A}}}}', {EDGE}", "", "instructions"),
        ("type: human, instructions: A.", "", "transitions"),
        (
            "type: human, instructions: A., transitions: [{to: other, description: A.}]",
            "",
            "transitions.0.to",
        ),
        (f"type: human, instructions: A., transitions: [{GO}, {GO}]", "", "transitions.1.to"),
        (f"{HUMAN}, locks: [a]", "", "locks"),
        (f"{HUMAN}, before: {HOOK}", V2, "before"),
        (f"{HUMAN}, after: {HOOK}", V2, "after"),
        (f"{HUMAN}, evidence: [../out]", "", "evidence.0"),
        (f"{HUMAN}, approvers: ['${{{{a']", "", "approvers.0"),
        ("type: code", "", "script"),
        ("type: code, script: scripts/gone.js", "", "script"),
        (f"{CODE}, instructions: A.", "", "instructions"),
        (f"{CODE}, model: default", "", "model"),
        (f"{CODE}, budget: {{}}", "", "budget"),
        (f"{CODE}, evidence: [a]", "", "evidence"),
        (f"{CODE}, approvers: [a]", "", "approvers"),
        (f"{CODE}, tools: {{allow: [write_todos]}}", "", "tools.allow.0"),
        (f"{CODE}, tools: {{allow: [archmax_eval]}}", "", "tools.allow.0"),
        (f"{CODE}, tools: {{allow: [archmax_reset]}}", "", "tools.allow.0"),
        (f"type: grader, {EDGE}", "", "instructions"),
        ("type: grader, instructions: A.", "", "transitions"),
        (f"{GRADER}, evidence: [a]", "", "evidence"),
        (f"{GRADER}, approvers: [a]", "", "approvers"),
        (f"{GRADER}, budget: {{maxParks: 1}}", "", "budget.maxParks"),
        (f"{GRADER}, tools: {{allow: [archmax_wait]}}", "", "tools.allow.0"),
        (f"{GRADER}, tools: {{allow: [archmax_run]}}", "", "tools.allow.0"),
    ],
)
def test_a_broken_rule_is_one_error_at_its_key(keys, root, path):
    assert errors(other(keys, root)) == [f"states.other.{path}"]


@pytest.mark.parametrize(
    ("workflow", "path"),
    [
        (machine("triggers: {}"), "states"),
        (machine(Other_State=""), "states.Other_State"),
        (machine("locks: [a]", other="locks: [a]"), "states.other.locks.0"),
        (machine(root="tools: {allow_always: ['*']}"), "tools.allow_always.0"),
        (machine(root="tools: {forbid_always: [archmax_advance]}"), "tools.forbid_always.0"),
        (
            machine(EDGE, f"{V2}, tools: {{forbid_always: [archmax_advance]}}"),
            "tools.forbid_always.0",
        ),
    ],
)
def test_a_rule_over_the_whole_workflow_is_one_error(workflow, path):
    assert errors({WORKFLOW: workflow}) == [path]


@pytest.mark.parametrize(("type", "count"), [("approve", 1), ("none", 0)])
def test_a_human_state_has_one_edge_of_each_type_but_none(type, count):
    edges = [f"{{to: {to}, type: {type}, description: A.}}" for to in ("start", "done")]
    files = other(f"type: human, instructions: A., transitions: [{', '.join(edges)}]")
    assert errors(files) == ["states.other.transitions.1.type"] * count


@pytest.mark.parametrize(
    ("keys", "root"),
    [
        ("tools: {forbid: [archmax_advance]}", V2),
        ("", f"{V2}, tools: {{forbid_always: [archmax_advance]}}"),
        ("tools: {forbid: [{tool: archmax_advance, args: {to: done}}]}", ""),
        ("tools: {forbid: ['*']}", ""),
        ("tools: {allow: [{tool: read_file, paths: [skills/tone/**, docs/**]}]}", ""),
        ("tools: {allow: [{tool: read_file, paths: skills/*/SKILL.md}]}", ""),
        ("tools: {allow: [{tool: copy_file, args: {source: scratchpad/**}}]}", ""),
        (f"{CODE}, tools: {{allow: [{{tool: archmax_wait, args: {{until: 1h}}}}]}}", ""),
    ],
)
def test_what_only_resembles_a_mistake_draws_no_remark(keys, root):
    assert found(other(keys, root)) == []


@pytest.mark.parametrize(
    ("root", "source", "target", "allowed"),
    [
        (V2, "transitions: [{to: next}]", "instructions: A.", True),
        (V2, f"transitions: [{{to: next}}, {GO}]", HUMAN, True),
        (V2, "instructions: A., transitions: [{to: next}]", "", False),
        (V2, "type: human, instructions: A., transitions: [{to: next}]", "instructions: A.", False),
        ("", "instructions: A., transitions: [{to: next}]", "", True),
        ("", "transitions: [{to: next}]", "instructions: A.", False),
        ("", f"instructions: A., transitions: [{{to: next}}, {GO}]", "", False),
        ("", "instructions: A., transitions: [{to: start}]", "", False),
        ("", "instructions: A., transitions: [{to: next}]", HUMAN, False),
        ("", f"{CODE}, transitions: [{{to: next}}]", "", False),
    ],
)
def test_each_contract_says_when_an_edge_needs_no_description(root, source, target, allowed):
    expected = [] if allowed else ["states.start.transitions.0.description"]
    assert errors({WORKFLOW: machine(source, root, next=target)}) == expected


@pytest.mark.parametrize(
    ("start", "root", "path"),
    [
        ("", "instructions: null", "instructions"),
        ("", "disabled: true", "disabled"),
        ("triggers: {go: {sesion: a}}", "", "states.start.triggers.go.sesion"),
        ("triggers: {go: {type: poll}}", "", "states.start.triggers.go.type"),
        ("triggers: {go: {timezone: UTC}}", "", "states.start.triggers.go.timezone"),
        ("triggers: {go: {connection: post}}", "", "states.start.triggers.go"),
        ("triggers: {go: {type: ap, piece: a, event: b}}", "", "states.start.triggers.go"),
        (f"transitions: [{GO}, {BACK}]", "", "states.start.instructions"),
        ("requires: [a, a]", "", "states.start.requires.1"),
        ("model: default", "settings: {model: default}", "states.start.model"),
        ("evidence: [a]", "", "states.start.evidence"),
        (f"{HUMAN}, model: default", "", "states.start.model"),
        ("tools: {allow: [{tool: ls, paths: '${{a}}'}]}", "", "states.start.tools.allow.0"),
        ("tools: {forbid: [{tool: ls, paths: '${{a}}'}]}", "", "states.start.tools.forbid.0"),
        ("tools: {allow: [ls]}", "", "states.start.tools.allow.0"),
        ("tools: {allow: [ls]}", "tools: {allow_always: [ls]}", "states.start.tools.allow.0"),
        ("tools: {allow: [archmax_wait]}", "", "states.start.tools.allow.0"),
        ("tools: {allow: [{tool: ls, paths: a}], forbid: [ls]}", "", "states.start.tools.allow.0"),
        ("", "tools: {allow_always: [ls], forbid_always: ['*']}", "tools.allow_always.0"),
        ("tools: {forbid: [grep]}", "tools: {allow_always: [ls]}", "states.start.tools.forbid.0"),
        ("", "tools: {forbid_always: [post__send]}", "tools.forbid_always.0"),
        ("tools: {allow: []}", "tools: {allow_always: [ls]}", "states.start.tools.allow"),
        (
            "tools: {allow: [{tool: write_file, paths: scratchpad/a/*}]}",
            "",
            "states.start.tools.allow.0",
        ),
        (
            "tools: {allow: [{tool: ls, args: {path: a}, paths: b}]}",
            "",
            "states.start.tools.allow.0.paths",
        ),
        ("tools: {allow: [post__send]}", "", "states.start.tools.allow.0"),
        ("", f"{V2}, tools: {{allow_always: [ls]}}", "tools.allow_always"),
    ],
)
def test_a_doubtful_setting_is_one_warning_at_its_key(start, root, path):
    assert found({WORKFLOW: machine(start, root)}) == [f"warning {path}"]


@pytest.mark.parametrize(
    "guarantee", ["requires: [a]", "triggers: {manual: {requires: [a]}}"], ids=["state", "trigger"]
)
def test_a_guard_on_a_required_variable_draws_no_warning(guarantee):
    guard = "tools: {allow: [{tool: ls, paths: '${{a.b}}/${{session}}'}]}"
    assert found({WORKFLOW: machine(guarantee, other=guard)}) == []


def test_a_workflow_without_agents_needs_no_root_instructions():
    assert found({WORKFLOW: {"states": {"start": machine(CODE)["states"]["start"]}}}) == []


@pytest.mark.parametrize(
    ("start", "root", "path"),
    [
        ("", "mounts: {}", "skills"),
        ("", "skills: {}", "mounts"),
        ("", "mounts: {}, skills: {forbid_always: [tone]}", "skills.forbid_always.0"),
        (
            "",
            "mounts: {}, skills: {allow_always: [tone], forbid_always: [tone]}",
            "skills.allow_always.0",
        ),
        (
            "skills: {allow: [tone]}",
            "mounts: {}, skills: {allow_always: [tone]}",
            "states.start.skills.allow.0",
        ),
        (
            "skills: {allow: []}",
            "mounts: {}, skills: {allow_always: [tone]}",
            "states.start.skills.allow",
        ),
        ("mounts: {forbid: [docs]}", "mounts: {}, skills: {}", "states.start.mounts.forbid.0"),
        (
            "",
            "skills: {}, mounts: {allow_always: [{mount: docs, access: read_write}]}",
            "mounts.allow_always.0",
        ),
    ],
)
def test_an_idle_skill_or_mount_entry_is_one_warning(start, root, path):
    assert found({**RESOURCES, WORKFLOW: machine(start, root)}, "warning", "error") == [
        f"warning {path}"
    ]


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ("after: {rubric: {instructions: Be fair., model: huge}}", "after.rubric.model"),
        (f"{GRADER}, model: huge", "model"),
        ("model: huge", "model"),
    ],
)
def test_an_unknown_model_is_a_blocker_and_no_error(keys, path):
    assert found(other(keys), "blocker", "error") == [f"blocker states.other.{path}"]


def test_a_missing_default_model_is_one_blocker():
    assert found({CONFIG: None}) == ["blocker states.start"]


def calling(target):
    return machine(f"tools: {{allow: [archmax_workflow_{target}]}}")


@pytest.mark.parametrize(
    ("children", "severity", "words"),
    [
        ({"ab": machine()}, "error", "there is no workflow 'a'. Did you mean 'ab'?"),
        ({"a": machine("triggers: {go: }")}, "error", "no `manual` trigger"),
        ({"a": calling("main")}, "error", "cycle: main → a → main"),
        (
            {"a": calling("b"), "b": calling("c"), "c": calling("d"), "d": machine()},
            "error",
            "3 deep",
        ),
        ({"a": machine(root="disabled: true")}, "warning", "a is disabled"),
    ],
)
def test_a_faulty_delegation_is_reported_at_its_grant(children, severity, words):
    files = {f"workflows/{slug}/workflow.yaml": child for slug, child in children.items()}
    problems = read({**files, WORKFLOW: calling("a")}).problems
    [problem] = [p for p in problems if p.file == WORKFLOW and p.severity != "blocker"]
    assert (problem.severity, problem.path) == (severity, ("states", "start", "tools", "allow", 0))
    assert words in problem.message


def test_delegation_may_go_three_deep():
    chain = {"main": calling("a"), "a": calling("b"), "b": calling("c"), "c": machine()}
    assert errors({f"workflows/{slug}/workflow.yaml": each for slug, each in chain.items()}) == []


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("// fs\nimport fs from 'fs';", "run.js:2:1: error: scripts cannot import 'fs'"),
        ("export * from './other.js';", "run.js:1:1: error: scripts cannot import"),
        ("const a = 1;\nconst = 2;", "run.js:2:7: error: SyntaxError"),
        ("[" * 100_000, "run.js:1:"),
        ("import\n" * 100_000, "run.js:2:"),
        ("//" + "x" * 1_000_000, "larger than 1 MB"),
    ],
    ids=["import", "re-export", "syntax", "deep", "many imports", "large"],
)
def test_a_faulty_script_is_reported_in_its_own_file(source, words):
    assert words in said(
        {WORKFLOW: machine(CODE), "workflows/main/scripts/run.js": source.encode()}
    )


@pytest.mark.parametrize(
    "source",
    [
        'import {\n  defineCodeState,\n} from "@archmax-ai/harness/sandbox";\nexport default 1;',
        "await tools.ls({});",
        "#!/usr/bin/env node\nawait 1;",
        "while (true) {} // with no line end",
    ],
)
def test_a_sound_script_is_accepted_without_being_run(source):
    assert found({WORKFLOW: machine(CODE), "workflows/main/scripts/run.js": source}) == []


@pytest.mark.parametrize(
    ("files", "line"),
    [
        (
            {"workflows/Main_2/workflow.yaml": machine()},
            "workflows/Main_2/workflow.yaml:1:1: error: the name",
        ),
        (
            {"workflows/new/WORKFLOW.md": "Text."},
            "workflows/new/workflow.yaml:1:1: error: this file is missing",
        ),
        (
            {"workflows/new.yaml": machine()},
            "workflows/new.yaml:1:1: error: each workflow has a folder",
        ),
        ({"workflows/main/workflow.yml": machine()}, "workflows/main/workflow.yml:1:1: error:"),
        ({"workflows/main/WORKFLOW.md": "---\na: 1\n---\n"}, "WORKFLOW.md:1:1: error: frontmatter"),
        ({"skills/tone/SKILL.md": "---\na: 1\nname: other\n---\n"}, "SKILL.md:3:1: error: name:"),
        ({"skills/tone/notes.md": "Text."}, "skills/tone/SKILL.md:1:1: error: a skill needs"),
        (skill("Tone"), "skills/Tone/SKILL.md:1:1: error: the name"),
        ({"deployments/shop.yaml.txt": ""}, "deployments/shop.yaml.txt:1:1: warning:"),
    ],
)
def test_a_fault_of_layout_names_the_file(files, line):
    assert line in said(files)


def test_comments_are_dropped_from_the_prose():
    version = read({"workflows/main/WORKFLOW.md": "Keep <!-- not\nthis -->that."})
    assert version.bundles["main"].prose == "Keep that."
