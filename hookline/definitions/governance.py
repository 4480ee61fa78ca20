"""Whether a tool call may happen. `judge` is the only place that says so, for every caller."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from hookline.core.values import as_text, excerpt
from hookline.definitions import paths, tool_names
from hookline.definitions.grants import ToolRule
from hookline.definitions.references import Unresolved, descend, substitute, without_references
from hookline.definitions.tool_names import ADVANCE, EVERY_TOOL, PATH_ARGUMENTS, Access
from hookline.definitions.workflow import State, Workflow

Arguments = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Scope:
    """Where a call is made from."""

    workflow: Workflow
    slug: str
    variables: Mapping[str, Any]

    @property
    def state(self) -> State:
        return self.workflow.states[self.slug]


class Blocked(NamedTuple):
    reason: str
    fails_state: bool = False


def judge(scope: Scope, tool: str, args: Arguments) -> Blocked | None:
    """None when the call is allowed. The first rule that applies decides."""
    if tool in tool_names.never_for(scope.state.type):
        return Blocked(f"{tool} is not available in {scope.state.type} states")
    if tool in tool_names.TAKES_PATH_ALIAS and "path" in args:
        if args.get("file_path", args["path"]) != args["path"]:
            return Blocked("give `file_path` or `path`, not both")
        args = {**args, "file_path": args["path"]}
    for path, access in _path_arguments(tool, args):
        if reason := path_fault(scope, path, access):
            return Blocked(reason)
        if tool == tool_names.RUN and not (paths.normalise(path) or "").startswith("skills/"):
            return Blocked(f"{tool} runs only the scripts of a skill")
    if blocked := denial(scope, tool, args):
        return blocked
    source, entries = grants(scope.workflow, scope.slug, tool)
    if not entries:
        return Blocked(f"{tool} is not granted in the state {scope.slug}")
    refusal = Blocked(f"these arguments match no guard for {tool} in {source}")
    for entry in entries:
        try:
            if _admits(scope, entry, tool, args):
                return None
        except Unresolved as error:
            refusal = _unresolved(source, error)
    return refusal


def denial(scope: Scope, tool: str, args: Arguments) -> Blocked | None:
    for source, entry in _denials(scope.workflow, scope.slug, tool):
        try:
            if _denies(scope, entry, tool, args):
                return Blocked(f"this call of {tool} is forbidden by {source}")
        except Unresolved as error:
            return _unresolved(source, error)
    return None


def grants(workflow: Workflow, slug: str, tool: str) -> tuple[str, list[ToolRule]]:
    """The list that grants `tool` in a state, and its entries for it."""
    state, always = workflow.states[slug], workflow.tools.allow_always
    if own := [entry for entry in state.tools.allow or () if entry.tool == tool]:
        return f"states.{slug}.tools.allow", own
    if shared := [entry for entry in always or () if entry.tool == tool]:
        return "tools.allow_always", shared
    by_default = tool in tool_names.DEFAULTS and (always is None or workflow.contract == 2)
    needs_no_grant = by_default or tool in tool_names.CONTROLS[state.type]
    return "the defaults", [_UNGUARDED] if needs_no_grant else []


def denied_as(workflow: Workflow, tool: str) -> tuple[str, ...]:
    """The names under which a denial reaches `tool`."""
    return (tool,) if tool == ADVANCE and workflow.contract == 3 else (tool, EVERY_TOOL)


def is_offered(workflow: Workflow, slug: str, tool: str) -> bool:
    """Whether some call of `tool` could be allowed in a state."""
    state = workflow.states[slug]
    return (
        tool not in tool_names.never_for(state.type)
        and not (tool == ADVANCE and state.terminal)
        and bool(grants(workflow, slug, tool)[1])
        and all(entry.guarded for _, entry in _denials(workflow, slug, tool))
    )


def skills_of(workflow: Workflow, state: State) -> set[str]:
    granted = {*(workflow.skills.allow_always or ()), *(state.skills.allow or ())}
    return granted.difference(workflow.skills.forbid_always, state.skills.forbid)


def path_fault(scope: Scope, written: str, access: Access) -> str | None:
    """Why no grant can open this path."""
    shown = repr(excerpt(written))
    if len(written) > paths.MAX_PATH:
        return f"a path has at most {paths.MAX_PATH} characters"
    if (path := paths.normalise(written)) is None:
        return f"{shown} leaves the workspace"
    first, *rest = path.split("/")
    if first in paths.CLOSED_FOLDERS:
        return f"{first}/ is closed"
    if scope.workflow.contract == 3:
        if paths.is_deceptive(written):
            return f"{shown} holds a backslash, an invisible character or a space beside a slash"
        if first == scope.variables.get("session"):
            return "paths start at the workspace's root, not at the session's id"
    if access == "write" and first in (*paths.OFFLOAD_FOLDERS, "skills", paths.SHARED_PROMPT):
        return f"{shown} is read-only"
    if first == "skills" and rest and rest[0] not in skills_of(scope.workflow, scope.state):
        return f"the state {scope.slug} lacks the skill {excerpt(rest[0])}"
    return None


_UNGUARDED = ToolRule(tool=EVERY_TOOL)


def _unresolved(source: str, error: Unresolved) -> Blocked:
    return Blocked(f"a guard in {source} cannot be resolved: {error}", fails_state=True)


def _denials(workflow: Workflow, slug: str, tool: str) -> Iterator[tuple[str, ToolRule]]:
    names = denied_as(workflow, tool)
    for entry in workflow.tools.forbid_always:
        if entry.tool in names:
            yield "tools.forbid_always", entry
    for entry in workflow.states[slug].tools.forbid:
        if entry.tool in names:
            yield f"states.{slug}.tools.forbid", entry


def _path_arguments(tool: str, args: Arguments) -> Iterator[tuple[str, Access]]:
    for name, access in PATH_ARGUMENTS.get(tool, {}).items():
        for path in _paths_in(tool, args, name):
            yield path, access


def _guarded_paths(tool: str, args: Arguments) -> list[str]:
    """What a `paths` guard is tested on."""
    names = PATH_ARGUMENTS.get(tool, ["file_path"])
    return [path for name in names for path in _paths_in(tool, args, name)]


def _paths_in(tool: str, args: Arguments, name: str) -> list[str]:
    lists = (value if isinstance(value, list) else [value] for value in _values(tool, args, name))
    return [as_text(item) for items in lists for item in items if item is not None]


def _values(tool: str, args: Arguments, name: str) -> list[Any]:
    """What `name` refers to. A dotted name can be both a key and a way into a nested argument."""
    found = [args.get(name)]
    if "." in name:
        with suppress(Unresolved):
            found.append(descend(args, name.split(".")))
    present = [value for value in found if value is not None]
    # `ls`, `glob` and `grep` work on the root when they are given no path.
    return present or (["/"] if name == "path" and name in PATH_ARGUMENTS.get(tool, ()) else [])


def _is_open(path: str, access: Access) -> bool:
    folders = (paths.SCRATCHPAD, *(paths.OFFLOAD_FOLDERS if access == "read" else ()))
    return paths.within(paths.normalise(path) or "", *folders)


def _admits(scope: Scope, entry: ToolRule, tool: str, args: Arguments) -> bool:
    if not entry.guarded:
        return True
    declared = list(_path_arguments(tool, args))
    closed = [path for path, access in declared if not _is_open(path, access)]
    if declared and not closed:
        return True
    if entry.args is not None:
        return all(_admits_argument(scope, tool, args, *guard) for guard in entry.args.items())
    tested = closed or _guarded_paths(tool, args)
    return bool(tested) and all(_path_matches(scope, path, entry.globs) for path in tested)


def _admits_argument(scope: Scope, tool: str, args: Arguments, name: str, globs: list[str]) -> bool:
    name = tool_names.canonical(tool, name)
    if access := PATH_ARGUMENTS.get(tool, {}).get(name):
        found = _paths_in(tool, args, name)
        verdicts = [_is_open(path, access) or _path_matches(scope, path, globs) for path in found]
    else:
        verdicts = [_matches(scope, as_text(value), globs) for value in _values(tool, args, name)]
    return bool(verdicts) and all(verdicts)


def _denies(scope: Scope, entry: ToolRule, tool: str, args: Arguments) -> bool:
    if not entry.guarded:
        return True
    if entry.args is None:
        return any(_path_matches(scope, path, entry.globs) for path in _guarded_paths(tool, args))
    return all(_denies_argument(scope, tool, args, *guard) for guard in entry.args.items())


def _denies_argument(scope: Scope, tool: str, args: Arguments, name: str, globs: list[str]) -> bool:
    name = tool_names.canonical(tool, name)
    if name in PATH_ARGUMENTS.get(tool, ()):
        return any(_path_matches(scope, path, globs) for path in _paths_in(tool, args, name))
    patterns = (substitute(glob, scope.variables, paths.escape) for glob in globs)
    texts = [as_text(value) for value in _values(tool, args, name)]
    normalised = list(filter(None, map(paths.normalise, texts)))
    return any(_matches(scope, text, globs) for text in texts) or (
        bool(normalised)
        and any(paths.matches_path(path, pattern) for pattern in patterns for path in normalised)
    )


def _matches(scope: Scope, value: str, globs: list[str]) -> bool:
    return any(
        paths.matches(value, substitute(glob, scope.variables, paths.escape))
        if paths.has_magic(without_references(glob))
        else value == substitute(glob, scope.variables)
        for glob in globs
    )


def _path_matches(scope: Scope, written: str, globs: list[str]) -> bool:
    path = paths.normalise(written)
    return path is not None and any(_path_matches_glob(scope, path, glob) for glob in globs)


def _path_matches_glob(scope: Scope, path: str, glob: str) -> bool:
    hollow = []

    def segment(text: str) -> str:
        if not paths.tidy(text.strip()):
            hollow.append(text)
        return paths.escape(text)

    pattern = substitute(glob, scope.variables, segment)
    if hollow and scope.workflow.contract == 3:
        raise Unresolved(f"{excerpt(hollow[0])!r} cannot be part of a path")
    # Tidying `users/${{id}}/**` around an empty id would open every user's folder.
    return (paths.matches if hollow else paths.matches_path)(path, pattern)
