"""Drains the outbox: at least once, with backoff, and with what fails for good on record."""

import asyncio
from contextlib import suppress

import structlog

from hookline.core import clock
from hookline.core.errors import Invalid, Unavailable
from hookline.core.values import clean_text, excerpt
from hookline.store.outbox import Letter, OutboxStatus
from hookline.telemetry import metrics
from hookline_gateway.gateway import Gateway
from hookline_gateway.mail import send_mail
from hookline_gateway.rendering import one_line

AT_ONCE = 16
POLL_SECONDS = 1
SEND_SECONDS = 60
LONGEST_PAUSE = 5 * clock.MINUTE
GIVE_UP_AFTER = 3 * clock.DAY

log = structlog.get_logger()


class Courier:
    def __init__(self, gateway: Gateway, *, terminal_only: bool = False) -> None:
        self._gateway = gateway
        self._store = gateway.store
        self._terminal_only = terminal_only
        self._sending: list[Letter] = []

    async def serve(self) -> None:
        """Runs until it is cancelled."""
        store = self._store
        async with asyncio.TaskGroup() as tasks:
            while True:
                with suppress(Unavailable):
                    room = AT_ONCE - len(self._sending)
                    for letter in await store.outbox.take(room, store.lease, keep=[*self._sending]):
                        self._sending.append(letter)
                        tasks.create_task(self._carry(letter))
                await store.signals.outbox_due.wait(min(POLL_SECONDS, store.lease / 3000))

    async def _carry(self, letter: Letter) -> None:
        # A letter that cannot be settled falls due again when its lease ends.
        with suppress(Unavailable):
            await self._store.outbox.settle(letter, *await self._attempt(letter))
        self._sending.remove(letter)
        self._store.signals.outbox_due.ring()

    async def _attempt(self, letter: Letter) -> tuple[OutboxStatus, str | None, int | None]:
        try:
            async with asyncio.timeout(SEND_SECONDS):
                return await self._send(letter), None, None
        except Exception as error:
            cause = excerpt(clean_text(str(error)), 500) or f"no answer in {SEND_SECONDS} s"
            expected = isinstance(error, Invalid | Unavailable | TimeoutError)
            details: dict[str, object] = {
                "session": letter.session,
                "decision": letter.notice.decision,
            }
            details |= {"cause": cause, "exc_info": not expected}
            if isinstance(error, Invalid) or clock.now() - letter.created_at > GIVE_UP_AFTER:
                metrics.OUTBOX_FAILURES.labels("notice", "abandoned").inc()
                log.error("notice failed for good", **details)
                return "failed", cause, None
            metrics.OUTBOX_FAILURES.labels("notice", "retried").inc()
            log.warning("notice will be retried", **details)
            pause = clock.backoff(letter.attempts + 1, first=clock.SECOND, longest=LONGEST_PAUSE)
            return "pending", cause, clock.now() + pause

    async def _send(self, letter: Letter) -> OutboxStatus:
        notice, catalog = letter.notice, self._gateway.catalog
        decision = await self._store.decisions.get(notice.decision)
        question = decision.question
        if decision.status != "open":
            return "skipped"

        async def make_link() -> str:
            token = await self._store.decisions.new_link(decision.id, notice.approver)
            return f"{self._gateway.public_url}/decide/{token}"

        if self._terminal_only or notice.channel is None or notice.approver is None:
            about = one_line(" · ".join(filter(None, [question.title, question.subject])))
            print(
                f"\n{about}\nLink for {notice.approver or 'anyone'}: {await make_link()}",
                flush=True,
            )
            return "sent"
        # The current version comes first, so that publishing can mend a wrong channel.
        current = catalog.current(decision.environment).config.channels
        channels = (await catalog.pinned(question.version)).config.channels | current
        channel = channels[notice.channel]
        address = channel.address(catalog.secrets, decision.environment)
        await send_mail(address, channel.sender, notice.approver, question, make_link)
        return "sent"
