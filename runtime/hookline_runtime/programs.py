"""What the driver asks of each kind of workflow."""

from collections.abc import Callable
from typing import Protocol

from hookline.core.inbox import Act, Item
from hookline.core.launches import HARNESS_PREFIX
from hookline.core.sessions import Session
from hookline_deployments.versions.version import Version
from hookline_runtime.effects import Effects
from hookline_runtime.harness import program as harness
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.program import MachineProgram
from hookline_runtime.pipeline import PipelineProgram
from hookline_runtime.script.effects import ScriptEffects
from hookline_runtime.script.program import ScriptProgram
from hookline_runtime.script.setting import Setting


class Program(Protocol):
    def take(self, act: Act, item: Item | None) -> None:
        """An input that no open step is waiting for."""

    def is_quick(self) -> bool:
        """Whether the next step asks no model."""

    async def hand_off(self) -> None:
        """A child has just parked the session, in the middle of a step."""

    async def step(self) -> None: ...


def program_for(
    session: Session, version: Version, effects: Effects, for_script: Callable[[], ScriptEffects]
) -> Program:
    if session.workflow.startswith(HARNESS_PREFIX):
        return harness.HarnessProgram(session, effects)
    if (bundle := version.runnables[session.workflow]).kind == "pipeline":
        return PipelineProgram(session, bundle, effects)
    if bundle.kind == "script":
        configured = dict(version.config.script(bundle.slug))
        setting = Setting(bundle, version.runnables, version.guarded_variables, **configured)
        return ScriptProgram(session, setting, for_script())
    return MachineProgram(Context(session, version.runnables, version.config, effects))
