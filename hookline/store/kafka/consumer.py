"""The runtime's end of the stream through Kafka: read, `admit`, and only then commit the offset."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from hookline.core import clock
from hookline.core.errors import Unavailable, UnknownFormat
from hookline.process.tasks import audibly
from hookline.store.kafka import records
from hookline.store.kafka.partitions import Partition
from hookline.store.kafka.producer import CLOSE_SECONDS, describe
from hookline.store.kafka.settings import KafkaSettings
from hookline.store.kafka.topics import ensure_topics
from hookline.store.sql.group_commit import MAX_BYTES
from hookline.store.store import Store
from hookline.telemetry import metrics, traces

RECORDS_AT_ONCE = 100
TEND_SECONDS = 1
PATIENCE_SECONDS = 20

log = structlog.get_logger()


class _Whole(NamedTuple):
    place: str
    key: str
    value: bytes
    trace: str | None


@asynccontextmanager
async def consuming(
    settings: KafkaSettings, group: str, lease: int
) -> AsyncIterator[AIOKafkaConsumer]:
    client = AIOKafkaConsumer(
        **settings.client_options(),
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        fetch_max_bytes=MAX_BYTES,
        # A dead process's partitions wait about as long as its sessions. Brokers want 6 s.
        session_timeout_ms=min(max(lease, 6 * clock.SECOND), 30 * clock.SECOND),
        heartbeat_interval_ms=500,
    )
    try:
        await asyncio.wait_for(client.start(), PATIENCE_SECONDS)
        yield client
    finally:
        with suppress(KafkaError, OSError, Unavailable):
            await asyncio.wait_for(audibly(client.stop()), CLOSE_SECONDS)
        # A `stop` that fails leaves its connections open.
        await client._client.close()


class Consumer(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, settings: KafkaSettings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._client: AIOKafkaConsumer
        self._partitions: dict[TopicPartition, Partition] = {}
        self.has_joined = False

    @property
    def leads(self) -> bool:
        """True in one runtime at a time, give or take a handover."""
        return TopicPartition(self._settings.firings_topic, 0) in self._partitions

    async def serve(self) -> None:
        """Runs until it is cancelled. After a failure, it starts anew at the committed offsets."""
        while True:
            try:
                await audibly(self._consume())
            except* Exception as failures:
                log.warning("cannot read from Kafka", cause=describe(failures.exceptions[0]))
            await asyncio.sleep(1)

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        for where in assigned:
            self._partitions.setdefault(where, Partition())
        self.has_joined = True

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        with suppress(KafkaError, OSError):
            await asyncio.wait_for(self._commit(), CLOSE_SECONDS)
        self._partitions = {}
        metrics.CONSUMER_LAG.clear()

    async def _consume(self) -> None:
        settings = self._settings
        await ensure_topics(settings)
        async with consuming(settings, settings.group, self._store.lease) as self._client:
            try:
                self._client.subscribe([settings.firings_topic], listener=self)
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(audibly(self._keep_admitting()))
                    tasks.create_task(audibly(self._keep_tending()))
            finally:
                await self.on_partitions_revoked(())

    async def _keep_admitting(self) -> None:
        while True:
            fetched = await self._client.getmany(timeout_ms=1000, max_records=RECORDS_AT_ONCE)
            # A rebalance during the admission replaces these, and what is noted in them is dropped.
            partitions = self._partitions
            wholes: list[_Whole] = []
            reached = {where: partition.admitted for where, partition in partitions.items()}
            for where in fetched:
                partition = partitions.setdefault(where, Partition())
                for record in fetched[where]:
                    if not self._read(record, partition, wholes):
                        self._client.pause(where)
                        reached[where] = record.offset
                        break
                    reached[where] = record.offset + 1
            # Tasks start in order, and so enter the group commit in order.
            await asyncio.gather(*map(self._admit, wholes))
            for where, offset in reached.items():
                if offset is not None:
                    partitions[where].advance(offset)

    def _read(self, record: ConsumerRecord, partition: Partition, wholes: list[_Whole]) -> bool:
        """Adds the record to `wholes` if it is or completes one. False if it cannot be passed."""
        headers, value = dict(record.headers), record.value or b""
        place = f"{record.topic}/{record.partition}/{record.offset}"
        if records.FORMAT_HEADER not in headers:
            log.error("record skipped: Hookline did not write it", record=place)
            return True
        if headers[records.FORMAT_HEADER] != records.FORMAT:
            log.error("partition waits: a newer Hookline wrote this record", record=place)
            return False
        if chunk := records.chunk_of(headers):
            value = partition.join(record.offset, value, chunk, time.monotonic())
        if value is not None:
            key = (record.key or b"").decode(errors="replace")
            trace = (headers.get(records.TRACE_HEADER) or b"").decode(errors="replace")
            wholes.append(_Whole(place, key, value, trace or None))
        return True

    async def _admit(self, whole: _Whole) -> None:
        try:
            with traces.span("consume", "CONSUMER", parent=whole.trace, record=whole.place):
                await self._store.admission.admit(records.decode(whole.value), only=whole.key)
        except UnknownFormat:
            # The fault is in its session's row. Its offset stays, for a newer runtime to read.
            raise
        except Exception as error:
            # `admit` waits through outages, so the fault is this record's.
            cause = await self._store.set_aside.keep(whole.place, whole.key, whole.value, error)
            log.error("record set aside", record=whole.place, key=whole.key, cause=cause)

    async def _keep_tending(self) -> None:
        """Apart from admission, so that the lag is still measured while the database is down."""
        while True:
            await asyncio.sleep(TEND_SECONDS)
            async with asyncio.timeout(PATIENCE_SECONDS):
                # A commit fails in a rebalance, and the next owner reads those records again.
                with suppress(KafkaError):
                    await self._commit()
                await self._measure()

    async def _commit(self) -> None:
        partitions = self._partitions
        offsets = {where: p.safe for where, p in partitions.items() if p.safe != p.committed}
        if offsets:
            await self._client.commit(offsets)
            for where, offset in offsets.items():
                partitions[where].committed = offset

    async def _measure(self) -> None:
        partitions, asked_at = self._partitions, time.monotonic()
        if not partitions:
            return
        ends = await self._client.end_offsets(list(partitions))
        for where, end in ends.items():
            partition = partitions[where]
            partition.note_end(end, asked_at)
            if partition.start is None:
                first = (await self._client.beginning_offsets([where]))[where]
                partition.start = max(first, await self._client.committed(where) or 0)
            if partitions is self._partitions:
                lag = end - (partition.admitted or partition.start or 0)
                metrics.CONSUMER_LAG.labels(where.partition).set(max(lag, 0))
