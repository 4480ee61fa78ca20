"""`archmax_workflow_<slug>`: a call of another workflow, which runs as a child session."""

from dataclasses import dataclass
from typing import Any, Literal

from hookline.core.actions import ToolSpec, ToolUse
from hookline.core.events import ChildEnded, Failure
from hookline.core.family import Report
from hookline.core.snapshots import Ancestor, File, Lineage, Status
from hookline.core.texts import excerpt
from hookline.core.values import as_text, to_json
from hookline.definitions import references
from hookline.definitions.bundles import ARGS, Bundle
from hookline.definitions.checks.resources import MAX_DELEGATION_DEPTH
from hookline.definitions.governance import paths
from hookline.definitions.governance.judge import grants
from hookline.definitions.governance.tool_names import DELEGATION_PREFIX
from hookline.definitions.pipelines import INPUT
from hookline.definitions.reading.problems import suggest
from hookline.definitions.references import Unresolved
from hookline.definitions.signatures import Parameter, signature_faults
from hookline.definitions.workflow import MANUAL, Trigger
from hookline_runtime.effects import Delegation, Mocked
from hookline_runtime.machine.tools.tool import Caller, Refusal
from hookline_runtime.machine.tools.workspace import Workspace, named_files

SHOWN_EACH = 200
SHOWN_IN_ALL = 1000


class Refused(Exception):
    """No child was started."""

    def __init__(self, code: str, why: str) -> None:
        super().__init__(f"{code}: {why}")


@dataclass(frozen=True, slots=True)
class Dispatch:
    child: str
    workflow: str
    arguments: dict[str, Any]
    mocked: Report | None = None
    """Set when a case has answered, and no child was started."""


def spec_for(bundle: Bundle) -> ToolSpec:
    workflow = bundle.workflow
    trigger = _trigger_of(bundle) or Trigger()
    about = trigger.description or f"Run the workflow {workflow.title or bundle.slug}."
    if trigger.returns:
        returned = {entry.name: entry.json_schema() for entry in trigger.returns}
        about += f" It returns: {to_json(returned)}"
    return ToolSpec(DELEGATION_PREFIX + bundle.slug, about, trigger.json_schema())


def resolve(caller: Caller, value: Any) -> Any:
    """A value that is one reference and nothing else keeps its type."""
    if isinstance(value, dict):
        return {key: resolve(caller, item) for key, item in value.items()}
    if isinstance(value, list):
        return [resolve(caller, item) for item in value]
    if not isinstance(value, str) or not (named := references.named_paths(value)):
        return value
    # A script may be passing on a payload's text, which is never a template.
    if caller.context.is_agent or not (
        caller.is_model or all(f"${{{{{path}}}}}" in caller.source for path in named)
    ):
        return value
    variables = caller.context.session.variables()
    try:
        if (path := references.sole_reference(value)) is not None:
            return references.look_up(path, variables)
        return references.substitute(value, variables)
    except Unresolved as error:
        raise Refused("unresolved-param", str(error)) from None


async def start(caller: Caller, slug: str, arguments: dict[str, Any]) -> Dispatch:
    context, session = caller.context, caller.context.session
    lineage = session.snapshot.lineage
    denials = (glob for entry in context.workflow.tools.forbid_always for glob in entry.globs)
    own = Ancestor(session.workflow, references.referred_to(denials, session.variables()))
    ancestors = [*(lineage.ancestors if lineage else ()), own]
    trigger = _entrance(caller, slug, [each.workflow for each in ancestors])
    parameters = trigger.parameters

    names = [entry.name for entry in parameters]
    if missing := [name for name in names if name not in arguments]:
        raise Refused("missing-param", f"give {', '.join(missing)}")
    for name in sorted(arguments.keys() - names):
        raise Refused("invalid-param", f"{slug} takes no {excerpt(name)!r}. {suggest(name, names)}")
    contents = await named_files(context, parameters, arguments)
    sizes = {path: len(content) for path, content in contents.items()}
    if faults := signature_faults(parameters, arguments, session.now, sizes):
        raise Refused("invalid-param", "; ".join(faults))

    if mocked := await context.effects.mocked(ToolUse(DELEGATION_PREFIX + slug, arguments)):
        return Dispatch("", slug, arguments, _as_report(mocked, trigger, session.now))

    variables, files = dict(arguments), dict[str, File]()
    for name in (entry.name for entry in parameters if entry.type == "file"):
        variables[name] = path = paths.free_attachment(arguments[name], files)
        files[path] = session.keep(contents[arguments[name].removeprefix("/")])
    may_park = caller.kind == "agent" and (lineage is None or lineage.may_park)
    unvouched = [name for name in names if not _is_vouched(caller, slug, name)]
    inherited = Lineage(ancestors, may_park, unvouched)
    opening = variables.pop(INPUT) if context.bundles[slug].pipeline else _opening(variables)
    order = Delegation(slug, variables, opening, files, inherited)
    return Dispatch(context.effects.start_child(order), slug, arguments)


