"""The gateway's end of the stream through Kafka."""

import asyncio
from contextlib import suppress
from itertools import count

from hookline.core import clock
from hookline.core.deliveries import Delivery, Receipt
from hookline.core.errors import Unavailable
from hookline.store.deliveries import Deliveries
from hookline.store.kafka import records
from hookline.store.kafka.partitions import ABANDONED_SECONDS
from hookline.store.kafka.producer import Producer
from hookline.telemetry import traces

ADMISSION_SECONDS = 5


class KafkaStream:
    def __init__(self, producer: Producer, topic: str, deliveries: Deliveries) -> None:
        self._producer = producer
        self._topic = topic
        self._deliveries = deliveries

    async def publish(self, delivery: Delivery) -> Receipt:
        deadline = asyncio.get_running_loop().time() + ABANDONED_SECONDS / 2
        with traces.span("publish", "PRODUCER", delivery=delivery.id):
            # A chunk at a time, so that the bound on the wait does not depend on the size.
            for copies in records.split(delivery, traces.traceparent()):
                await self._producer.send(self._topic, copies)
                if asyncio.get_running_loop().time() > deadline:
                    raise Unavailable("Kafka is too slow for a delivery of this size")
        return delivery.receipt

    async def admitted(self, receipt: Receipt) -> Receipt | None:
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(ADMISSION_SECONDS):
                for attempt in count(1):
                    await asyncio.sleep(clock.backoff(attempt, first=4, longest=100) / 1000)
                    if stored := await self._deliveries.receipt(receipt.delivery):
                        return stored
        return None
