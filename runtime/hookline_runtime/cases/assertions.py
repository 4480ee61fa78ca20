"""What each assertion asks of a session. Each gives whether it holds, and what there was."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hookline.core.actions import ToolUse
from hookline.core.events import CallStatus, ChildEnded, Event, Said, ToolAnswered, ToolCall
from hookline.core.sessions import Session
from hookline.core.snapshots import Status
from hookline.core.trails import Trail, in_words
from hookline.definitions.references import Unresolved, look_up
from hookline_deployments.cases import conversations as written
from hookline_deployments.cases.patterns import fits, occurs, same
from hookline_deployments.cases.results import shown

Finding = tuple[bool, str]

# A crash must not pass for a raise that the workflow meant.
_CRASHES = ("turn-error", "recursion-limit")
_CHANNELS = {
    Status.AWAITING_INPUT: "input",
    Status.AWAITING_DECISION: "decision",
    Status.ESCALATED: "decision",
}


@dataclass
class Scene:
    """The session after an action."""

    session: Session
    standing: str
    """Its status in words."""
    contract: int
    trail: Trail
    voices: list[Sequence[Event]]
    """Its own log, and for a pipeline or a script those of its agents."""
    text: str
    """All its replies so far."""
    reply: str
    """That to the last action."""
    ran: list[ToolUse]

    @property
    def calls(self) -> Iterator[tuple[ToolCall, CallStatus | None]]:
        """Those of the agents."""
        for log in self.voices:
            ended = {event.id: event.status for event in log if isinstance(event, ToolAnswered)}
            said = (event for event in log if isinstance(event, Said))
            yield from ((call, ended.get(call.id)) for event in said for call in event.calls)


def _succeeded(scene: Scene, _: bool) -> Finding:
    if scene.session.snapshot.status is not Status.COMPLETED:
        return False, scene.standing
    if scene.contract == 2 and (failed := [c.name for c, end in scene.calls if end == "failed"]):
        return False, f"these calls failed: {', '.join(failed)}"
    return True, scene.standing


def _parked(scene: Scene, wanted: written.Parked) -> Finding:
    snapshot = scene.session.snapshot
    channel = _CHANNELS.get(snapshot.status)
    holds = wanted.channel in (None, channel) and wanted.state in (None, snapshot.state)
    return bool(channel) and holds, scene.standing


def _ended_as(status: Status) -> Callable[[Scene, written.Ended], Finding]:
    def check(scene: Scene, wanted: written.Ended) -> Finding:
        snapshot = scene.session.snapshot
        if snapshot.status is not status or (error := snapshot.error) is None:
            return False, scene.standing
        has_code = wanted.code == error.code if wanted.code else error.code not in _CRASHES
        has_reason = wanted.reason is None or fits(wanted.reason, error.reason)
        return has_code and has_reason, scene.standing

    return check


def _reached(scene: Scene, state: str) -> Finding:
    steps = (step for step in scene.trail if step["kind"] != "trigger")
    return any(step["to"] == state for step in steps), in_words(scene.trail)


def _trail(scene: Scene, wanted: written.TrailCount) -> Finding:
    pattern = wanted.model_dump(exclude_none=True, exclude={"count"})
    count = sum(fits(pattern, step) for step in scene.trail)
    return count == wanted.count, f"{count} such steps"


def _no_traversal(scene: Scene, _: bool) -> Finding:
    return all(step["kind"] == "trigger" for step in scene.trail), in_words(scene.trail)


def _arrival(scene: Scene, trigger: str) -> Finding:
    arrived = [step["reason"] for step in scene.trail if step["kind"] == "trigger"]
    return trigger in arrived, f"the triggers were {shown(arrived)}"


def _variables(scene: Scene, wanted: written.Variables) -> Finding:
    values, held, faults = scene.session.variables(), scene.session.snapshot.variables, []
    for name, expected in wanted.expect.items():
        path = f"{name}.{wanted.path[name]}" if name in wanted.path else name
        try:
            if not same(expected, actual := look_up(path, values)):
                faults.append(f"{path} is {shown(actual)}")
        except Unresolved:
            faults.append(f"{path} is not set. The variables are {', '.join(sorted(values))}")
    for name, expected in wanted.locked.items():
        if name not in values:
            faults.append(f"{name} is not set")
        elif expected != (is_locked := name not in held or held[name].locker is not None):
            faults.append(f"{name} is {'locked' if is_locked else 'not locked'}")
    return not faults, "; ".join(faults)


def _output(scene: Scene, pattern: Any) -> Finding:
    if scene.session.snapshot.output is None:
        return False, f"there is none: {scene.standing}"
    return fits(pattern, output := scene.session.output()), shown(output)


def _reply(scene: Scene, wanted: written.Reply) -> Finding:
    faults = [f"lacks {shown(each)}" for each in wanted.includes if not occurs(each, scene.text)]
    faults += (f"has {shown(each)}" for each in wanted.excludes if occurs(each, scene.text))
    return not faults, ", which ".join(filter(None, [shown(scene.text), " and ".join(faults)]))


def _such_calls(wanted: written.Called, calls: list[tuple[str, Any]]) -> tuple[int, str]:
    """How many fit, and the nearest thing that there was."""
    if not (named := [arguments for name, arguments in calls if name == wanted.name]):
        others = ", ".join(dict.fromkeys(name for name, _ in calls))
        return 0, f"no such call, only {others}" if others else "no such call"
    count = sum(fits(wanted.input, arguments) for arguments in named)
    return count, f"{count} such calls, among {shown(named)}"


def _called(scene: Scene, wanted: written.Called) -> Finding:
    count, actual = _such_calls(wanted, [(call.name, call.args) for call, _ in scene.calls])
    return count > 0, actual


def _not_called(scene: Scene, wanted: written.Called) -> Finding:
    was_called, actual = _called(scene, wanted)
    return not was_called, actual


def _blocked(scene: Scene, wanted: written.Called) -> Finding:
    blocked = [(call.name, call.args) for call, end in scene.calls if end == "rejected"]
    count, actual = _such_calls(wanted, blocked)
    return count > 0, f"blocked: {actual}" if blocked else "no call was blocked"


def _ran(scene: Scene, wanted: written.Ran) -> Finding:
    count, actual = _such_calls(wanted, [(use.tool, use.arguments) for use in scene.ran])
    return _is_enough(count, wanted.count), actual


def _no_tools(scene: Scene, _: bool) -> Finding:
    names = [call.name for call, _ in scene.calls]
    return not names, f"it called {', '.join(names) or 'none'}"


def _ran_workflow(scene: Scene, wanted: written.RanWorkflow) -> Finding:
    ended = (event for log in scene.voices for event in log if isinstance(event, ChildEnded))
    ran = [(event.workflow, event.status) for event in ended]
    actual = ", ".join(f"{workflow} ({status})" for workflow, status in ran) or "none"
    return _is_enough(ran.count((wanted.workflow, wanted.status)), wanted.count), f"it ran {actual}"


def _is_enough(count: int, wanted: int | None) -> bool:
    return count > 0 if wanted is None else count == wanted


Assertion = Callable[[Scene, Any], Finding]
HALTING: dict[str, Assertion] = {
    "succeeded": _succeeded,
    "parked": _parked,
    "raised": _ended_as(Status.FAILED),
    "rejected": _ended_as(Status.REJECTED),
    "reachedState": _reached,
    "trail": _trail,
    "noTraversal": _no_traversal,
    "triggerArrival": _arrival,
    "variables": _variables,
}
"""After one of these has failed, the session is not where the later steps assume."""
ASSERTIONS: dict[str, Assertion] = HALTING | {
    "output": _output,
    "reply": _reply,
    "calledTool": _called,
    "notCalledTool": _not_called,
    "blockedTool": _blocked,
    "ranTool": _ran,
    "usedNoTools": _no_tools,
    "ranWorkflow": _ran_workflow,
}