async def collect(caller: Caller, dispatch: Dispatch, report: Report) -> tuple[bool, str]:
    """Whether the call succeeded, and its result."""
    context = caller.context
    succeeded = report.status is Status.COMPLETED
    try:
        text = await _result(caller, dispatch, report) if succeeded else _failure(dispatch, report)
    except Refusal as refusal:
        succeeded, text = False, f"Error: invalid-return: a file cannot be taken in: {refusal}"
    status: Literal["ok", "error"] = "ok" if succeeded else "error"
    context.session.record(ChildEnded(dispatch.child, dispatch.workflow, context.slug, status))
    return succeeded, text


def _as_report(mocked: Mocked, trigger: Trigger, now: int) -> Report:
    """Held to the declared returns, as a real child is."""
    result = mocked.result if isinstance(mocked.result, dict) else {"message": mocked.result}
    if (error := mocked.error or result.get("error")) is not None:
        return Report("", Status.FAILED, error=Failure("mocked", str(error)))
    returns = result.get("returns") or {}
    given = [entry for entry in trigger.returns if entry.name in returns]
    if faults := signature_faults(given, returns, now):
        failure = Failure("invalid-return", f"declared return: {'; '.join(faults)}")
        return Report("", Status.REJECTED, error=failure)
    return Report("", Status.COMPLETED, text=result.get("message") or "", returns=returns)


def _trigger_of(bundle: Bundle) -> Trigger | None:
    trigger = bundle.workflow.trigger(MANUAL)
    if trigger and bundle.pipeline:
        return trigger.model_copy(update={"requires": [Parameter(name=INPUT, type="string")]})
    if trigger and bundle.script:
        return trigger.model_copy(update={"requires": [Parameter(name=ARGS)]})
    return trigger


def _entrance(caller: Caller, slug: str, chain: list[str]) -> Trigger:
    bundles = caller.context.bundles
    if slug not in bundles or "/" in slug:
        raise Refused("unknown-workflow", f"there is no workflow {excerpt(slug)!r}")
    if (trigger := _trigger_of(bundles[slug])) is None:
        raise Refused("not-delegatable", f"{slug} has no `manual` trigger")
    if bundles[slug].workflow.disabled:
        raise Refused("disabled", f"the workflow {slug} is disabled")
    if slug in chain:
        raise Refused("cycle", " → ".join([*chain, slug]))
    if len(chain) > MAX_DELEGATION_DEPTH:
        raise Refused("depth-exceeded", f"calls go at most {MAX_DELEGATION_DEPTH} deep")
    return trigger


def _is_vouched(caller: Caller, slug: str, name: str) -> bool:
    """Whether the child may take the argument for an approver, as no model had a say in it."""
    if caller.kind in ("code", "hook"):
        return True
    context = caller.context
    entries = grants(context.workflow, context.slug, DELEGATION_PREFIX + slug)[1]
    globs = {glob for entry in entries for glob in (entry.args or {}).get(name, ["*"])}
    return len(globs) == 1 and all(
        not paths.has_magic(references.without_references(glob))
        and all(map(context.session.is_vouched, references.named_variables(glob)))
        for glob in globs
    )


def _opening(variables: dict[str, Any]) -> str:
    lines, named, room = [], [], SHOWN_IN_ALL
    for name, value in sorted(variables.items()):
        line = f"- {name}: {excerpt(as_text(value), SHOWN_EACH)}"
        if isinstance(value, dict | list) or len(line) > room:
            named.append(name)
        else:
            lines.append(line)
            room -= len(line)
    inputs = ["Its inputs are held as variables:", *lines] if lines else []
    further = [f"Read these from the variables: {', '.join(named)}."] if named else []
    return "\n".join(["This workflow has been asked to run.", *inputs, *further])


async def _result(caller: Caller, dispatch: Dispatch, report: Report) -> str:
    context = caller.context
    trigger = context.bundles[dispatch.workflow].workflow.trigger(MANUAL) or Trigger()
    if not trigger.returns:
        return report.text
    returns = {entry.name: report.returns.get(entry.name) for entry in trigger.returns}
    for name, file in report.files.items():
        content = await context.effects.read_file(file, of=dispatch.child)
        path = paths.free_attachment(report.returns[name], context.session.snapshot.files)
        await Workspace(caller).write(path, content)
        returns[name] = path
    if unset := [name for name in returns if name not in report.returns]:
        returns["note"] = f"{dispatch.workflow} did not set: {', '.join(unset)}."
    return to_json({"message": report.text, "returns": returns})


def _failure(dispatch: Dispatch, report: Report) -> str:
    assert report.error
    code, reason = report.error.code, report.error.reason
    is_own = report.status is not Status.FAILED or code in _HOOKLINES_CODES
    return f"Error: {dispatch.workflow} {'ended with' if is_own else 'raised'} {code}: {reason}"


_HOOKLINES_CODES = (
    "turn-error",
    "recursion-limit",
    "parked",
    "spend-cap",
    "diverged",
    "step-failed",
    "script-failed",
    "no-model",
    "no-harness",
    "timeout",
)
