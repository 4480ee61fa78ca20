"""What is particular to the stream through Kafka. The rest of the suite runs on it as well."""

import signal

import pytest
from cloudevents.core.bindings.kafka import KafkaMessage, from_kafka_event

from tests.support.cluster import logged, metric
from tests.support.files import ENDINGS, TRIVIAL, deployment, flow, review, store
from tests.support.processes import hookline
from tests.support.waiting import until

BOOK = flow({"only": {"run": store("{ seen: [...(variables.seen ?? []), variables.n] }")}})
N = {"inputs": {"n": "body.n"}}


def seen(gateway, key, count):
    def entries():
        found = gateway.list("/sessions", key=key, status="completed")
        return found and len(found[0]["variables"]["seen"]) >= count and found[0]["variables"]

    return until(entries)["seen"]


def test_firings_keep_their_order_in_each_of_the_sessions_that_they_reach(streamed, kafka):
    streamed.publish(BOOK | deployment(N | {"key": "body.a"}, N | {"key": "body.b"}))
    gateways = [streamed.gateway(), streamed.gateway()]

    # With no runtime yet, partitions are later read in another order than they were written in.
    for n in range(60):
        body = {"n": n, "a": f"a{n % 2}", "b": f"b{n % 3}"}
        assert gateways[n % 2].hook("in", body, key=str(n)).status_code == 200
        gateways[0].hook("in", body | {"n": -1}, key=str(n))
    assert gateways[0].list("/sessions") == []
    streamed.runtime()
    streamed.runtime()

    for name, period in (("a", 2), ("b", 3)):
        for first in range(period):
            expected = list(range(first, 60, period))
            assert seen(gateways[0], f"{name}{first}", len(expected)) == expected
    until(lambda: kafka.committed(f"{streamed.prefix}runtimes") == 240)


def test_a_payload_of_many_records_reaches_each_session_whole_and_in_its_turn(streamed, kafka):
    # With one partition, the two sessions' chunks alternate.
    streamed.variables["HOOKLINE_KAFKA_PARTITIONS"] = 1
    sizes = {"inputs": {"n": "size(body.text)"}}
    streamed.publish(BOOK | deployment(sizes | {"key": "'k'"}, sizes | {"key": "'other'"}))
    gateway = streamed.gateway()
    streamed.runtime()
    text = "é0123456789" * 400_000

    answers = [gateway.hook("in", {"text": each}).json() for each in ("a", text, "abc")]

    assert seen(gateway, "k", 3) == seen(gateway, "other", 3) == [1, len(text), 3]
    assert gateway.get(f"/deliveries/{answers[1]['delivery']}")["body"] == {"text": text}
    assert len(kafka.read(f"{streamed.prefix}firings")) > 10


def test_reading_the_whole_topic_again_starts_nothing_twice(streamed, kafka):
    streamed.publish(BOOK | deployment(N | {"key": "'k'"}, N))
    gateway, topic = streamed.gateway(), f"{streamed.prefix}firings"
    streamed.runtime()
    for n in range(5):
        gateway.hook("in", {"n": n})
    seen(gateway, "k", 5)

    for record in kafka.read(topic):
        kafka.write(topic, record.value, key=record.key, headers=list(record.headers))
    gateway.hook("in", {"n": 5})

    until(lambda: kafka.committed(f"{streamed.prefix}runtimes") == 22)
    assert seen(gateway, "k", 6) == [0, 1, 2, 3, 4, 5]
    until(lambda: len(gateway.list("/sessions", status="completed")) == 7)
    assert sorted(session["turn"] for session in gateway.list("/sessions")) == [1] * 6 + [6]


