"""Whether a tool call may happen. `judge` is the only place that says so, for every caller."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hookline.core.actions import ToolUse
from hookline.core.texts import excerpt
from hookline.core.values import as_text
from hookline.definitions.governance import paths, tool_names
from hookline.definitions.governance.grants import CallRule, ToolRule
from hookline.definitions.governance.guards import Guard, GuardedCall
from hookline.definitions.governance.scopes import Scope
from hookline.definitions.governance.tool_names import ADVANCE, EVERY_TOOL, TAKES_URL
from hookline.definitions.references import Unresolved
from hookline.definitions.workflow import Workflow

Arguments = Mapping[str, Any]

_UNGUARDED = ToolRule(tool=EVERY_TOOL)
_PLACES = {"hook": "to hooks", "eval": "to an agent's scripts"}


class Blocked(NamedTuple):
    reason: str
    fails_state: bool = False


def judge(scope: Scope, tool: str, args: Arguments) -> Blocked | None:
    """None when the call is allowed. The first rule that applies decides."""
    if tool in tool_names.never_for(scope.caller):
        place = _PLACES.get(scope.caller, f"in {scope.caller} states")
        return Blocked(f"{tool} is not available {place}")
    if tool in tool_names.TAKES_PATH_ALIAS and "path" in args:
        if args.get("file_path", args["path"]) != args["path"]:
            return Blocked("give `file_path` or `path`, not both")
        args = {**args, "file_path": args["path"]}
    call = GuardedCall(tool, args)
    for path, access in call.path_arguments():
        if reason := scope.path_fault(path, access):
            return Blocked(reason)
        if tool == tool_names.RUN and not paths.within(paths.normalise(path) or "", paths.SKILLS):
            return Blocked(f"{tool} runs only the scripts of a skill")
    grant = _admitting(scope, call)
    if isinstance(grant, Blocked):
        return denial(scope, tool, args) or grant
    if blocked := denial(scope, tool, args, grant.connection):
        return blocked
    alias = second_name(tool, grant.connection)
    return None if alias == tool else denial(scope, alias, args)


def is_free(workflow: Workflow, slug: str, caller: str, tool: str) -> bool:
    """True for a state's own control that no rule names, which `judge` would always allow."""
    if caller != workflow.states[slug].type or tool not in tool_names.CONTROLS[caller]:
        return False
    return tool not in workflow.ruled_tools and EVERY_TOOL not in workflow.ruled_tools


def second_name(tool: str, connection: str | None) -> str:
    """A grant's connection overrides the prefix. Without one this is the tool's own name."""
    if not connection or tool in TAKES_URL:
        return tool
    return tool_names.joined(*tool_names.split(tool, connection))


def covers(entry: CallRule, use: ToolUse, variables: Mapping[str, Any]) -> bool:
    """Whether `entry` would forbid the call, however it is spelt. Raises `Unresolved`."""
    args = {tool_names.canonical(use.tool, name): value for name, value in use.arguments.items()}
    return any(
        entry.tool in (tool, EVERY_TOOL)
        and _reaches(entry, tool, use.connection)
        and Guard(entry, variables, contract=3).denies(GuardedCall(tool, args))
        for tool in {use.tool, second_name(use.tool, use.connection)}
    )


def connection_of(scope: Scope, tool: str, args: Arguments) -> str | None:
    """The connection that an allowed call is granted with."""
    grant = _admitting(scope, GuardedCall(tool, args))
    return None if isinstance(grant, Blocked) else grant.connection


def denial(
    scope: Scope, tool: str, args: Arguments, connection: str | None = None
) -> Blocked | None:
    for source, guard in _denials(scope, tool):
        try:
            if _reaches(guard.entry, tool, connection) and guard.denies(GuardedCall(tool, args)):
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


def is_offered(scope: Scope, tool: str) -> bool:
    """Whether some call of `tool` could be allowed."""
    return (
        tool not in tool_names.never_for(scope.caller)
        and not (tool == ADVANCE and scope.state.terminal)
        and bool(grants(scope.workflow, scope.slug, tool)[1])
        and all(g.entry.guarded or g.entry.connection for _, g in _denials(scope, tool))
    )


def _admitting(scope: Scope, call: GuardedCall) -> ToolRule | Blocked:
    tool, workflow = call.tool, scope.workflow
    asked = call.args.get("connection") if tool in TAKES_URL else None
    if scope.script == "hook":
        return ToolRule(tool=tool, connection=_hook_connection(workflow, call, asked))
    source, entries = grants(workflow, scope.slug, tool)
    if not entries:
        lists = f"neither states.{scope.slug}.tools.allow nor tools.allow_always"
        return Blocked(
            f"{excerpt(tool)} is not granted in the state {scope.slug}: {lists} names it"
        )
    named = sorted({entry.connection for entry in entries if entry.connection})
    if asked is not None:
        if not (entries := [entry for entry in entries if entry.connection == asked]):
            return Blocked(f"{source} grants no connection {excerpt(as_text(asked))!r} for {tool}")
    elif tool in TAKES_URL and named:
        # A whole URL needs no connection, and only a connection can complete a relative one.
        entries = [e for e in entries if bool(e.connection) == _is_relative(call)] or entries
        if len(named) > 1 and entries[0].connection and workflow.contract == 3:
            return Blocked(f"give `connection`: {source} grants {' and '.join(named)}")
    refusal = Blocked(f"these arguments match no guard for {tool} in {source}")
    for entry in entries:
        try:
            if Guard(entry, scope.variables, workflow.contract).admits(call):
                return entry
        except Unresolved as error:
            refusal = _unresolved(source, error)
    return refusal


def _hook_connection(workflow: Workflow, call: GuardedCall, asked: Any) -> str | None:
    """The one that it names, or else the only one that the workflow grants with this tool."""
    if asked is not None or (call.tool in TAKES_URL and not _is_relative(call)):
        return as_text(asked or "").strip() or None
    named = {entry.connection for entry in workflow.tool_grants if entry.tool == call.tool} - {None}
    return named.pop() if len(named) == 1 else None


def _is_relative(call: GuardedCall) -> bool:
    return not as_text(call.args.get("url", "")).lower().startswith(("http://", "https://"))


def _reaches(entry: CallRule, tool: str, connection: str | None) -> bool:
    """A denial that names a connection leaves calls through others alone."""
    if not entry.connection or (entry.tool == tool and tool not in TAKES_URL):
        return True
    return entry.connection in (connection, tool_names.prefix_of(tool))


def _denials(scope: Scope, tool: str) -> Iterator[tuple[str, Guard]]:
    for source, entries, workflow, variables in scope.denials("tools"):
        for entry in entries:
            if entry.tool in denied_as(workflow, tool):
                yield source, Guard(entry, variables, workflow.contract)


def _unresolved(source: str, error: Unresolved) -> Blocked:
    return Blocked(f"a guard in {source} cannot be resolved: {error}", fails_state=True)
