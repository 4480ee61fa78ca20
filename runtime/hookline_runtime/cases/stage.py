"""The world as a played session meets it: mocks first, then a tape, then whatever is in reach."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from hookline.core.actions import (
    Action,
    ActionFailed,
    Asker,
    Download,
    HarnessUse,
    HookUse,
    OutcomeUnknown,
    Prepared,
    Result,
    ToolSpec,
    ToolUse,
)
from hookline.core.events import Heard, Said, Usage
from hookline.core.values import to_json
from hookline.definitions.governance.tool_names import split
from hookline.services.secrets import Secrets
from hookline.store.store import Store
from hookline_deployments.config.connections import McpConnection
from hookline_deployments.config.models import Model
from hookline_deployments.connections.toolbox import Toolbox
from hookline_deployments.versions.version import Version
from hookline_runtime.cases.recordings import AGAIN, Stale, Tape
from hookline_runtime.effects import (
    Mocked,
    ModelAnswer,
    ModelFailed,
    ModelOverflowed,
    ModelRequest,
    ModelTimedOut,
    ModelUnusable,
    RawCall,
    StopReason,
)
from hookline_runtime.models.client import Models
from hookline_runtime.models.spend import Meter
from hookline_runtime.performing.outside import Outside

Answer = TypeVar("Answer")
Reach = Literal["all", "reads", "nothing"]
"""What a call that no mock answers may do outside."""

_ENDED = "the case has ended"


@dataclass
class Stage:
    """The `Staging` of one run."""

    secrets: Secrets
    mock: Callable[[ToolUse], Mocked | None]
    reach: Reach
    date: int | None = None
    tape: Tape | None = None
    calls: list[ToolUse] = field(default_factory=list)
    """All that governance has allowed, controls aside."""
    notes: list[str] = field(default_factory=list)
    _answers: dict[str, Mocked | None] = field(default_factory=dict)

    @cached_property
    def fault(self) -> asyncio.Future[str]:
        """Why the run says nothing about the workflow, and has to end."""
        return asyncio.get_running_loop().create_future()

    @cached_property
    def models(self) -> "StagedModels":
        return StagedModels(self)

    @property
    def is_replay(self) -> bool:
        return self.tape is not None and self.tape.is_playing

    def answer(self, place: str, use: ToolUse) -> Mocked | None:
        if place not in self._answers:
            self.calls.append(use)
            self._answers[place] = self.mock(use)
        return self._answers[place]

    def give_up(self, why: str) -> None:
        if not self.fault.done():
            self.fault.set_result(why)

    def keep(self, to: str, request: list[str], answer: Struct) -> None:
        if self.tape:
            self.tape.keep(to, request, answer)

    def played(self, to: str, request: list[str], kind: type[Answer]) -> Answer | None:
        """None once it has given up."""
        assert self.tape
        try:
            return msgspec.convert(self.tape.play(to, request), kind)
        except Stale as stale:
            self.give_up(str(stale))
        except msgspec.ValidationError as fault:
            self.give_up(f"an answer in the recording cannot be read: {fault}. {AGAIN}")
        return None


class _Call(Struct):
    id: str
    name: str
    arguments: str


class _Reply(Struct, omit_defaults=True):
    """A model's answer as a recording holds it."""

    text: str = ""
    calls: list[_Call] = []
    ending: StopReason | Literal["overflowed", "timed-out"] = "finished"
    usage: Usage | None = None


class StagedModels(Models):
    def __init__(self, stage: Stage) -> None:
        super().__init__(stage.secrets)
        self._stage = stage
        self.asked: dict[str, None] = {}
        """The providers' names of those that it has been asked for."""

    def key_of(self, model: Model, environment: str) -> str | None:
        try:
            return None if self._stage.is_replay else super().key_of(model, environment)
        except ModelUnusable as missing:
            self._stage.give_up(f"the model cannot be asked: {missing}")
            raise

    async def ask(self, version: Version, request: ModelRequest, meter: Meter) -> ModelAnswer:
        stage, to = self._stage, f"the model {request.model}"
        if not (model := version.config.models.get(request.model)):
            stage.give_up(f"hookline.yaml has no model {request.model!r}")
            raise ModelUnusable(_ENDED)
        self.asked[name := f"{model.provider}/{model.name}"] = None
        parts = [f"Model: {name}", *_parts(request)] if stage.tape else []
        if stage.is_replay:
            return await _replayed(stage.played(to, parts, _Reply), model, request, meter)
        try:
            answer = await super().ask(version, request, meter)
        except (ModelOverflowed, ModelTimedOut) as failure:
            # A workflow may provide for these. Any other failure says nothing about it.
            is_late = isinstance(failure, ModelTimedOut)
            stage.keep(
                to, parts, _Reply(str(failure), [], "timed-out" if is_late else "overflowed")
            )
            raise
        except ModelFailed as failure:
            stage.give_up(f"{to} failed: {failure}")
            raise
        calls = [_Call(*call) for call in answer.calls]
        stage.keep(to, parts, _Reply(answer.text, calls, answer.ending, answer.usage))
        return answer


