"""Reads the Kafka topics that deployments name. An offset is committed after its delivery."""

import asyncio
from contextlib import suppress

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from hookline.core.deliveries import Request
from hookline.core.errors import Unavailable
from hookline.core.texts import clean_text
from hookline.process.tasks import audibly
from hookline.store.kafka.consumer import PATIENCE_SECONDS, consuming
from hookline.store.kafka.producer import describe
from hookline.store.kafka.settings import KafkaSettings
from hookline_deployments.sources.topic import Topic
from hookline_gateway.gateway import Gateway
from hookline_gateway.sources.hooks import CREDENTIALS
from hookline_gateway.sources.intake import take_in

RECORDS_AT_ONCE = 200
REFRESH_SECONDS = 0.5

log = structlog.get_logger()


async def read_topics(gateway: Gateway, settings: KafkaSettings) -> None:
    """Runs until it is cancelled, with one reader for each deployment that is published."""
    readers: dict[tuple[str, str, str], asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            wanted = {
                (version.environment, name, deployment.source.topic)
                for version in gateway.environments.served()
                for name, deployment in version.deployments.items()
                if isinstance(deployment.source, Topic)
            }
            for key in readers.keys() - wanted:
                readers.pop(key).cancel()
            for key in wanted - readers.keys():
                readers[key] = tasks.create_task(_Reader(gateway, settings, *key).serve())
            await asyncio.sleep(REFRESH_SECONDS)


class _Reader:
    def __init__(
        self, gateway: Gateway, settings: KafkaSettings, environment: str, name: str, topic: str
    ) -> None:
        self._gateway, self._settings = gateway, settings
        self._environment, self._name, self._topic = environment, name, topic

    async def serve(self) -> None:
        while True:
            try:
                await audibly(self._read())
            except* Exception as failures:
                cause = describe(failures.exceptions[0])
                log.warning("cannot read a topic", deployment=self._name, cause=cause)
            await asyncio.sleep(2)

    async def _read(self) -> None:
        if fault := self._settings.source_fault(self._topic):
            raise Unavailable(fault)
        group = f"{self._settings.prefix}source.{self._environment}.{self._name}"
        async with consuming(self._settings, group, self._gateway.store.lease) as client:
            if self._topic not in await asyncio.wait_for(client.topics(), PATIENCE_SECONDS):
                raise Unavailable(f"there is no topic {self._topic}, or no right to read it")
            client.subscribe([self._topic])
            while True:
                fetched = await client.getmany(timeout_ms=1000, max_records=RECORDS_AT_ONCE)
                async with asyncio.TaskGroup() as partitions:
                    for where, records in fetched.items():
                        partitions.create_task(audibly(self._pass_on(client, where, records)))

    async def _pass_on(
        self, client: AIOKafkaConsumer, where: TopicPartition, records: list[ConsumerRecord]
    ) -> None:
        """One after another, so that a failure cannot let a later record overtake."""
        for record in records:
            version = self._gateway.environments.current(self._environment)
            source = getattr(version.deployments.get(self._name), "source", None)
            if not (isinstance(source, Topic) and source.topic == self._topic):
                raise Unavailable("the deployment has changed")
            await take_in(self._gateway, version, self._name, _as_request(record))
        # This fails in a rebalance, and the next owner's copies are then repeats.
        with suppress(KafkaError):
            commit = client.commit({where: records[-1].offset + 1})
            await asyncio.wait_for(commit, PATIENCE_SECONDS)


def _as_request(record: ConsumerRecord) -> Request:
    headers = {clean_text(name).lower(): _text(value) for name, value in record.headers}
    # With the time, since a topic that is made anew counts its offsets from 0 again.
    query = {"record": f"{record.topic}/{record.partition}/{record.offset}@{record.timestamp}"}
    return Request(
        {name: value for name, value in headers.items() if name not in CREDENTIALS},
        query | ({} if record.key is None else {"key": _text(record.key)}),
        record.value or b"",
    )


def _text(value: bytes | None) -> str:
    return clean_text((value or b"").decode(errors="replace"))
