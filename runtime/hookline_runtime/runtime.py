"""Claims sessions that are due, keeps their leases alive, and hands them back when it stops."""

import asyncio
from contextlib import suppress
from contextvars import Context
from pathlib import Path

import structlog

from hookline.core import clock
from hookline.core.errors import Unavailable
from hookline.core.ids import random_id
from hookline.services.sandbox.runs import Sandbox
from hookline.store.sessions.leases import Claim
from hookline.store.store import Store
from hookline.telemetry import metrics
from hookline_deployments.versions.environments import Environments
from hookline_runtime.driver import Driver
from hookline_runtime.models.client import Models
from hookline_runtime.performing.outside import Outside
from hookline_runtime.privacy.shield import Privacy
from hookline_runtime.resources import Resources
from hookline_runtime.staging import Staging

CAPACITY = 2500
CLAIM_AT_ONCE = 100
CLAIM_BESIDE_HOOKS = 20
"""Few, since a hook's answer waits for all the steps that are ready in the same process."""
RETRY_SECONDS = 0.05
FINISH_SECONDS = 5
FINISH_WRITES_SECONDS = 15

log = structlog.get_logger()


class Runtime:
    def __init__(
        self,
        store: Store,
        environments: Environments,
        outside: Outside,
        privacy: Privacy | None,
        script_root: Path | None = None,
        staging: Staging | None = None,
    ) -> None:
        self.name = random_id("run")
        self.lease = store.lease
        self.claims_at_once = CLAIM_AT_ONCE
        self._store = store
        models = staging.models if staging else Models(environments.secrets)
        self._resources = Resources(
            store, environments, Sandbox(), models, outside, privacy, script_root, staging
        )
        self._running: dict[str, tuple[Claim, asyncio.Task[None]]] = {}
        self._backlog = False
        self._take_over_from = 0

    async def serve(self) -> None:
        """Runs until it is cancelled."""
        self._store.admission.lessee = self
        metrics.SESSIONS_RUNNING.set_function(self._running.__len__)
        renewing = asyncio.create_task(self._keep_leases())
        try:
            await asyncio.gather(self._keep_claiming(), asyncio.shield(renewing))
        finally:
            await self._finish_steps()
            renewing.cancel()
            await self._stop()

    @property
    def _stopped(self) -> bool:
        return self._resources.stopping.is_set()

    def room(self) -> int:
        """How many new sessions may skip the queue: none while older ones are in it."""
        return 0 if self._backlog or self._stopped else max(CAPACITY - len(self._running), 0)

    def run(self, claims: list[Claim]) -> None:
        for claim in claims if not self._stopped else ():
            id = claim.session.id
            if id in self._running:
                # Its lease was revoked by a cancel, or ran out while this process stalled.
                self._running[id][1].cancel()
            self._running[id] = claim, asyncio.create_task(self._drive(claim), context=Context())

    async def _drive(self, claim: Claim) -> None:
        id = claim.session.id
        try:
            await Driver(self._resources, self, claim).drive()
        except Unavailable as outage:
            log.warning("session waits for its lease to end", cause=str(outage))
        except Exception:
            log.exception("session waits for its lease to end")
        finally:
            if id in self._running and self._running[id][0] is claim:
                del self._running[id]
            if self._backlog and len(self._running) == CAPACITY - self.claims_at_once:
                self._store.signals.sessions_due.ring()

    async def _keep_claiming(self) -> None:
        while True:
            pause = None
            try:
                pause = await self._claim()
            except Unavailable as outage:
                log.warning("cannot claim sessions", cause=str(outage))
                # No runtime could renew its leases either, so each gets one lease to catch up.
                self._take_over_from = clock.now() + self.lease
            await self._store.signals.sessions_due.wait(pause)

    async def _claim(self) -> float | None:
        """Returns how long there is nothing more to claim, as far as is known."""
        due, now = await self._store.leases.next_due(), clock.now()
        if due is None or due > now:
            self._backlog = False
            return (due - now) / 1000 if due else None
        room = min(CAPACITY - len(self._running), self.claims_at_once)
        if room <= 0:
            self._backlog = True
            return None
        claims = await self._store.leases.claim(self, room, take_over=now >= self._take_over_from)
        self._backlog = len(claims) == room
        self.run(claims)
        # What is due but cannot be had is locked by another transaction, or in its grace.
        return 0 if claims else RETRY_SECONDS

    async def _keep_leases(self) -> None:
        while True:
            await asyncio.sleep(self.lease / 3000)
            if not (running := dict(self._running)):
                continue
            with suppress(Unavailable):
                claims = [claim for claim, _ in running.values()]
                for lost in await self._store.leases.renew(self, claims):
                    running[lost.session.id][1].cancel()

    async def _finish_steps(self) -> None:
        """A step that ends in time need not be made again by another runtime."""
        self._resources.stopping.set()
        if self._running:
            await asyncio.wait([task for _, task in self._running.values()], timeout=FINISH_SECONDS)
        # A write that is cut off has to be settled by a person.
        await self._await_writes(FINISH_WRITES_SECONDS)

    async def _await_writes(self, seconds: float) -> None:
        if self._resources.writes:
            log.warning("waiting for writes that are under way", seconds=seconds)
            await asyncio.wait(self._resources.writes, timeout=seconds)

    async def _stop(self) -> None:
        running = list(self._running.values())
        for _, task in running:
            task.cancel()
        await asyncio.gather(*(task for _, task in running), return_exceptions=True)
        await self._await_writes(1)
        for write in self._resources.writes:
            write.cancel()
        self._resources.replays.close()
        await self._resources.outside.close()
        await self._resources.sandbox.close()
        await self._resources.models.close()
        try:
            async with asyncio.timeout(FINISH_SECONDS):
                await self._store.admission.close()
                await self._store.leases.hand_back(self)
        except (Unavailable, TimeoutError):
            log.warning("leases could not be handed back, and are left to run out")
