"""Governance across callers, ancestors, skills, mounts and connections."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookline.definitions.governance.judge import connection_of, judge
from hookline.definitions.governance.scopes import Above, Scope
from hookline.definitions.workflow import Workflow
from tests.definitions.support import SEEDED, machine

MOUNTS = {"docs": True, "docs/hr": True, "law": False}
REST = "rest__request"


def scope(state="", root="", *, above=None, script=None, other="", **variables):
    workflow = Workflow.model_validate(machine(state, root, other=other))
    ancestors = [Above("top", Workflow.model_validate(machine("", above)), {})] if above else []
    return Scope(workflow, "start", variables, MOUNTS, ancestors, script)


def why(scope, tool, **args):
    return (judge(scope, tool, args) or [None])[0]


READ_WRITE = "{mount: docs, access: read_write}"


@pytest.mark.parametrize(
    ("where", "path", "words"),
    [
        (scope(f"mounts: {{allow: [{READ_WRITE}]}}"), "docs/a", None),
        (
            scope("mounts: {allow: [docs]}", other=f"mounts: {{allow: [{READ_WRITE}]}}"),
            "docs/a",
            None,
        ),
        (scope(), "docs/a", "neither mounts.allow_always nor states.start.mounts.allow"),
        (scope(), "docs2/a", None),
        (scope(f"mounts: {{allow: [{READ_WRITE}]}}"), "docs/hr/a", "lacks the mount docs/hr"),
        (scope("mounts: {allow: [docs]}"), "docs/a", "no `mounts` list grants it as read_write"),
        (scope("mounts: {allow: [{mount: law, access: read_write}]}"), "law/a", "hookline.yaml"),
        (
            scope(
                "mounts: {allow: [{mount: docs, access: read}]}",
                f"mounts: {{allow_always: [{READ_WRITE}]}}",
            ),
            "docs/a",
            "states.start.mounts.allow has the mount docs read-only",
        ),
        (
            scope(
                "mounts: {forbid: [docs]}",
                other=f"mounts: {{allow: [{READ_WRITE}]}}",
                script="hook",
            ),
            "docs/a",
            None,
        ),
        (scope(script="hook"), "docs/a", "lacks the mount"),
    ],
)
def test_a_mount_is_writable_only_when_every_list_agrees(where, path, words):
    reason = why(where, "write_file", file_path=path)
    assert words in reason if words else reason is None


def test_a_hook_reads_any_skill_that_is_not_denied_for_the_whole_workflow():
    path = "skills/tone/SKILL.md"
    assert why(scope("skills: {forbid: [tone]}", script="hook"), "read_file", path=path) is None
    denied = scope("", "skills: {forbid_always: [tone]}", script="hook")
    assert "skills.forbid_always" in why(denied, "read_file", path=path)


def test_the_scratchpad_is_not_open_to_tools_that_send_things_out():
    download = scope(
        "tools: {allow: [{tool: files__download_file, args: {url: 'https://a.example/*'}}]}"
    )
    share = scope("tools: {allow: [{tool: files__create_presigned_url, paths: 'public/*'}]}")

    assert why(
        download, "files__download_file", url="https://b.example/", destination="scratchpad/a"
    )
    assert why(share, "files__create_presigned_url", file_path="scratchpad/a")


TWO = (
    "tools: {allow: [{tool: rest__request, connection: a, args: {method: GET}},"
    " {tool: rest__request, connection: b}]}"
)


def test_a_connections_guards_bind_calls_through_it():
    assert why(scope(TWO), REST, method="POST", url="/x", connection="a")
    assert (
        connection_of(scope(TWO), REST, {"method": "POST", "url": "/x", "connection": "b"}) == "b"
    )


def test_a_denial_of_one_connection_holds_when_the_call_leaves_it_unsaid():
    root = "tools: {forbid_always: [{tool: rest__request, connection: b}]}"
    assert why(scope(TWO, root), REST, method="GET", url="/x", connection="a") is None
    only = scope("tools: {allow: [{tool: rest__request, connection: b}]}", root)
    assert "forbid_always" in why(only, REST, method="GET", url="/x")


@pytest.mark.parametrize(
    ("glob", "url", "allowed"),
    [
        ("/orders/*/notes", "/orders/1/notes", True),
        ("/orders/*/notes", "/orders/1?/notes", False),
        ("/orders/*", "/orders/1?expand=items", True),
        ("/search?q=*", "/search?q=shoes", True),
        ("https://*.a.example/**", "https://b.example?.a.example/x", False),
        ("${{link}}", "https://a.example/?b=1", True),
    ],
)
def test_a_query_cannot_stand_in_for_the_rest_of_a_granted_url(glob, url, allowed):
    state = f"tools: {{allow: [{{tool: rest__request, args: {{url: '{glob}'}}}}]}}"
    assert (why(scope(state, link=url), REST, url=url) is None) == allowed


@pytest.mark.parametrize(
    ("glob", "url"),
    [
        *(("/admin", url) for url in ("admin", "/admin/", "/%61dmin", "/admin?x=1", "/admin#a")),
        *(
            ("https://a.example/**", f"{origin}/x")
            for origin in ("HTTPS://A.example", "https://a.example:443", "https://u@a.example.")
        ),
    ],
)
def test_no_spelling_of_a_url_escapes_a_denial(glob, url):
    lists = f"allow: [rest__request], forbid: [{{tool: rest__request, args: {{url: '{glob}'}}}}]"
    assert "forbidden" in why(scope(f"tools: {{{lists}}}"), REST, url=url)


RESOURCES = {
    "private": "tools: {%s: [{tool: '*', paths: 'private/**'}]}",
    "skills/tone": "skills: {%s: [tone]}",
    "docs": "mounts: {%s: [docs]}",
    "docs/hr": "mounts: {%s: [docs/hr]}",
}
CALLS = {
    "read_file": lambda path: {"path": path},
    "edit_file": lambda path: {"file_path": path},
    "grep": lambda path: {"path": path},
    "copy_file": lambda path: {"source": path, "destination": "scratchpad/a"},
    "move_file": lambda path: {"source": "scratchpad/a", "destination": path},
    "files__pack_files": lambda path: {"paths": ["scratchpad/a", path], "destination": "a.zip"},
    "files__create_presigned_url": lambda path: {"file_path": path},
}
DETOURS = st.lists(st.sampled_from(["/", "./", "x/../", "scratchpad/../"]), max_size=2).map("".join)


@SEEDED
@given(
    st.sampled_from(sorted(RESOURCES)),
    st.sampled_from(sorted(CALLS)),
    st.sampled_from(["state", "root", "ancestor"]),
    st.sampled_from([None, "eval", "hook"]),
    st.sampled_from([{}, {"paths": "**"}, {"args": {"path": "**"}}]),
    st.booleans(),
    st.lists(DETOURS, min_size=3, max_size=3),
)
def test_no_grant_widens_a_denial_for_any_caller_or_spelling(
    folder, tool, level, script, guard, is_workflow_wide, detours
):
    if level == "state" and script == "hook":
        return
    denial = machine("", RESOURCES[folder] % ("forbid" if level == "state" else "forbid_always"))
    mounts = [{"mount": name, "access": "read_write"} for name in MOUNTS]
    granted = {"tools": [{"tool": tool} | guard], "skills": ["tone"], "mounts": mounts}
    document = machine()
    start = document["states"]["start"]
    for kind, entries in granted.items():
        holder, key = (document, "allow_always") if is_workflow_wide else (start, "allow")
        holder[kind] = {key: entries}
        if level != "ancestor" and kind in denial:
            holder = start if level == "state" else document
            holder[kind] = holder.get(kind, {}) | denial[kind]
    above = [Above("top", Workflow.model_validate(denial), {})] if level == "ancestor" else []
    where = Scope(Workflow.model_validate(document), "start", {}, MOUNTS, above, script)
    path = "/".join(
        detour + part for detour, part in zip(detours, [*folder.split("/"), "key"], strict=False)
    )

    reason = why(where, tool, **CALLS[tool](path))

    source = {"state": "states.start.", "root": ".forbid_always", "ancestor": "workflow top"}[level]
    assert ("forbidden by" in reason and source in reason) or "read-only" in reason


def test_a_grant_cannot_rename_a_tool_past_a_denial():
    state = "tools: {allow: [{tool: x__refund, connection: billing}]}"
    assert "workflow top" in why(
        scope(state, above="tools: {forbid_always: [billing__refund]}"), "x__refund"
    )


@pytest.mark.parametrize(
    "args", [{"body": '{"account": "7"}'}, {"body": "a=1&account=7"}, {"form": {"account": [1, 7]}}]
)
def test_a_denial_of_a_field_holds_however_the_body_is_given(args):
    lists = "allow: [rest__request], forbid: [{tool: rest__request, args: {body.account: '7'}}]"
    assert "forbidden" in why(scope(f"tools: {{{lists}}}"), REST, url="/a", **args)
