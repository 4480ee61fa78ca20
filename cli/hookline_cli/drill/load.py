"""Senders that behave as real ones do: they retry until they hear success, and sometimes after."""

import asyncio
import random
from contextlib import suppress

import httpx2

from hookline.core.errors import Conflict
from hookline_cli.drill.members import Member, loopback_client

SENDERS = 32
LEDGER_LENGTH = 25
REDELIVERED = 0.1
LARGE_EVERY = 1000
LARGE = "x" * 1_200_000
"""More than a Kafka record holds."""


def ledger_of(number: int) -> str:
    """One sender fills a ledger, and waits for each answer. So its entries have one right order."""
    turn, sender = divmod(number, SENDERS)
    return f"{sender}-{turn // LEDGER_LENGTH}"


class Load:
    def __init__(self, total: int, gateways: list[Member], token: str, seed: int) -> None:
        self.total = total
        self.acknowledged: set[int] = set()
        self.finished = asyncio.Event()
        self.retries = 0
        self.redeliveries = 0
        self._gateways = gateways
        self._token = token
        self._seed = seed
        self._allowed = 0
        self._begun = 0
        self._changed = asyncio.Condition()

    async def send_all(self) -> None:
        async with asyncio.TaskGroup() as senders:
            for sender in range(SENDERS):
                senders.create_task(self._send_in_order(sender))
        self.finished.set()

    async def allow(self, count: int) -> None:
        async with self._changed:
            self._allowed = count
            self._changed.notify_all()

    async def reached(self, count: int) -> None:
        while len(self.acknowledged) < count:  # noqa: ASYNC110
            await asyncio.sleep(0.005)

    async def _send_in_order(self, sender: int) -> None:
        chance = random.Random(f"{self._seed}/{sender}")
        numbers = range(sender, self.total, SENDERS)
        async with loopback_client(self._token) as http:
            for index, number in enumerate(numbers):
                async with self._changed:
                    await self._changed.wait_for(lambda: self._begun < self._allowed)
                    self._begun += 1
                await self._deliver(http, number)
                self.acknowledged.add(number)
                if chance.random() < REDELIVERED:
                    await self._deliver(http, numbers[chance.randint(0, index)])
                    self.redeliveries += 1

    async def _deliver(self, http: httpx2.AsyncClient, number: int) -> None:
        padding = LARGE if number % LARGE_EVERY == LARGE_EVERY // 10 else ""
        body = {"number": number, "ledger": ledger_of(number), "padding": padding}
        while True:
            # A load balancer takes a while to notice a fault, so frozen gateways are tried too.
            if urls := [gateway.url for gateway in self._gateways if gateway.url]:
                with suppress(httpx2.TransportError):
                    answer = await http.post(
                        f"{random.choice(urls)}/hooks/default/load",
                        json=body,
                        headers={"idempotency-key": str(number)},
                    )
                    if answer.is_success:
                        return
                    if answer.status_code != 503:
                        raise Conflict(f"a gateway answered {answer.status_code}: {answer.text}")
                self.retries += 1
            await asyncio.sleep(0.1)