async def _replayed(
    reply: _Reply | None, model: Model, request: ModelRequest, meter: Meter
) -> ModelAnswer:
    if reply is None:
        raise ModelUnusable(_ENDED)
    if reply.ending == "timed-out" or reply.ending == "overflowed":
        raise (ModelTimedOut if reply.ending == "timed-out" else ModelOverflowed)(reply.text)
    usage = reply.usage or Usage()
    # So that a spend cap is reached where it was.
    await meter.reserve(model, request)
    await meter.settle(usage.cost if usage.input_tokens else None)
    calls = [RawCall(call.id, call.name, call.arguments) for call in reply.calls]
    return ModelAnswer(reply.text, calls, reply.ending, usage, request.timeout)


def _parts(request: ModelRequest) -> Iterator[str]:
    yield request.standing_prompt
    yield request.current_prompt
    for name, description, parameters in request.tools:
        yield f"Tool {name}: {description}\nIts parameters: {to_json(parameters)}"
    for message in request.messages:
        if isinstance(message, Heard):
            yield f"User: {message.text}"
        elif isinstance(message, Said):
            calls = (f"Calls {call.name}: {to_json(call.args)}" for call in message.calls)
            yield "\n".join([f"Assistant: {message.text}".rstrip(), *calls])
        else:
            yield f"Result of {message.name}: {message.text}"


class _Outcome(Struct, omit_defaults=True):
    shown: str = ""
    writes: bool = False
    result: Result | None = None
    failure: str = ""
    is_unknown: bool = False


class StagedOutside(Outside):
    def __init__(self, stage: Stage, store: Store, toolbox: Toolbox) -> None:
        # A link to a file of scratch storage leads nowhere, but a workflow may want one.
        super().__init__(store, toolbox, stage.secrets, "https://hookline.invalid")
        self._stage = stage

    async def describe(self, version: Version, granted: Mapping[str, str | None]) -> list[ToolSpec]:
        tape, specs = self._stage.tape, list[ToolSpec | None]()
        for name, connection in granted.items():
            server = version.config.connections.get(split(name, connection)[0])
            is_taped = tape is not None and isinstance(server, McpConnection)
            if tape and is_taped and (tape.is_playing or name in tape.recording.tools):
                unknown = ToolSpec(name, "The recording has no such tool.", {})
                specs.append(tape.recording.tools.get(name, unknown))
                continue
            specs.append(next(iter(await super().describe(version, {name: connection})), None))
            if tape and is_taped:
                tape.recording.tools[name] = specs[-1]
        return [spec for spec in specs if spec]

    async def prepare(self, version: Version, action: Action, asker: Asker) -> Prepared:
        stage = self._stage
        if not isinstance(action, ToolUse | HookUse | Download | HarnessUse):
            return self._within_reach(await super().prepare(version, action, asker))
        to, request = _request_for(action)
        if stage.is_replay:
            return _from_tape(stage.played(to, request, _Outcome))
        is_out_of_reach = stage.reach == "nothing" and not isinstance(action, HookUse)
        if is_out_of_reach or (stage.reach == "reads" and isinstance(action, HarnessUse)):
            raise self._refusal(request[0])

        keep = partial(stage.keep, to, request)
        try:
            prepared = await super().prepare(version, action, asker)
        except ActionFailed as failure:
            keep(_Outcome(failure=str(failure)))
            raise

        async def send(key: str) -> Result:
            outcome = _Outcome(prepared.shown, prepared.writes)
            try:
                outcome.result = await prepared.send(key)
            except (ActionFailed, OutcomeUnknown) as failure:
                outcome.failure = str(failure)
                outcome.is_unknown = isinstance(failure, OutcomeUnknown)
                keep(outcome)
                raise
            keep(outcome)
            return outcome.result

        # With no repeats, so that one call is one take.
        return self._within_reach(prepared._replace(send=send, repeatable_for=0))

    def _within_reach(self, prepared: Prepared) -> Prepared:
        if prepared.writes and self._stage.reach != "all":
            raise self._refusal(prepared.shown)
        return prepared

    def _refusal(self, shown: str) -> ActionFailed:
        first = shown.partition("\n")[0]
        if self._stage.reach == "reads":
            self._stage.give_up(f"no mock answers a write, and `writes` is not allowed: {first}")
        self._stage.notes.append(f"not made, since this run does not act outside: {first}")
        return ActionFailed("this run does not act outside, and has no answer for this call")


def _request_for(action: ToolUse | HookUse | Download | HarnessUse) -> tuple[str, list[str]]:
    if isinstance(action, HarnessUse):
        return f"the harness {action.harness}", [f"Run {action.harness}", action.prompt]
    name = action.tool if isinstance(action, ToolUse) else str(action.__struct_config__.tag)
    written: Any = msgspec.json.format(msgspec.json.encode(action, order="sorted"), indent=1)
    return f"the tool {name}", [f"Call {name}", written.decode()]


def _from_tape(outcome: _Outcome | None) -> Prepared:
    if outcome is None:
        raise ActionFailed(_ENDED)

    async def send(_: str) -> Result:
        if outcome.result is None:
            raise (OutcomeUnknown if outcome.is_unknown else ActionFailed)(outcome.failure)
        return outcome.result

    return Prepared(send, outcome.shown, outcome.writes)
