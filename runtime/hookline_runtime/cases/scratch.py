"""One session on a runtime and a store of its own. With no courier, no notice is sent."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from hookline.core import clock
from hookline.core.access import SERVER_OWNER, Actor
from hookline.core.decisions import Decision, Vote
from hookline.core.errors import Conflict, Invalid
from hookline.core.launches import Launch
from hookline.core.sessions import Session
from hookline.core.snapshots import AT_REST, FINISHED
from hookline.core.stories import Answered, Arrived, Input, Logs
from hookline.definitions.reading.problems import suggest
from hookline.process.tasks import in_background
from hookline.store.scratch import ScratchStore
from hookline_deployments.checks.environment import models_within
from hookline_deployments.connections.toolbox import Toolbox
from hookline_deployments.routing.calls import DirectFiring
from hookline_deployments.versions.environments import Environments
from hookline_deployments.versions.version import Version
from hookline_runtime.cases.stage import Stage, StagedOutside
from hookline_runtime.effects import ModelAnswer, ModelFailed, ModelRequest
from hookline_runtime.models.client import load_libraries
from hookline_runtime.models.spend import Meter
from hookline_runtime.privacy.shield import PolicyShield, Shield, scratch_privacy
from hookline_runtime.runtime import Runtime

_PLAYER = Actor("case", "command_line")


class Unplayable(Exception):
    """The session cannot take its next input, or what it met makes the run worthless."""


class Trial:
    def __init__(
        self,
        store: ScratchStore,
        version: Version,
        slug: str,
        id: str,
        stage: Stage,
        shield: Shield,
    ) -> None:
        self._store = store
        self._version = version
        self._slug = slug
        self._id = id
        self._stage = stage
        self._shield = shield
        self.session: Session | None = None
        """As the last input left it."""

    async def play(self, input: Input) -> Session:
        """Returns once the session rests again."""
        try:
            if isinstance(input, Arrived):
                await self._arrive(input)
            else:
                await (self._decide(input) if isinstance(input, Answered) else self._time_out())
        except (Invalid, Conflict) as refusal:
            raise Unplayable(str(refusal)) from None
        resting = asyncio.create_task(self._rest(float("inf")))
        endings: list[asyncio.Future[Any]] = [resting, self._stage.fault]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            resting.cancel()
        self._check_stage()
        return await self.look()

    async def look(self) -> Session:
        record = await self._store.sessions.get(self._version.environment, self._id)
        self.session = record.session
        return record.session

    async def logs(self) -> Logs:
        return await self._store.stories.logs(self._id)

    async def open_decision(self) -> Decision:
        park = self.session and self.session.snapshot.park
        if not (park and park.decision):
            raise Unplayable(f"no decision is open: {self.standing}")
        return await self._store.decisions.get(park.decision)

    async def ask(self, request: ModelRequest) -> ModelAnswer:
        """For the judge, which the PII policy binds like any model."""
        config = self._version.config
        request = await self._shield.for_model(request, config.models.get(request.model))
        try:
            meter = Meter(self._store.budgets, None, config)
            return await self._stage.models.ask(self._version, request, meter)
        except ModelFailed as failure:
            self._check_stage()
            raise Unplayable(f"the judge failed: {failure}") from None

    async def stop(self) -> None:
        """Or the runtime would wait for a step that is under way."""
        environment = self._version.environment
        if await self._store.sessions.status(environment, self._id) not in (None, *AT_REST):
            with suppress(Conflict):
                await self._store.sessions.cancel(environment, self._id, _PLAYER)
                await self._rest(1)

    @property
    def standing(self) -> str:
        if self.session is None:
            return "there is no session yet"
        snapshot = self.session.snapshot
        words = f"the session is {snapshot.status} in {snapshot.state}"
        if snapshot.error:
            return f"{words}, with {snapshot.error.code}: {snapshot.error.reason}"
        wanted = snapshot.park and snapshot.park.triggers
        return f"{words}, and waits for {' or '.join(wanted)}" if wanted else words

    def _check_stage(self) -> None:
        if self._stage.fault.done():
            raise Unplayable(self._stage.fault.result())

    async def _rest(self, seconds: float) -> None:
        await self._store.sessions.wait(self._version.environment, self._id, AT_REST, seconds)

    async def _arrive(self, arrived: Arrived) -> None:
        snapshot = self.session.snapshot if self.session else None
        park, starts = snapshot and snapshot.park, self._version.bundles[self._slug].workflow.starts
        is_awaited = park and park.wants(arrived.trigger)
        is_reply = park and park.decision and arrived.text and arrived.way == "message"
        if (arrived.way == "delivery" or park) and not (is_awaited or is_reply):
            raise Unplayable(f"nothing waits for the trigger {arrived.trigger}: {self.standing}")
        begins = snapshot is None or (snapshot.status in FINISHED and arrived.way == "restart")
        if begins and arrived.trigger not in starts:
            advice = suggest(arrived.trigger, starts)
            raise Unplayable(f"{self._slug} has no trigger {arrived.trigger!r}. {advice}")
        # Past the door, so that a case can show how a bad input is rejected.
        call = DirectFiring(SERVER_OWNER, arrived.trigger, arrived.variables, arrived.text)
        delivery = call.to_session(self._version, self._slug, self._id, opens_turn=False)
        [firing] = delivery.firings
        firing.workspace = arrived.files
        firing.payload = firing.payload if arrived.payload is None else arrived.payload
        firing.launch = None if arrived.args is None else Launch(args=arrived.args)
        firing.on_finished = "restart" if arrived.way == "restart" else "continue"
        await self._store.admission.admit(delivery)

    async def _decide(self, answered: Answered) -> None:
        decision = await self.open_decision()
        if not decision.choice(answered.choice):
            advice = suggest(answered.choice, [each.id for each in decision.question.choices])
            raise Unplayable(f"the decision has no choice {answered.choice!r}. {advice}")
        votes = [
            Vote(vote["by"], vote["choice"], vote["comment"], clock.now(), vote.get("via", "api"))
            for vote in answered.votes
        ]
        await self._store.settle(decision, votes)

    async def _time_out(self) -> None:
        if self.session and (park := self.session.snapshot.park) and park.decision:
            if not (decision := await self.open_decision()).expires_at:
                raise Unplayable(f"the open decision never expires: {self.standing}")
            await self._store.settle(decision, [])
        elif not await self._store.hasten(self._id):
            raise Unplayable(f"no timer is set: {self.standing}")


@asynccontextmanager
async def open_trial(version: Version, slug: str, id: str, stage: Stage) -> AsyncIterator[Trial]:
    workflows = {name: bundle.workflow for name, bundle in version.runnables.items()}
    may_ask = models_within(slug, workflows) or version.bundles[slug].script
    if may_ask and version.config.models and not stage.is_replay:
        # Here it does not count against the case's time.
        await load_libraries()
    toolbox, privacy = Toolbox(stage.secrets), scratch_privacy(stage.secrets.variables)
    with tempfile.TemporaryDirectory(prefix="hookline-case-") as scratch:
        store = ScratchStore(Path(scratch))
        try:
            await store.create()
            environments = Environments(store.versions, stage.secrets)
            environments.adopt(version)
            outside = StagedOutside(stage, store, toolbox)
            runtime = Runtime(store, environments, outside, privacy, staging=stage)
            environment = version.environment
            shield = PolicyShield(privacy, store.tokens, environment, id) if privacy else Shield()
            trial = Trial(store, version, slug, id, stage, shield)
            async with in_background(runtime.serve(), store.keep_lookout()):
                try:
                    yield trial
                finally:
                    await trial.stop()
        finally:
            await toolbox.close()
            await store.close()
