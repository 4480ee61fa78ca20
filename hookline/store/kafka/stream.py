"""The gateway's end of the stream through Kafka."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import count

from hookline.core import clock
from hookline.core.deliveries import Delivery, Receipt
from hookline.core.errors import Unavailable
from hookline.store.kafka import records
from hookline.store.kafka.partitions import ABANDONED_SECONDS
from hookline.store.kafka.producer import Producer
from hookline.store.store import Store
from hookline.telemetry import traces

ADMISSION_SECONDS = 5
REFUSAL_SECONDS = 2


class KafkaStream:
    def __init__(self, producer: Producer, topic: str, store: Store) -> None:
        self._producer = producer
        self._topic = topic
        self._store = store

    async def publish(self, delivery: Delivery) -> Receipt:
        deadline = asyncio.get_running_loop().time() + ABANDONED_SECONDS / 2
        with traces.span("publish", "PRODUCER", delivery=delivery.id):
            # A chunk at a time, so that the bound on the wait does not depend on the size.
            for copies in records.split(delivery, traces.traceparent()):
                await self._producer.send(self._topic, copies)
                if asyncio.get_running_loop().time() > deadline:
                    raise Unavailable("Kafka is too slow for a delivery of this size")
        state = partial(self._store.admission_states.recently, delivery.environment)
        if any(state(firing.workflow) != "active" for firing in delivery.firings):
            # Only admission knows whether these start sessions, and the sender should hear it.
            return await self._stored(delivery, REFUSAL_SECONDS) or delivery.receipt
        return delivery.receipt

    async def admitted(self, delivery: Delivery, receipt: Receipt) -> Receipt | None:
        return await self._stored(delivery, ADMISSION_SECONDS)

    async def _stored(self, delivery: Delivery, seconds: float) -> Receipt | None:
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(seconds):
                for attempt in count(1):
                    await asyncio.sleep(clock.backoff(attempt, first=4, longest=100) / 1000)
                    for id in (delivery.id, delivery.refusal_id):
                        if stored := await self._store.deliveries.receipt(id):
                            return stored
        return None
