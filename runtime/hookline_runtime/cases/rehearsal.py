"""A real session played again on other files, with its tools and people answered from its story."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec

from hookline.core.actions import Exchange, ToolUse
from hookline.core.errors import NotFound
from hookline.core.sessions import Session
from hookline.core.stories import Story, own_variables
from hookline.core.trails import Trail, trail_of
from hookline.definitions.governance import tool_names
from hookline.definitions.workflow import Cases
from hookline.services.secrets import Secrets
from hookline_deployments.cases.patterns import timeless
from hookline_deployments.routing.rehearsal import changed_values
from hookline_deployments.versions.version import Version
from hookline_runtime.cases.scratch import Unplayable, open_trial
from hookline_runtime.cases.stage import Stage
from hookline_runtime.effects import Mocked

_UNRECORDED = "the session that is being rehearsed made no such call, so there is no answer"


@dataclass
class Side:
    """How one of the two runs went."""

    outcome: str
    trail: Trail
    calls: int
    """To other systems."""
    tokens: int
    cost: float
    only_here: list[str] = field(default_factory=list)
    """The calls that the other run did not make."""


@dataclass
class Rerun:
    session: str
    workflow: str
    before: Side
    after: Side
    stopped: str | None
    """Why it could not follow the story to its end."""
    notes: list[str]
    differs: list[str] = field(default_factory=list)
    """Any of `outcome`, `trail`, `calls` and `results`."""
    results: list[str] = field(default_factory=list)
    """How the variables, the reply and the output differ."""


class _Answers:
    def __init__(self, calls: list[Exchange]) -> None:
        self._all = calls
        self._unused = list(calls)
        self.notes: list[str] = []

    def __call__(self, use: ToolUse) -> Mocked | None:
        if not tool_names.calls_out(use.tool):
            return None
        shown = _shown(use)
        exact = [call for call in self._unused if _shown(call) == shown]
        again = [call for call in self._all if _shown(call) == shown and not call.writes]
        alike = [call for call in self._unused if _address(call) == _address(use)]
        if not (call := next(iter([*exact, *again, *alike]), None)):
            self.notes.append(f"the record has no answer to {shown}")
            return Mocked(error=_UNRECORDED)
        self._unused = [each for each in self._unused if each is not call]
        return Mocked(error=call.result) if call.has_failed else Mocked(call.result)


async def rerun(version: Version, story: Story, secrets: Secrets) -> Rerun:
    answers, stopped = _Answers(story.calls), None
    stage = Stage(secrets, answers, "nothing", story.began)
    limit = (version.bundles[story.workflow].workflow.tests or Cases()).caseTimeoutMs
    after, results = Side("not started", [], 0, 0, 0), []
    async with open_trial(version, story.workflow, story.session, stage) as trial:
        try:
            for input in story.inputs:
                async with asyncio.timeout(limit / 1000):
                    await trial.play(input)
        except Unplayable as fault:
            stopped = str(fault)
        except TimeoutError:
            stopped = f"an input took more than {limit} ms (tests.caseTimeoutMs)"
        made = [use for use in stage.calls if tool_names.calls_out(use.tool)]
        with suppress(NotFound):
            ended = await trial.look()
            after = _side(ended.snapshot, trail_of((await trial.logs())[story.session]), len(made))
            results = _changed_results(story, ended)
    before = _side(story, story.trail, len(story.calls))
    then, now = Counter(map(_shown, story.calls)), Counter(map(_shown, made))
    before.only_here, after.only_here = [*(then - now).elements()], [*(now - then).elements()]
    compared = {
        "outcome": before.outcome != after.outcome,
        "trail": _path(before.trail) != _path(after.trail),
        "calls": then != now,
        "results": bool(results),
    }
    differs = [aspect for aspect, is_other in compared.items() if is_other]
    notes = answers.notes + stage.notes
    return Rerun(story.session, story.workflow, before, after, stopped, notes, differs, results)


def _changed_results(story: Story, ended: Session) -> list[str]:
    was = story.variables | {"(reply)": story.reply, "(output)": story.output}
    now = own_variables(ended) | {"(reply)": ended.reply(), "(output)": ended.output()}
    is_worded = bool(story.usage.output_tokens and ended.snapshot.usage.output_tokens)
    if is_worded:
        was["(reply)"], now["(reply)"] = ("(some text)" * bool(e["(reply)"]) for e in (was, now))
    return changed_values(_steady(was, is_worded), _steady(now, is_worded))


def _steady(value: Any, is_worded: bool) -> Any:
    """Less what no two runs share: the time, and a model's sentences."""
    if isinstance(value, dict):
        return {key: _steady(item, is_worded) for key, item in value.items()}
    if isinstance(value, list):
        return [_steady(item, is_worded) for item in value]
    if isinstance(value, str):
        return "(some text)" if is_worded and " " in value else timeless(value)
    return value if (text := timeless(str(value))) == str(value) else text


def _side(ended: Any, trail: Trail, calls: int) -> Side:
    """`ended` is a story or a snapshot."""
    outcome = f"{ended.status} in {ended.state}" + (f" ({ended.error.code})" if ended.error else "")
    usage = ended.usage
    return Side(outcome, trail, calls, usage.input_tokens + usage.output_tokens, usage.cost)


def _path(trail: Trail) -> list[tuple[Any, ...]]:
    """Less the reasons, which a model words anew each time."""
    return [tuple(map(step.get, ("to", "kind", "workflow", "status"))) for step in trail]


def _shown(call: ToolUse | Exchange) -> str:
    arguments = msgspec.json.encode(call.arguments, order="sorted").decode()
    return timeless(f"{call.tool} {arguments}")


def _address(call: ToolUse | Exchange) -> tuple[Any, ...]:
    if call.tool != tool_names.REST:
        return (call.tool,)
    return call.tool, call.arguments.get("method", "GET"), call.arguments.get("url")
