"""A Kafka topic as a source."""

import asyncio
import json
import signal

import pytest
from aiokafka import AIOKafkaProducer

from tests.support.files import TRIVIAL, flow, source, store
from tests.support.waiting import until

BOOK = flow({"only": {"run": store("{ seen: [...(variables.seen ?? []), variables.n] }")}})
ROUTE = {"when": "headers.kind == 'order'", "key": "key", "inputs": {"n": "body.n"}}


@pytest.fixture
def topic(kafka):
    return kafka.new_topic(partitions=3)


def produce(kafka, topic, numbers):
    async def write():
        async with AIOKafkaProducer(bootstrap_servers=kafka.brokers) as producer:
            for n in numbers:
                value, key = json.dumps({"n": n}).encode(), f"k{n % 3}".encode()
                await producer.send(topic, value, key, headers=[("Kind", b"order")])

    asyncio.run(write())


def books(api):
    return {each["key"]: each["variables"].get("seen", []) for each in api.list("/sessions")}


@pytest.mark.parametrize("backend", ["sqlite", "kafka"], indirect=True)
def test_each_record_is_delivered_once_and_in_order_through_a_kill(up, backend, kafka, topic):
    brokers = (
        {}
        if "HOOKLINE_KAFKA_BROKERS" in backend
        else {"HOOKLINE_SOURCE_KAFKA_BROKERS": kafka.brokers}
    )
    kafka.write(topic, b"\xff\xfe", key=b"\xff")
    kafka.write(topic, None, key=b"gone", headers=[("kind", b"removal")])
    produce(kafka, topic, range(150))
    api = up(
        BOOK | source(ROUTE, type="kafka", topic=topic), **backend, **brokers, HOOKLINE_LEASE="1s"
    )
    until(lambda: api.list("/deliveries", outcome="fired"))

    api.server.stop(signal.SIGKILL)
    produce(kafka, topic, range(150, 180))
    api.server.start()

    until(lambda: sum(map(len, books(api).values())) >= 180)
    assert books(api) == {f"k{first}": list(range(first, 180, 3)) for first in range(3)}
    assert [len(api.list("/deliveries", outcome=each)) for each in ("rejected", "filtered")] == [
        1,
        1,
    ]


@pytest.mark.parametrize("api", ["kafka"], indirect=True)
def test_a_publish_starts_the_reading_and_an_id_drops_a_producers_repeats(api, kafka, topic):
    api.publish(BOOK | source(ROUTE, type="kafka", topic=topic, id="body.n"))

    produce(kafka, topic, [3, 3, 6])

    until(lambda: 6 in books(api).get("k0", []))
    assert books(api) == {"k0": [3, 6]}
    api.publish(TRIVIAL)


@pytest.mark.parametrize("api", ["sqlite", "kafka"], indirect=True)
def test_a_server_refuses_a_topic_that_it_cannot_or_must_not_read(api):
    own = api.server.variables.get("HOOKLINE_KAFKA_PREFIX", "") + "firings"

    answer = api.try_publish(TRIVIAL | source(type="kafka", topic=own))

    assert ("own topic" if api.lags else "HOOKLINE_SOURCE_KAFKA_BROKERS") in answer.json()["detail"]
