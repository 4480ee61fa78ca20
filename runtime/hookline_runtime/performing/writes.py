"""No blind repeat: a write's intent is committed before it is sent, and its result after."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import structlog

from hookline.core import clock
from hookline.core.actions import ActionFailed, LateResult, OutcomeUnknown, Prepared, Result
from hookline.core.errors import Unavailable
from hookline.core.texts import excerpt
from hookline_runtime.performing.journal import Acted, Interrupted
from hookline_runtime.resources import Resources

REPEATS = 3
"""Of a write that is safe to repeat."""
TELLING_ATTEMPTS = 60

Value = TypeVar("Value")
log = structlog.get_logger()


class Write:
    def __init__(
        self, resources: Resources, session: str, entry: Acted, save: Callable[[], Awaitable[None]]
    ) -> None:
        """`save` commits the entry, and raises `Interrupted` when the lease is gone."""
        self._resources = resources
        self._session = session
        self._entry = entry
        self._save = save

    async def make(self, prepared: Prepared, seconds: float | None) -> None:
        """Leaves the entry `completed` or `failed`, or else `unknown` for a person to settle.

        One that is not safe to repeat is waited for `seconds` at most.
        """
        entry = self._entry
        if entry.status == "unsent":
            entry.first_sent = clock.now()
            await self._attempt(prepared, None if prepared.repeatable_for else seconds)
        for repeat in range(1, REPEATS + 1) if prepared.repeatable_for else ():
            if entry.status != "unknown":
                return
            await asyncio.sleep(clock.backoff(repeat, first=500, longest=4000) / 1000)
            if clock.now() >= entry.first_sent + prepared.repeatable_for:
                return
            await self._attempt(prepared)

    async def _attempt(self, prepared: Prepared, seconds: float | None = None) -> None:
        entry, is_first = self._entry, self._entry.status == "unsent"
        await self._declare()
        sending = self._keep(_answer(prepared, entry.key or ""))
        try:
            answer = await asyncio.wait_for(asyncio.shield(sending), seconds)
            entry.at = clock.now()
            if isinstance(answer, Result) and answer.is_turned_away and not is_first:
                answer = OutcomeUnknown(
                    f"a repeat was turned away with {excerpt(answer.text, 300)}"
                )
            if isinstance(answer, Result):
                entry.status, entry.result = "completed", answer
            elif is_first and isinstance(answer, ActionFailed):
                entry.status, entry.result = "failed", Result(str(answer))
            else:
                # That a repeat failed says nothing of the attempt before it.
                entry.result = Result(str(answer))
                return
            await self._save()
        except TimeoutError:
            entry.result = Result("the step's time ran out while it was under way")
            self._keep(self._tell_late(sending))
        except (asyncio.CancelledError, Interrupted):
            self._keep(self._tell_late(sending))
            raise

    async def _declare(self) -> None:
        if self._resources.stopping.is_set():
            raise Interrupted
        self._entry.status, self._entry.result = "unknown", Result()
        while True:
            asked = time.monotonic()
            await self._save()
            # A process that was frozen just now may have lost the lease since.
            if time.monotonic() - asked < self._resources.store.lease / 3000:
                return

    async def _tell_late(self, sending: Awaitable[Result | Exception]) -> None:
        if not isinstance(result := await sending, Result) or result.is_turned_away:
            return
        late = LateResult(self._entry.key or "", self._entry.tool, self._entry.shown, result)
        for attempt in range(1, TELLING_ATTEMPTS):
            with suppress(Unavailable):
                await self._resources.store.sessions.tell(self._session, late)
                return
            await asyncio.sleep(clock.backoff(attempt, first=100, longest=10_000) / 1000)
        log.error("a write's late result could not be stored", key=late.key)

    def _keep(self, work: Coroutine[Any, Any, Value]) -> asyncio.Task[Value]:
        task = asyncio.create_task(work)
        self._resources.writes.add(task)
        task.add_done_callback(self._resources.writes.discard)
        return task


async def _answer(prepared: Prepared, key: str) -> Result | Exception:
    try:
        return await prepared.send(key)
    except (ActionFailed, OutcomeUnknown) as failure:
        return failure
    except Exception as error:
        log.exception("write crashed")
        return OutcomeUnknown(f"Hookline failed while it was sending ({type(error).__name__})")
