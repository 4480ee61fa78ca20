"""Which tool calls `judge` allows."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookline.definitions.governance.judge import is_free, is_offered, judge
from hookline.definitions.governance.scopes import Scope
from hookline.definitions.workflow import Workflow
from tests.definitions.support import SEEDED, machine


@cache
def workflow(state="", root="", contract=3):
    return Workflow.model_validate(machine(state, root) | {"runtime": {"version": contract}})


def verdict(machine, tool, args, **variables):
    return judge(Scope(machine, "start", variables), tool, args)


def allows(machine, tool, args, **variables):
    return verdict(machine, tool, args, **variables) is None


def granting(entries, contract=3):
    return workflow(f"tools: {{allow: [{entries}]}}", "", contract)


def denying(entries, contract=3):
    return workflow(f"tools: {{allow: [send], forbid: [{entries}]}}", "", contract)


@pytest.mark.parametrize(
    ("tool", "args", "words"),
    [
        ("eval", {}, "not available"),
        ("task", {}, "not available"),
        ("archmax_note", {}, "not available"),
        ("archmax_get_history", {}, "not available"),
        ("archmax_run", {"file_path": "scratchpad/a.js"}, "scripts of a skill"),
        ("read_file", {"file_path": "a/../../b"}, "leaves the workspace"),
        ("read_file", {"path": "scratchpad/../checkpoints/a"}, "closed"),
        ("ls", {"path": "/_specs"}, "closed"),
        ("read_file", {"file_path": "workflows/main/workflow.yaml"}, "closed"),
        ("copy_file", {"source": "a", "destination": "artifacts/a"}, "closed"),
        ("write_file", {"file_path": "AGENTS.md"}, "read-only"),
        ("remove_file", {"file_path": "large_tool_results/a"}, "read-only"),
        ("move_file", {"source": "conversation_history/a", "destination": "a"}, "read-only"),
        ("read_file", {"file_path": "skills/tone/SKILL.md"}, "lacks the skill"),
        ("read_file", {"file_path": "a", "path": "b"}, "not both"),
        ("read_file", {"file_path": "a" * 2000}, "at most"),
    ],
)
def test_no_grant_lifts_a_fixed_block(tool, args, words):
    assert words in verdict(granting(tool), tool, args).reason


@pytest.mark.parametrize("path", ["a\\b", "a\nb", "a\u200bb", "a /b", " a", "ses_1/a"])
def test_only_contract_3_blocks_a_path_that_could_deceive(path):
    assert not allows(workflow(), "read_file", {"file_path": path}, session="ses_1")
    assert allows(workflow(contract=2), "read_file", {"file_path": path}, session="ses_1")


def test_the_workflows_denial_comes_before_the_states_and_both_before_open_areas():
    args = {"file_path": "scratchpad/a"}
    state, root = "tools: {forbid: [read_file]}", "tools: {forbid_always: [read_file]}"
    assert "tools.forbid_always" in verdict(workflow(state, root), "read_file", args).reason
    assert "states.start.tools.forbid" in verdict(workflow(state), "read_file", args).reason


@pytest.mark.parametrize(
    ("root", "contract", "expected"),
    [
        ("", 3, ["ls", "grep", "archmax_wait"]),
        ("tools: {allow_always: [ls, send]}", 3, ["ls", "send", "archmax_wait"]),
        ("tools: {allow_always: []}", 3, ["archmax_wait"]),
        ("tools: {allow_always: [ls, send]}", 2, ["ls", "grep", "send", "archmax_wait"]),
        ("tools: {forbid_always: [archmax_wait, grep]}", 3, ["ls"]),
        ("tools: {forbid_always: ['*']}", 3, []),
    ],
)
def test_what_is_offered_and_allowed_follows_the_root_lists(root, contract, expected):
    machine, tools = workflow("", root, contract), ["ls", "grep", "send", "archmax_wait"]
    assert [tool for tool in tools if allows(machine, tool, {})] == expected
    assert [tool for tool in tools if is_offered(Scope(machine, "start", {}), tool)] == expected


@pytest.mark.parametrize(("contract", "allowed"), [(2, False), (3, True)])
def test_a_star_spares_advance_under_contract_3(contract, allowed):
    assert allows(denying("'*'", contract), "archmax_advance", {"to": "done"}) == allowed


def test_a_states_entries_for_a_tool_replace_the_workflows():
    own = "tools: {allow: [{tool: send, args: {to: a}}, {tool: send, args: {to: b}}]}"
    machine = workflow(own, "tools: {allow_always: [send]}")
    assert [to for to in "abc" if allows(machine, "send", {"to": to})] == ["a", "b"]


def test_a_granted_skill_can_be_read_and_run_unless_the_state_forbids_it():
    root, args = "skills: {allow_always: [tone]}", {"file_path": "skills/tone/scripts/a.js"}
    assert allows(workflow("", root), "archmax_run", args)
    assert not allows(workflow("", root), "write_file", args)
    assert not allows(workflow("skills: {forbid: [tone]}", root), "read_file", args)


@pytest.mark.parametrize(
    ("guard", "admitted", "others"),
    [
        (
            "args: {to: [a, b*]}",
            [{"to": "a", "cc": "z"}, {"to": "bb"}],
            [{"to": "A"}, {"to": "a/"}],
        ),
        ("args: {to: '**'}", [{"to": 0}], [{}, {"to": None}]),
        ("args: {to: a, cc: b}", [{"to": "a", "cc": "b"}], [{"to": "a"}, {"to": "a", "cc": "c"}]),
        ("args: {to: ''}", [{"to": ""}], [{"to": "a"}, {}]),
        ("args: {n: 4, ok: true}", [{"n": 4.0, "ok": True}], [{"n": 4, "ok": 1}]),
        ("args: {to: 'a,b'}", [{"to": ["a", "b"]}], [{"to": ["a"]}]),
        (
            "args: {mail.to: a}",
            [{"mail": {"to": "a"}}],
            [{"mail": "a"}, {"mail.to": "a", "mail": {"to": "b"}}],
        ),
        (
            "paths: docs/*",
            [{"file_path": ["/docs/a", "docs/b"]}],
            [{"file_path": ["docs/a", "b"]}, {}],
        ),
        (
            "args: {to: a}, paths: docs/*",
            [{"to": "a", "file_path": "b"}],
            [{"file_path": "docs/a"}],
        ),
    ],
)
def test_a_grant_admits_only_calls_that_match_all_of_its_guard(guard, admitted, others):
    machine = granting(f"{{tool: send, {guard}}}")
    assert [args for args in admitted + others if allows(machine, "send", args)] == admitted


@pytest.mark.parametrize(
    ("guard", "denied", "others"),
    [
        ("args: {to: a/b}", [{"to": "a/b"}, {"to": "/a/c/../b/"}], [{"to": "b"}, {}]),
        ("args: {to: a, cc: b}", [{"to": "a", "cc": "b"}], [{"to": "a"}]),
        ("args: {mail.to: a}", [{"mail.to": "b", "mail": {"to": "a"}}], [{"mail": {"to": "b"}}]),
        (
            "args: {url: 'https://a/x/**'}",
            [{"url": "https://a/y/../x/z"}],
            [{"url": "https://a/y"}],
        ),
        ("args: {url: '!https://a/**'}", [{"url": "https://b/c"}], [{"url": "https://a/c"}]),
        ("paths: docs/*", [{"file_path": ["b", "docs/a"]}], [{"file_path": ["b"]}, {}]),
    ],
)
def test_a_denial_stops_only_calls_that_match_its_guard(guard, denied, others):
    machine = denying(f"{{tool: send, {guard}}}")
    assert [args for args in denied + others if not allows(machine, "send", args)] == denied


@pytest.mark.parametrize(
    "guard", ["paths: docs/*", "args: {path: docs/*}", "args: {file_path: docs/*}"]
)
@pytest.mark.parametrize("name", ["path", "file_path"])
def test_a_guard_covers_both_spellings_of_the_path_argument(guard, name):
    entry = f"{{tool: read_file, {guard}}}"
    assert allows(granting(entry), "read_file", {name: "/docs/a"})
    assert not allows(granting(entry), "read_file", {name: "b"})
    assert not allows(denying(entry), "read_file", {name: "/docs/a"})


def test_a_search_with_no_path_is_judged_as_one_of_the_root():
    assert not allows(granting("{tool: grep, paths: docs/**}"), "grep", {"pattern": "a"})
    assert not allows(denying("{tool: grep, paths: /}"), "grep", {"pattern": "a"})


@pytest.mark.parametrize("guard", ["paths: docs/*", "args: {source: docs/*, destination: docs/*}"])
@pytest.mark.parametrize(
    ("source", "destination", "allowed"),
    [
        ("scratchpad/a", "scratchpad/b", True),
        ("large_tool_results/a", "scratchpad/b", True),
        ("docs/a", "scratchpad/b", True),
        ("scratchpad/a", "docs/b", True),
        ("other/a", "scratchpad/b", False),
        ("scratchpad/a", "scratchpad/../b", False),
        ("scratchpad/a", "scratchpad2/b", False),
    ],
)
def test_open_areas_are_open_whatever_the_guard_and_open_nothing_else(
    guard, source, destination, allowed
):
    machine = granting(f"{{tool: copy_file, {guard}}}")
    assert allows(machine, "copy_file", {"source": source, "destination": destination}) == allowed


def test_open_areas_are_closed_to_a_tool_that_is_not_granted():
    assert not allows(workflow("", "tools: {allow_always: []}"), "ls", {"path": "scratchpad"})


@pytest.mark.parametrize("lists", [granting, denying])
@pytest.mark.parametrize("variables", [{}, {"who": None}, {"who": ["a"]}])
def test_an_unresolvable_guard_blocks_the_call_and_fails_the_state(lists, variables):
    machine = lists("{tool: send, args: {to: '${{who}}'}}")
    assert verdict(machine, "send", {"to": "a"}, **variables).fails_state


def test_an_ordinary_block_does_not_fail_the_state():
    machine = granting("{tool: send, args: {to: '${{who}}'}}")
    assert not verdict(machine, "send", {"to": "a"}, who="b").fails_state


@pytest.mark.parametrize("contract", [2, 3])
@pytest.mark.parametrize("who", ["", ".", "/", "./"])
def test_a_hollow_segment_opens_no_wider_folder(contract, who):
    machine = granting("{tool: read_file, paths: 'users/${{who}}/**'}", contract)
    blocked = verdict(machine, "read_file", {"file_path": "users/b/a"}, who=who)
    assert blocked.fails_state == (contract == 3)


def test_an_empty_value_is_no_fault_outside_a_path():
    assert allows(denying("{tool: send, args: {to: '${{who}}'}}"), "send", {"to": "a"}, who="")


@pytest.mark.parametrize("folder", ["docs", "/docs", "docs/", "./docs"])
def test_a_substituted_folder_is_denied_however_it_is_spelt(folder):
    machine = denying("{tool: read_file, paths: '${{folder}}/*'}")
    assert not allows(machine, "read_file", {"file_path": "docs/a"}, folder=folder)


TEXT = st.text("ab*?[]{}()!@+|,\\$", min_size=1, max_size=5)


@SEEDED
@given(TEXT, TEXT, st.sampled_from(["${{who}}", "${{who}}{,.z}"]))
def test_a_substituted_value_is_never_read_as_a_glob(who, other, glob):
    machine = granting(f"{{tool: send, args: {{to: '{glob}'}}}}")
    assert allows(machine, "send", {"to": who}, who=who)
    assert allows(machine, "send", {"to": other}, who=who) == (other == who)


DETOURS = st.lists(st.sampled_from(["/", "./", "x/../", "scratchpad/../"]), max_size=3).map("".join)
GRANTS = ["read_file", "{tool: read_file, paths: '**'}", "{tool: read_file, args: {path: '!a'}}"]
DENIALS = [
    "{tool: read_file, paths: '%s/**'}",
    "{tool: read_file, args: {file_path: '/%s/*'}}",
    "{tool: '*', args: {path: '%s/key'}}",
]


@SEEDED
@given(
    st.sampled_from(GRANTS),
    st.sampled_from(DENIALS),
    st.sampled_from(["private", "scratchpad"]),
    st.tuples(DETOURS, DETOURS, DETOURS),
    st.sampled_from(["path", "file_path"]),
    st.sampled_from([2, 3]),
)
def test_no_grant_and_no_spelling_gets_past_a_denial(
    grant, denial, folder, detours, name, contract
):
    state, root = f"tools: {{allow: [{grant}]}}", f"tools: {{forbid_always: [{denial % folder}]}}"
    args = {name: f"{detours[0]}{folder}/{detours[1]}key/{detours[2]}"}
    assert allows(workflow(state, "", contract), "read_file", args)
    assert "forbidden" in verdict(workflow(state, root, contract), "read_file", args).reason


@SEEDED
@given(st.data())
def test_a_call_that_is_spared_judging_would_be_allowed(data):
    tool = data.draw(st.sampled_from(["archmax_advance", "archmax_wait", "read_file", "send"]))
    entry = st.sampled_from([tool, "'*'", "other", f"{{tool: {tool}, args: {{to: a}}}}"])
    own, shared = (data.draw(st.sampled_from(["allow", "forbid"])) for _ in range(2))
    kind = data.draw(st.sampled_from(["agent", "code", "grader", "human"]))
    machine = workflow(
        f"type: {kind}, tools: {{{own}: [{data.draw(entry)}]}}",
        f"tools: {{{shared}_always: [{data.draw(entry)}]}}",
        data.draw(st.sampled_from([2, 3])),
    )

    for caller in ("agent", "code", "grader", "hook", "eval"):
        scope = Scope(machine, "start", {}, script=caller if caller in ("hook", "eval") else None)
        if is_free(machine, "start", caller, tool):
            assert judge(scope, tool, {"to": "b"}) is None
    assert is_free(workflow(), "start", "agent", "archmax_advance")
