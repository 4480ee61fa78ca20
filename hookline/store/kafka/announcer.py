"""Drains sessions' lifecycle events from the outbox to their topic: in order, at least once."""

import structlog

from hookline.core.errors import Unavailable
from hookline.store.kafka.consumer import Consumer
from hookline.store.kafka.producer import Producer
from hookline.store.store import Store
from hookline.telemetry import metrics

AT_ONCE = 1000
HEADERS = [("content-type", b"application/cloudevents+json; charset=UTF-8")]

log = structlog.get_logger()


async def announce(store: Store, producer: Producer, consumer: Consumer, topic: str) -> None:
    """Runs until it is cancelled. The consumer group picks the one runtime that does the work."""
    while True:
        batch = []
        try:
            if consumer.leads and (batch := await store.announcements.next(AT_ONCE)):
                await producer.send(topic, [(a.session, a.event.encode(), HEADERS) for a in batch])
                await store.announcements.remove(batch)
        except Unavailable as outage:
            if batch:
                metrics.OUTBOX_FAILURES.labels("announcement", "retried").inc()
                log.warning("lifecycle events will be sent again", cause=str(outage))
            batch = []
        if len(batch) < AT_ONCE:
            await store.signals.announced.wait()
