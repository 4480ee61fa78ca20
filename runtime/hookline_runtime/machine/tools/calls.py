"""The one way to a tool: references are resolved, governance judges, and only then does it run."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from typing import Any

from msgspec import Struct
from pydantic import ValidationError

from hookline.core.actions import ActionFailed, ToolUse
from hookline.core.decisions import identity
from hookline.core.events import CallStatus
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.governance import tool_names
from hookline.definitions.governance.judge import connection_of, is_free, judge
from hookline.definitions.governance.tool_names import DELEGATION_PREFIX, TAKES_URL
from hookline.definitions.references import Unresolved, substitute_within
from hookline_runtime.machine.tools import consent, delegation
from hookline_runtime.machine.tools.delegation import Dispatch, Refused
from hookline_runtime.machine.tools.tool import TOOLS, Caller, Refusal

_EXITS = (tool_names.ADVANCE, tool_names.WAIT, tool_names.RESET, tool_names.RAISE)


class _Blocked(Exception):
    """By governance, or by a person."""


class Answer(Struct):
    status: CallStatus
    text: str
    malformed: bool = False
    dispatch: Dispatch | None = None
    """Set when a child ran."""


async def call_tools(
    caller: Caller, calls: Sequence[tuple[str, Any]]
) -> AsyncIterator[tuple[int, Answer]]:
    """Makes the calls in order, except that sub-workflows run side by side after the others.

    A model's way out of its state comes last of all, so that nothing can change what hooks saw.
    """
    dispatched: dict[int, Dispatch] = {}
    leaving = []
    for index, (name, arguments) in enumerate(calls):
        if name in _EXITS and caller.is_model:
            leaving.append(index)
        elif isinstance(answer := await _call(caller, name, arguments), Dispatch):
            dispatched[index] = answer
        else:
            yield index, answer
    if not (dispatched or leaving):
        return
    children = [dispatch.child for dispatch in dispatched.values() if not dispatch.mocked]
    reports = iter(await caller.context.effects.await_children(children) if children else ())
    for index, dispatch in dispatched.items():
        report = dispatch.mocked or next(reports)
        succeeded, text = await delegation.collect(caller, dispatch, report)
        yield index, Answer("completed" if succeeded else "failed", text, dispatch=dispatch)
    for index in leaving:
        name, arguments = calls[index]
        if name == tool_names.RAISE and len(calls) > 1:
            yield index, _failed(name, "it must be the only call in its message")
        elif isinstance(answer := await _call(caller, name, arguments), Answer):
            yield index, answer


async def _call(caller: Caller, name: str, arguments: Any) -> Answer | Dispatch:
    if not isinstance(arguments, dict):
        return _failed(name, "the arguments must be an object", malformed=True)
    if name == tool_names.SEND and await caller.context.effects.was_sent_earlier(arguments):
        return Answer("completed", "An earlier attempt has sent this message.")
    try:
        is_delegation = name.startswith(DELEGATION_PREFIX)
        given = (
            delegation.resolve(caller, arguments)
            if is_delegation
            else await _as_meant(caller, name, arguments)
        )
        use = await _allowed(caller, name, given)
        if is_delegation:
            return await delegation.start(caller, name.removeprefix(DELEGATION_PREFIX), given)
        return Answer("completed", await _run(caller, use))
    except (Refused, _Blocked) as refusal:
        return Answer("rejected", f"{excerpt(name)} blocked: {refusal}")
    except Unresolved as error:
        return _failed(name, f"a reference cannot be resolved: {error}")
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10])
        why = f"invalid arguments. {excerpt('; '.join(faults), 1000)}"
        return _failed(name, why, malformed=True)
    except (Refusal, ActionFailed) as refusal:
        return _failed(name, str(refusal))


async def _as_meant(caller: Caller, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    # Models write null for an argument that they leave out.
    arguments = {key: value for key, value in arguments.items() if value is not None}
    if caller.is_model and not caller.context.is_agent:
        arguments = substitute_within(arguments, caller.context.session.variables())
    if name == tool_names.REST and isinstance(method := arguments.get("method"), str):
        arguments["method"] = method.upper()
    if name == tool_names.SEND and isinstance(person := arguments.get("to"), str):
        person = await caller.context.effects.reveal(person, str(arguments.get("channel")))
        arguments["to"] = identity(person).decode()
    return arguments


async def _allowed(caller: Caller, name: str, arguments: dict[str, Any]) -> ToolUse:
    context = caller.context
    # Most calls are of this kind. A sub-workflow is also under its callers' denials.
    is_root = context.session.snapshot.lineage is None
    if is_root and is_free(context.workflow, context.slug, caller.kind, name):
        return ToolUse(name, arguments, None)
    scope, real = caller.scope, arguments
    if goes_out := name not in tool_names.STAY_INSIDE and not name.startswith(DELEGATION_PREFIX):
        # A guard is about the values, whatever tokens stand for them here.
        real = await context.effects.reveal(arguments)
        scope = replace(scope, variables=await context.effects.reveal(scope.variables))
    if blocked := judge(scope, name, real):
        if blocked.fails_state:
            context.progress.failure = blocked.reason
        raise _Blocked(blocked.reason)
    use = ToolUse(name, arguments, connection_of(scope, name, real) if goes_out else None)
    if name not in tool_names.ALL_CONTROLS and context.config.tool_approvals:
        shown = await context.effects.as_sent(use) if goes_out else use
        if reason := await consent.why_withheld(
            context, ToolUse(name, real, use.connection), shown
        ):
            raise _Blocked(reason)
    return use


async def _run(caller: Caller, use: ToolUse) -> str:
    if use.tool not in tool_names.ALL_CONTROLS and (
        mocked := await caller.context.effects.mocked(use)
    ):
        if mocked.error is not None:
            raise ActionFailed(mocked.error)
        return mocked.result if isinstance(mocked.result, str) else to_json(mocked.result)
    if use.tool not in TOOLS:
        return (await caller.context.effects.perform(use)).text
    given = use.arguments
    if use.tool in TAKES_URL:
        given = given | {"connection": use.connection}
    return await TOOLS[use.tool].model_validate(given).run(caller)


def _failed(name: str, why: str, *, malformed: bool = False) -> Answer:
    text = f"{name} rejected: {why}" if name in tool_names.ALL_CONTROLS else f"Error: {why}"
    return Answer("failed", text, malformed)
