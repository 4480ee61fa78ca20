"""Drives one leased session: a step, a commit, and again, until the session rests."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import structlog
from structlog.contextvars import bind_contextvars

from hookline.core import clock
from hookline.core.deliveries import Firing
from hookline.core.errors import Unavailable
from hookline.core.events import DecisionOpened, Dropped, Event, Failure, Finished, Waiting
from hookline.core.inbox import DROPS, Act, Cancel, Input
from hookline.core.scripts import Host, Limits, Outcome
from hookline.core.sessions import Changes
from hookline.core.snapshots import File, Snapshot, Status
from hookline.services.sandbox.runs import Sandbox
from hookline.store.leases import Claim, Lessee
from hookline.store.store import Store
from hookline.telemetry import metrics, traces
from hookline_deployments.catalog import Catalog
from hookline_deployments.version import Version
from hookline_runtime.effects import ModelAnswer, ModelRequest
from hookline_runtime.machine import program
from hookline_runtime.machine.context import Context
from hookline_runtime.models.client import Models

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Services:
    store: Store
    catalog: Catalog
    sandbox: Sandbox
    models: Models
    stopping: asyncio.Event
    """Once this is set, no further step is begun."""


class Driver:
    def __init__(self, services: Services, lessee: Lessee, claim: Claim) -> None:
        self._services = services
        self._lessee = lessee
        self._claim = claim
        self._session = claim.session
        self._version: Version | None = None

    async def drive(self) -> None:
        """An outage ends this with nothing written, and the session is claimed again later."""
        session, held = self._session, True
        while held and not self._services.stopping.is_set():
            delivery = session.delivery
            for act, _, item in self._claim.inputs:
                if isinstance(item, Firing) and act not in DROPS:
                    delivery, session.snapshot.trace = item.delivery, item.trace
            ids = {"session": session.id, "delivery": delivery, "workflow": session.workflow}
            bind_contextvars(**ids)
            started = time.perf_counter()
            with traces.span("step", "INTERNAL", parent=session.snapshot.trace, **ids):
                held = await self._step_and_commit()
            metrics.STEP_SECONDS.observe(time.perf_counter() - started)

    async def _step_and_commit(self) -> bool:
        session, leases = self._session, self._services.store.leases
        committed = msgspec.json.encode(session.snapshot)
        try:
            await self._step()
            changes, held = session.changes, await leases.commit(self._lessee, self._claim)
        except Unavailable:
            raise
        except Exception as error:
            log.exception("step crashed")
            self._give_up(msgspec.json.decode(committed, type=Snapshot), error)
            changes, held = session.changes, await leases.commit(self._lessee, self._claim)
        if self._claim.is_lost:
            log.warning("step dropped: the session was cancelled or taken over")
        else:
            self._report(changes)
        return held

    def _report(self, changes: Changes) -> None:
        session = self._session
        for event in map(session.log.get, changes.events):
            if isinstance(event, Finished):
                metrics.TURNS.labels(session.environment, session.workflow, event.status).inc()
                log.info(
                    "turn finished", status=event.status, error=event.error and event.error.code
                )
            elif isinstance(event, Waiting | DecisionOpened):
                log.info("session parked", status=session.snapshot.status, state=event.state)

    async def _step(self) -> None:
        session = self._session
        session.now = clock.now()
        for taken in self._claim.inputs:
            await self._take(taken)
        if session.snapshot.status is Status.RUNNING:
            context = await self._context(session.snapshot.version)
            # An input shares its commit with the first step, unless that may take a while.
            if not self._claim.inputs or program.is_quick(context):
                await program.step(context)

    async def _take(self, taken: Input) -> None:
        session, act, item = self._session, taken.act, taken.item
        if isinstance(item, Cancel):
            if session.snapshot.in_turn:
                session.finish(Status.CANCELLED, Failure("cancelled", f"cancelled by {item.by}"))
        elif isinstance(item, Firing) and act is Act.EXPIRE:
            log.warning("firing expired", delivery=item.delivery)
            session.record(Dropped(item.trigger, item.delivery, "expired"))
        elif isinstance(item, Firing) and act is Act.IGNORE:
            session.record(Dropped(item.trigger, item.delivery, "ignored"))
        elif act is not Act.DISCARD:
            # A turn runs on the version that routed the firing which opened it.
            pinned = item if isinstance(item, Firing) and act is Act.OPEN else session.snapshot
            program.take(await self._context(pinned.version), act, item)

    def _give_up(self, committed: Snapshot, error: Exception) -> None:
        """Undoes the step and fails the turn, so that one bad step cannot repeat for ever."""
        session = self._session
        for seq in session.changes.events:
            del session.log[seq]
        session.snapshot, session.changes = committed, Changes()
        acts = {taken.act for taken in self._claim.inputs}
        if committed.park and committed.park.decision and not acts & {Act.DECIDE, Act.CANCEL}:
            # Only a reply went wrong. People still hold links to the decision.
            session.park(committed.park)
            return
        if not committed.in_turn:
            session.open_turn(committed.version, committed.state)
        reason = f"Hookline could not run this step ({type(error).__name__}). See the server's log."
        session.finish(Status.FAILED, Failure("turn-error", reason))

    async def _context(self, id: str) -> Context:
        if self._version is None or self._version.id != id:
            self._version = await self._services.catalog.pinned(id)
        version = self._version
        bundle = version.bundles[self._session.workflow]
        return Context(self._session, bundle, version.config, self)

    async def ask_model(self, request: ModelRequest) -> ModelAnswer:
        assert self._version
        try:
            return await self._services.models.ask(self._version, request)
        finally:
            self._session.now = clock.now()

    async def run_script(
        self, source: str, input: dict[str, Any], limits: Limits, host: Host
    ) -> Outcome:
        outcome = await self._services.sandbox.run(source, input, limits, host)
        self._session.now = clock.now()
        return outcome

    async def read_file(self, file: File) -> bytes:
        with suppress(KeyError):
            return self._session.changes.contents[file.digest]
        return await self._services.store.sessions.content(self._session.id, file.digest)

    async def read_log(self) -> list[Event]:
        session = self._session
        length = session.snapshot.seq
        if len(session.log) < length:
            stored = await self._services.store.sessions.events(session.id, after=0, limit=length)
            session.log = stored | session.log
        return [session.log[seq] for seq in range(1, length + 1)]
