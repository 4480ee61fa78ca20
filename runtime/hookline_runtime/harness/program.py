"""The child session of one attempt by a coding agent. Its one step is to run it."""

import msgspec

from hookline.core.actions import HarnessEnd, HarnessUse
from hookline.core.deliveries import Firing
from hookline.core.events import Failure, Heard, Said, Triggered
from hookline.core.inbox import Act, Item
from hookline.core.launches import HARNESS_PREFIX
from hookline.core.sessions import Session
from hookline.core.snapshots import Status
from hookline_runtime.effects import Effects

WORKTREE = "worktree"
"""As an input, a name. As a return, the path of one that is kept."""


class HarnessProgram:
    def __init__(self, session: Session, effects: Effects) -> None:
        self._session = session
        self._effects = effects

    def take(self, act: Act, item: Item | None) -> None:
        # It has one turn, and never parks.
        assert isinstance(item, Firing)
        session = self._session
        session.open_turn(item.version, "agent")
        arrival = Triggered(item.trigger, "agent", 1, False, item.delivery, None, item.variables)
        session.arrive(arrival, dict.fromkeys(item.variables, "host"))
        session.record(Heard(item.message or ""))

    def is_quick(self) -> bool:
        return False

    async def hand_off(self) -> None:
        """It has no children."""

    async def step(self) -> None:
        session = self._session
        prompt = next(each for each in await self._effects.read_log() if isinstance(each, Heard))
        name, worktree = (
            session.workflow.removeprefix(HARNESS_PREFIX),
            session.variables().get(WORKTREE),
        )
        result = await self._effects.perform(HarnessUse(name, prompt.text, worktree))
        end = msgspec.json.decode(result.text, type=HarnessEnd)
        if end.kept:
            session.set_variables({WORKTREE: end.kept}, {})
            session.snapshot.returns = [WORKTREE]
        if end.fault:
            session.finish(Status.FAILED, Failure(end.fault, end.text))
        else:
            session.record(Said(end.text))
            session.finish(Status.COMPLETED)