def test_a_sessions_life_goes_out_as_cloudevents_without_its_data(streamed, kafka):
    streamed.publish(flow({"ask": review(), **ENDINGS}) | deployment(N | {"key": "'order-7'"}))
    gateway, topic = streamed.gateway(), f"{streamed.prefix}sessions"
    streamed.runtime()

    id = gateway.fire("in", {"n": "a private matter"})
    gateway.decide(id, "paid")

    until(lambda: len(kafka.read(topic)) == 4)
    records = kafka.read(topic)
    events = [from_kafka_event(KafkaMessage(dict(r.headers), r.key, r.value)) for r in records]
    assert [event.get_type().removeprefix("hookline.session.") for event in events] == [
        *("started", "awaiting_decision", "decided", "completed")
    ]
    assert {(r.key.decode(), e.get_subject()) for r, e in zip(records, events, strict=True)} == {
        (id, id)
    }
    assert len({event.get_id() for event in events}) == 4
    assert [events[2].get_data()[name] for name in ("key", "choice")] == ["order-7", "paid"]
    assert not any(b"private" in record.value for record in records)


def test_a_record_that_the_database_refuses_holds_up_nothing_and_can_be_readmitted(
    streamed, postgres
):
    streamed.publish(TRIVIAL | deployment())
    gateway, runtime = streamed.gateway(), streamed.runtime()
    rule = "ADD CONSTRAINT picky CHECK (sender_id <> 'bad')"
    postgres.sql(streamed.database, f"ALTER TABLE deliveries {rule}")

    bad, *good = [gateway.fire("in", {}, key=key) for key in ("bad", *"abcdefgh")]

    assert {gateway.finished(id)["status"] for id in good} == {"completed"}
    until(lambda: metric(runtime, "hookline_set_aside") == 1)
    still = hookline("readmit", **streamed.variables)
    assert (still.returncode, "picky" in still.stderr) == (1, True)
    postgres.sql(streamed.database, "ALTER TABLE deliveries DROP CONSTRAINT picky")
    assert streamed.succeed("readmit") == "Admitted 1; 0 still set aside.\n"
    assert gateway.finished(bad)["status"] == "completed"


def test_a_strangers_record_is_passed_but_a_newer_hooklines_is_waited_at(streamed, kafka):
    streamed.variables["HOOKLINE_KAFKA_PARTITIONS"] = 1
    streamed.publish(TRIVIAL | deployment())
    gateway, runtime, topic = streamed.gateway(), streamed.runtime(), f"{streamed.prefix}firings"

    kafka.write(topic, b"Hello?")
    before = gateway.fire("in", {})
    kafka.write(topic, b"{}", headers=[("hookline-format", b"99")])
    gateway.fire("in", {})

    assert gateway.finished(before)["status"] == "completed"
    until(lambda: logged(runtime, "partition waits"))
    until(lambda: metric(runtime, "hookline_consumer_lag") == 2)
    assert runtime.stop(signal.SIGTERM) == 0
    assert (kafka.committed(f"{streamed.prefix}runtimes"), len(gateway.list("/sessions"))) == (2, 1)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"BROKERS": "kafka://127.0.0.1:1"}, "BROKERS: write the brokers like"),
        ({"BROKERS": "127.0.0.1:99999"}, "BROKERS: write the brokers like"),
        ({"PREFIX": "a/b"}, "HOOKLINE_KAFKA_PREFIX"),
        ({"USERNAME": "me"}, "needs HOOKLINE_KAFKA_PASSWORD"),
        ({"CA_FILE": "ca.pem"}, "need HOOKLINE_KAFKA_TLS=true"),
        ({"TLS": "true", "CA_FILE": "absent.pem"}, "HOOKLINE_KAFKA_CA_FILE cannot be used"),
    ],
)
def test_a_wrong_setting_stops_the_start_and_is_named(variables, cause, tmp_path):
    given = {"BROKERS": "127.0.0.1:1"} | variables
    named = {f"HOOKLINE_KAFKA_{name}": value for name, value in given.items()}

    done = hookline("serve", "gateway", "--port", 0, "--data", tmp_path, cwd=tmp_path, **named)

    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
