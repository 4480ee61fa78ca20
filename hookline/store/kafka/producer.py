"""Writing to Kafka: acknowledged by all replicas, within a bounded wait, or refused."""

import asyncio
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

import structlog
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from hookline.core import clock
from hookline.core.errors import Unavailable
from hookline.process.tasks import audibly
from hookline.store.kafka.records import Record
from hookline.store.kafka.settings import KafkaSettings
from hookline.store.kafka.topics import ensure_topics

ACK_SECONDS = 2
CONNECT_SECONDS = 20
CLOSE_SECONDS = 2

log = structlog.get_logger()


class Producer:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._client: AIOKafkaProducer | None = None
        self._connected = asyncio.Event()
        self._broken = asyncio.Event()
        self.has_connected = False

    async def serve(self) -> None:
        """Keeps a connection until it is cancelled.

        An idempotent producer retries without end, and can stick. So after any failure it is thrown
        away, and with it what it had queued for callers who were told to send again.
        """
        failures = count(1)
        while True:
            try:
                await audibly(self._connect())
                failures = count(1)
                await self._broken.wait()
            except Exception as error:
                if (attempt := next(failures)) % 30 == 1:
                    log.warning("cannot connect to Kafka", cause=describe(error))
                await asyncio.sleep(clock.backoff(attempt, first=100, longest=1000) / 1000)
            finally:
                await self._discard()

    async def send(self, topic: str, records: Sequence[Record]) -> None:
        """Writes the records in order."""
        client = None
        acks: list[asyncio.Future[object]] = []
        try:
            async with asyncio.timeout(ACK_SECONDS):
                while not (client := self._client if self._connected.is_set() else None):
                    await self._connected.wait()
                for key, value, headers in records:
                    acks.append(await client.send(topic, value, key.encode(), headers=headers))
                for ack in acks:
                    await ack
        except (KafkaError, OSError) as error:
            if client and client is self._client:
                self._connected.clear()
                self._broken.set()
            raise Unavailable(f"Kafka is unavailable: {describe(error)}") from error
        finally:
            for ack in acks:
                # Marks a failure as seen, or asyncio would log it.
                _ = ack.cancel() or ack.cancelled() or ack.exception()

    async def _connect(self) -> None:
        self._broken.clear()
        async with asyncio.timeout(CONNECT_SECONDS):
            await ensure_topics(self._settings)
            self._client = client = AIOKafkaProducer(
                **self._settings.client_options(),
                acks="all",
                enable_idempotence=True,
                partitioner=_partition_of,
                max_batch_size=256_000,
                request_timeout_ms=2 * ACK_SECONDS * 1000,
            )
            await client.start()
            await client.partitions_for(self._settings.firings_topic)
        self.has_connected = True
        self._connected.set()

    async def _discard(self) -> None:
        self._connected.clear()
        client, self._client = self._client, None
        if client:
            # `stop` would first wait for the queue to be sent, and has no way to say otherwise.
            client._closed = True
            with suppress(Exception):
                await client.client.close()
                await asyncio.wait_for(audibly(client._sender.close()), CLOSE_SECONDS)
            await client.client.close()


def _partition_of(key: bytes, partitions: Sequence[int], _available: Sequence[int]) -> int:
    """As librdkafka chooses. The default, in pure Python, is a twentieth of a hook's cost."""
    return zlib.crc32(key) % len(partitions)


def describe(error: Exception) -> str:
    return "no answer in time" if isinstance(error, TimeoutError) else str(error) or repr(error)
