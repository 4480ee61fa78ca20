"""Creating Hookline's topics where they are absent."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog
from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from hookline.core import clock
from hookline.store.kafka.settings import KafkaSettings

RETENTION = 7 * clock.DAY

log = structlog.get_logger()


async def ensure_topics(settings: KafkaSettings) -> None:
    """Topics that exist are left as they are, and need no right to create."""
    async with _admin(settings) as admin:
        absent = {settings.firings_topic, settings.sessions_topic} - {*await admin.list_topics()}
        if not absent:
            return
        replicas = settings.replicas or min(len((await admin.describe_cluster())["brokers"]), 3)
        # `acks=all` waits only for the replicas in sync, which could otherwise be just one.
        configs = {"min.insync.replicas": "2" if replicas > 2 else "1"}
        configs |= {"retention.ms": str(RETENTION), "cleanup.policy": "delete"}
        answer = await admin.create_topics(
            [
                NewTopic(name, settings.partitions, replicas, topic_configs=configs)
                for name in absent
            ]
        )
    for name, code, message in answer.topic_errors:
        error = errors.for_code(code)
        if error is errors.NoError:
            log.info("topic created", topic=name, partitions=settings.partitions, replicas=replicas)
        elif error is not errors.TopicAlreadyExistsError:
            raise error(f"cannot create the topic {name}: {message}")


async def delete_topics(settings: KafkaSettings) -> None:
    async with _admin(settings) as admin:
        await admin.delete_topics([settings.firings_topic, settings.sessions_topic])


@asynccontextmanager
async def _admin(settings: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**settings.client_options(), request_timeout_ms=10_000)
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()
