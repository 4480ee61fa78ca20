"""What the driver asks of each kind of workflow."""

from typing import Protocol

from hookline.core.inbox import Act, Item
from hookline.core.sessions import Session
from hookline_deployments.version import Version
from hookline_runtime.effects import Effects
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.program import MachineProgram
from hookline_runtime.pipeline import PipelineProgram


class Program(Protocol):
    def take(self, act: Act, item: Item | None) -> None:
        """An input that no open step is waiting for."""

    def is_quick(self) -> bool:
        """Whether the next step asks no model."""

    async def hand_off(self) -> None:
        """A child has just parked the session, in the middle of a step."""

    async def step(self) -> None: ...


def program_for(session: Session, version: Version, effects: Effects) -> Program:
    if (bundle := version.runnables[session.workflow]).pipeline:
        return PipelineProgram(session, bundle, effects)
    return MachineProgram(Context(session, version.runnables, version.config, effects))
