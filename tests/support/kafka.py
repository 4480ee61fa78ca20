"""A throwaway Apache Kafka broker on loopback, in KRaft mode, from Maven Central's jars."""

import asyncio
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from tests.support.postgres import free_port
from tests.support.waiting import require, until

VERSION = "4.4.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hookline"
POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>hookline</groupId><artifactId>broker</artifactId><version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def find_jars():
    """The folder of the broker's jars, fetched once."""
    jars = CACHE / f"kafka-{VERSION}"
    require(shutil.which("java"), "Java 17, which Kafka needs,")
    require(jars.is_dir() or shutil.which("mvn"), "Maven, which fetches Kafka,")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.is_dir():
            Path(scratch, "pom.xml").write_text(POM)
            subprocess.run(["mvn", "--batch-mode", "--quiet", COPY_JARS], cwd=scratch, check=True)
            Path(scratch, "target/dependency").rename(jars)
    return jars


class Kafka:
    """Runs for as long as its `with` block. `secure` names further listeners by their protocol."""

    def __init__(self, jars, secure=(), settings=None, scram=None):
        self._scram = ["--add-scram", scram] if scram else []
        self.ports = {name: free_port() for name in ("PLAINTEXT", *secure)}
        self.brokers = f"127.0.0.1:{self.ports['PLAINTEXT']}"
        self._java = ["java", "-Xms256m", "-Xmx768m", "-XX:+UseSerialGC", "-cp", f"{jars}/*"]
        # The optimising compiler costs a short-lived broker more than it saves.
        self._java += ["-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        controller = f"127.0.0.1:{free_port()}"
        listeners = ",".join(f"{name}://127.0.0.1:{port}" for name, port in self.ports.items())
        protocols = ",".join(f"{name}:{name}" for name in self.ports)
        self._settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            # An idle controller would write a record twice a second.
            "metadata.max.idle.interval.ms": 0,
            # A killed broker cannot register again until its old session has ended.
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 500,
        } | (settings or {})

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="hookline-kafka-"))
        lines = (f"{name}={value}\n" for name, value in self._settings.items())
        (self.folder / "server.properties").write_text("".join(lines))
        arguments = ["format", "-t", "aG9va2xpbmUtdGVzdHMtMQ", "-c", "server.properties"]
        subprocess.run(
            [*self._java, "kafka.tools.StorageTool", *arguments, *self._scram],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.popen = subprocess.Popen(
                [*self._java, "kafka.Kafka", "server.properties"],
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        until(self._listens, 120)

    def stop(self):
        self.popen.send_signal(signal.SIGKILL)
        self.popen.wait()

    def new_topics(self):
        """The variables that give a server topics and a consumer group of its own."""
        return {
            "HOOKLINE_KAFKA_BROKERS": self.brokers,
            "HOOKLINE_KAFKA_PREFIX": f"test-{uuid.uuid4().hex[:12]}.",
            "HOOKLINE_KAFKA_PARTITIONS": 4,
        }

    def read(self, topic):
        """Every record of a topic, each partition's in order."""

        async def read():
            async with AIOKafkaConsumer(bootstrap_servers=self.brokers) as consumer:
                consumer.assign(partitions := await self._partitions(topic))
                await consumer.seek_to_beginning()
                left, records = sum((await consumer.end_offsets(partitions)).values()), []
                while len(records) < left:
                    records.append(await consumer.getone())
                return records

        return asyncio.run(read())

    def write(self, topic, value, **fields):
        async def write():
            async with AIOKafkaProducer(bootstrap_servers=self.brokers) as producer:
                await producer.send_and_wait(topic, value, **fields)

        asyncio.run(write())

    def write_all(self, topic, records):
        """Each is a key, headers and a value, as text."""

        async def write():
            async with AIOKafkaProducer(bootstrap_servers=self.brokers) as producer:
                for key, headers, value in records:
                    pairs = [(name, text.encode()) for name, text in headers.items()]
                    await producer.send(topic, value.encode(), key.encode(), headers=pairs)

        asyncio.run(write())

    def committed(self, group):
        """How many records the group has passed for good."""
        offsets = asyncio.run(self._ask(lambda admin: admin.list_consumer_group_offsets(group)))
        return sum(each.offset for each in offsets.values())

    def new_topic(self, partitions):
        name = f"orders-{uuid.uuid4().hex}"
        asyncio.run(self._ask(lambda admin: admin.create_topics([NewTopic(name, partitions, 1)])))
        return name

    def topics(self):
        return asyncio.run(self._ask(lambda admin: admin.list_topics()))

    async def _partitions(self, topic):
        [found] = await self._ask(lambda admin: admin.describe_topics([topic]))
        return [TopicPartition(topic, each["partition"]) for each in found["partitions"]]

    async def _ask(self, question):
        admin = AIOKafkaAdminClient(bootstrap_servers=self.brokers)
        await admin.start()
        try:
            return await question(admin)
        finally:
            await admin.close()

    def _listens(self):
        assert self.popen.poll() is None, (self.folder / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.ports["PLAINTEXT"])):
            return True
        return False
