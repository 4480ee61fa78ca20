"""Drains the outbox: at least once, with backoff, and with what fails for good on record."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

import structlog

from hookline.core import clock
from hookline.core.errors import Invalid, Unavailable
from hookline.core.letters import Memo, Notice, Reply, TurnEnded
from hookline.core.texts import clean_text, excerpt
from hookline.store.outbox.letters import Letter, Settlement
from hookline.telemetry import metrics
from hookline_deployments.sources.chat.base import Throttled
from hookline_gateway.gateway import Gateway
from hookline_gateway.outbox.notices import send_memo, send_notice
from hookline_gateway.outbox.replies import send_reply
from hookline_gateway.sources.completions import send_completion

AT_ONCE = {"notice": 32, "memo": 16, "completion": 64, "reply": 32}
SLOW_SECONDS = 1
MOST_SLOW = 500
"""So many slow letters stop counting, so that a server which hangs holds up no other."""
RENEW_SECONDS = 1
SEND_SECONDS = 60
LONGEST_PAUSE = 5 * clock.MINUTE
GIVE_UP_AFTER = 3 * clock.DAY

log = structlog.get_logger()


class Courier:
    def __init__(self, gateway: Gateway, *, terminal_only: bool = False) -> None:
        self._gateway = gateway
        self._store = gateway.store
        self._terminal_only = terminal_only
        self._sending: dict[str, tuple[Letter, float]] = {}

    async def serve(self) -> None:
        """Runs until it is cancelled."""
        store = self._store
        async with asyncio.TaskGroup() as tasks:
            while True:
                with suppress(Unavailable):
                    held = [letter for letter, _ in self._sending.values()]
                    for letter in await store.outbox.take(self._rooms(), store.lease, keep=held):
                        self._sending[letter.id] = letter, time.monotonic()
                        tasks.create_task(self._carry(letter))
                renewal = min(RENEW_SECONDS, store.lease / 3000)
                await store.signals.outbox_due.wait(renewal if self._sending else None)

    def _rooms(self) -> dict[str, int]:
        sending, slow_since = [*self._sending.values()], time.monotonic() - SLOW_SECONDS
        slow = sum(began < slow_since for _, began in sending[:MOST_SLOW])
        busy = Counter(letter.kind for letter, _ in sending[slow:])
        return {kind: max(room - busy[kind], 0) for kind, room in AT_ONCE.items()}

    async def _carry(self, letter: Letter) -> None:
        # A letter that cannot be settled falls due again when its lease ends.
        with suppress(Unavailable):
            await self._store.outbox.settle(letter, await self._attempt(letter))
        self._sending.pop(letter.id, None)
        self._store.signals.outbox_due.ring()

    async def _attempt(self, letter: Letter) -> Settlement:
        try:
            async with asyncio.timeout(SEND_SECONDS):
                return await self._send(letter)
        except Exception as error:
            cause = excerpt(clean_text(str(error)), 500) or f"no answer in {SEND_SECONDS} s"
            expected = isinstance(error, Invalid | Unavailable | TimeoutError)
            details = {"session": letter.session, "cause": cause, "exc_info": not expected}
            if isinstance(letter.message, Notice):
                details["decision"] = letter.message.decision
            # A completion is an event that is owed to a workflow, however late.
            is_stale = (
                letter.kind != "completion" and clock.now() - letter.created_at > GIVE_UP_AFTER
            )
            if isinstance(error, Invalid) or is_stale:
                metrics.OUTBOX_FAILURES.labels(letter.kind, "abandoned").inc()
                log.error(f"{letter.kind} failed for good", **details)
                return Settlement("failed", error=cause)
            metrics.OUTBOX_FAILURES.labels(letter.kind, "retried").inc()
            log.warning(f"{letter.kind} will be retried", **details)
            pause = clock.backoff(letter.attempts + 1, first=clock.SECOND, longest=LONGEST_PAUSE)
            if isinstance(error, Throttled):
                pause = error.pause or pause
            return Settlement("pending", error=cause, due_at=clock.now() + pause)

    async def _send(self, letter: Letter) -> Settlement:
        match letter.message:
            case Notice() as notice:
                return await send_notice(
                    self._gateway, letter, notice, terminal_only=self._terminal_only
                )
            case Memo() as memo:
                return await send_memo(self._gateway, letter, memo)
            case TurnEnded() as ending:
                return await send_completion(self._gateway, ending)
            case Reply() as reply:
                return await send_reply(self._gateway, reply)
