"""PostgreSQL and Kafka are taken away from a cluster, and brought back."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.cluster import logged, metric, probe, ready
from tests.support.files import TRIVIAL, config, deployment, flow
from tests.support.kafka import Kafka, find_jars
from tests.support.models import Reply
from tests.support.postgres import Postgres, find_binaries
from tests.support.processes import Process
from tests.support.waiting import require, until


@pytest.fixture(scope="module")
def postgres():
    with Postgres(require(find_binaries(), "PostgreSQL")) as server:
        yield server


@pytest.fixture(scope="module")
def kafka():
    with Kafka(find_jars()) as broker:
        yield broker


@contextmanager
def down(service):
    service.stop()
    try:
        yield
    finally:
        service.start()


@contextmanager
def frozen(process):
    process.popen.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.popen.send_signal(signal.SIGCONT)


def test_without_the_database_gateways_go_on_accepting_and_all_runs_later(
    streamed, postgres, kafka
):
    streamed.publish(TRIVIAL | deployment())
    gateway, runtime = streamed.gateway(), streamed.runtime()
    stored = gateway.as_role("operator")

    with down(postgres):
        # Nobody can tell whether a stored key has been revoked.
        assert stored.post("/workflows/flow/sessions").status_code == 503
        ids = [gateway.fire("in", {}, key=str(n)) for n in range(20)]
        ids.append(gateway.start())
        until(lambda: metric(runtime, "hookline_consumer_lag") == 21)
        assert kafka.committed(f"{streamed.prefix}runtimes") == 0
        assert probe(gateway.server, "/readyz").status_code == 200
        assert metric(gateway.server, "hookline_database_up") == 0
        # What the runtime has read and not admitted must outlive it.
        runtime.stop(signal.SIGKILL)
        runtime.start()
        assert probe(runtime, "/readyz").status_code == 503

    ready(runtime)
    assert [(gateway.finished(id)["status"], gateway.finished(id)["turn"]) for id in ids] == [
        ("completed", 1)
    ] * 21


def test_a_runtime_reads_on_after_it_has_given_up_on_a_broker(streamed, kafka):
    streamed.publish(TRIVIAL | deployment())
    gateway, runtime = streamed.gateway(), streamed.runtime()
    gateway.finished(gateway.fire("in", {}))

    with down(kafka):
        until(lambda: len(logged(runtime, "cannot read from Kafka")) >= 1)

    until(lambda: gateway.hook("in", {}, key="after").status_code == 200)
    assert gateway.finished(gateway.fire("in", {}, key="after"))["status"] == "completed"


@pytest.mark.parametrize("outage", [down, frozen])
def test_without_kafka_nothing_is_acknowledged_and_intake_resumes_unaided(streamed, kafka, outage):
    streamed.publish(TRIVIAL | deployment())
    gateway = streamed.gateway()
    streamed.runtime()
    before = gateway.fire("in", {}, key="before")

    with outage(kafka), ThreadPoolExecutor(5) as pool:
        keys = [*map(str, range(10))]
        refused = list(pool.map(lambda key: gateway.hook("in", {}, key=key, timeout=10), keys))
        refused.append(gateway.post("/workflows/flow/sessions", {"idempotency-key": "api"}))
        assert probe(gateway.server, "/readyz").status_code == 200

    assert {(each.status_code, each.headers["retry-after"]) for each in refused} == {(503, "5")}
    until(lambda: gateway.hook("in", {}, key="0").status_code == 200)
    ids = [before, *(gateway.fire("in", {}, key=key) for key in keys)]
    assert {(gateway.finished(id)["status"], gateway.finished(id)["turn"]) for id in ids} == {
        ("completed", 1)
    }


def test_a_runtime_that_wakes_after_its_lease_writes_nothing(streamed, kafka, models):
    gate = threading.Event()
    script = models.script("openai", [Reply("From the frozen one.", gate=gate), "From the other."])
    files = flow({"only": {}}) | flow({"only": {"run": ""}}, "quick")
    streamed.publish(files | config(models={"default": script.model}))
    gateway, sleeper = streamed.gateway(), streamed.runtime()
    id = gateway.start()
    until(lambda: script.asked)

    with frozen(sleeper):
        gate.set()
        other = streamed.runtime()
        gateway.finished(id)
        before = gateway.events(id)
    other.stop()

    assert gateway.finished(gateway.start("quick"))["status"] == "completed"
    assert gateway.events(id) == before
    assert gateway.finished(id)["reply"] == "From the other."
    assert [line["workflow"] for line in logged(sleeper, "turn finished")] == ["quick"]


def test_the_drill_passes_though_postgresql_and_kafka_restart_under_it(postgres, kafka):
    database, topics = postgres.new_database(), kafka.new_topics()
    arguments = ("--deliveries", 1500, "--faults", 6, "--seed", 3, "--patience", 90)

    with Process(
        "drill", *arguments, serves=False, HOOKLINE_DATABASE_URL=database, **topics
    ) as drill:
        for fault, service in ((2, postgres), (4, kafka)):
            drill.find(f"fault {fault}:")
            assert "auditing" not in drill.output
            service.stop()
            service.start()
        status = drill.popen.wait(150)

        assert status == 0, drill.output
        assert re.search(r"acknowledged +1,500 +of 1,500", drill.output), drill.output
    assert postgres.sql(database, "SELECT nspname FROM pg_namespace WHERE nspname ~ 'drill'") == []
    assert not [name for name in kafka.topics() if "drill" in name]
