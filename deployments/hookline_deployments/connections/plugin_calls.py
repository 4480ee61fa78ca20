"""Calls of an operator's tools and hook kinds."""

import asyncio
import copy
import inspect
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import structlog
from pydantic import ValidationError
from pydantic_core import to_json as any_to_json

from hookline.core import clock
from hookline.core.actions import ActionFailed, Asker, HookUse, OutcomeUnknown, Prepared, Result
from hookline.core.texts import clean_text
from hookline.core.values import to_json
from hookline.plugins import Context, ToolError, Verdict
from hookline.services.http.redaction import Redactor
from hookline.services.plugin_loading import Plugin, PluginTool
from hookline_deployments.connections.background import Background
from hookline_deployments.threads import Outcome, in_own_thread

MAX_CHARACTERS = 10_000_000

log = structlog.get_logger()


def prepare_tool(
    tool: PluginTool, given: dict[str, Any], asker: Asker, tasks: Background, redactor: Redactor
) -> Prepared:
    declared, written = tool.declared, to_json(given)

    def read_arguments() -> dict[str, Any]:
        try:
            parsed = tool.arguments.model_validate_json(written)
        except ValidationError as failure:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in failure.errors()[:5])
            raise ActionFailed(f"the arguments are not valid: {'; '.join(faults)}") from None
        fields = tool.arguments.model_fields
        return {field.alias or name: getattr(parsed, name) for name, field in fields.items()}

    async def send(key: str) -> Result:
        # Read afresh, since an earlier attempt may have changed what it was given.
        call = partial(tool.function, **read_arguments(), **_contexts(tool, asker, key))
        value = await _run(tool, call, tasks)
        if not isinstance(value, str):
            value = any_to_json(value, inf_nan_mode="null", fallback=str).decode()
        if len(value) > MAX_CHARACTERS:
            value = f"[the tool ran, but its result is over {MAX_CHARACTERS:,} characters]"
        return Result(redactor.text(value))

    read_arguments()
    repeatable_for = clock.LONGEST if declared.idempotent and not declared.read_only else 0
    return Prepared(send, f"{declared.name} {written}", not declared.read_only, repeatable_for)


def prepare_hook(
    kind: Plugin, use: HookUse, asker: Asker, tasks: Background, redactor: Redactor
) -> Prepared:
    async def send(key: str) -> Result:
        given = use.argument, copy.deepcopy(use.input)
        found = await _run(
            kind, partial(kind.function, *given, **_contexts(kind, asker, key)), tasks
        )
        if not isinstance(found, Verdict):
            raise ActionFailed(f"{use.kind} returned {type(found).__name__}, not a Verdict")
        return Result(to_json({"verdict": found.verdict, "reason": redactor.text(found.reason)}))

    return Prepared(send, clean_text(f"{use.kind}: {use.argument}"))


def _contexts(plugin: Plugin, asker: Asker, key: str) -> dict[str, Context]:
    return dict.fromkeys(plugin.contexts, Context(**asker._asdict(), idempotency_key=key))


async def _run(plugin: Plugin, call: Callable[[], Any], tasks: Background) -> Any:
    name, seconds = plugin.declared.name, plugin.declared.timeout
    unclear = ActionFailed if plugin.declared.read_only else OutcomeUnknown
    # In a task of its own, which is left behind if it will not be cancelled.
    task = tasks.start(_outcome(call))
    try:
        await asyncio.wait([task], timeout=seconds)
    finally:
        task.cancel()
    if not task.done():
        raise unclear(f"{name} did not finish within {seconds:g} s")
    value, error = task.result()
    if isinstance(error, ToolError):
        raise ActionFailed(str(error) or f"{name} failed")
    if error is not None:
        # Not its message, which may quote credentials that only the plugin knows.
        kind, trail = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        log.error("a plugin failed", plugin=name, error=kind, trail=trail)
        raise unclear(f"{name} raised {kind}. The server's log says where.")
    return value


async def _outcome(call: Callable[[], Any]) -> Outcome:
    try:
        is_async = inspect.iscoroutinefunction(call)
        value, error = (call(), None) if is_async else await in_own_thread(call, "plugin")
        return await value if inspect.isawaitable(value) else value, error
    except BaseException as error:  # A SystemExit would end the event loop.
        return None, error
