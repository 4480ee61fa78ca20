"""Metrics, logs and traces, as an operator's tools receive them."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.api import SECRET
from tests.support.cluster import logged, metric, probe
from tests.support.files import ENDINGS, TRIVIAL, config, deployment, flow, review
from tests.support.models import Reply, go
from tests.support.waiting import until

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
CALLER = "00f067aa0ba902b7"


@pytest.fixture
def collector():
    """Takes OTLP over HTTP. `spans` holds each span with its service's name."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
                [service] = [a.value for a in batch.resource.attributes if a.key == "service.name"]
                for scope in batch.scope_spans:
                    server.spans += [(service.string_value, span) for span in scope.spans]
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_one_trace_follows_an_event_from_its_sender_across_kafka_to_the_model(
    collector, streamed, models
):
    script = models.script("openai", ["Done."])
    streamed.publish(flow({"only": {}}) | config(models={"default": script.model}) | deployment())
    streamed.variables["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
    gateway, runtime = streamed.gateway(), streamed.runtime()

    id = gateway.fire("in", {}, headers={"traceparent": f"00-{TRACE}-{CALLER}-01"})
    gateway.finished(id)
    gateway.server.stop()
    runtime.stop()

    spans = {span.span_id.hex(): (service, span) for service, span in collector.spans}
    [link] = [key for key, (_, span) in spans.items() if span.name == "model"]
    chain = []
    while link != CALLER:
        service, span = spans[link]
        chain.insert(0, f"{service.removeprefix('hookline-')} {span.name}")
        link = span.parent_span_id.hex()
    assert chain == [
        *("gateway hook", "gateway publish"),
        *("runtime consume", "runtime admit", "runtime step", "runtime model"),
    ]
    assert {span.trace_id.hex() for _, span in collector.spans} == {TRACE}


def test_logs_are_json_with_the_ids_and_without_the_payload(cluster):
    cluster.publish(TRIVIAL | deployment())
    gateway, runtime = cluster.gateway(), cluster.runtime()

    answer = gateway.hook("in", {"note": "a private matter"}).json()

    [accepted] = logged(gateway.server, "delivery accepted")
    [finished] = until(lambda: logged(runtime, "turn finished"))
    assert accepted["delivery"] == finished["delivery"] == answer["delivery"]
    assert accepted["sessions"] == [finished["session"]] == answer["sessions"]
    assert not any(text in gateway.server.output + runtime.output for text in ("private", SECRET))


def test_intake_is_counted_by_outcome_under_published_names_alone(direct):
    direct.publish(TRIVIAL | deployment({"when": "body.n > 0", "key": "body.key"}))
    gateway = direct.gateway()

    for body in ({"n": 1, "key": 1}, {"n": 1, "key": 1}, {"n": 0}, {"n": 2}):
        gateway.hook("in", body, key=str(body["n"]))
    gateway.hook("in", {}, sign=False)
    gateway.hook("made-up", {})

    outcomes = ("fired", "repeat", "filtered", "rejected", "unauthorized")
    counts = [
        metric(gateway.server, "hookline_intake_total", deployment="in", outcome=outcome)
        for outcome in outcomes
    ]
    assert counts == [1] * 5
    assert metric(gateway.server, "hookline_intake_total", outcome="not_found") == 1
    assert "made-up" not in probe(gateway.server, "/metrics").text


def test_the_metrics_show_a_backlog_the_work_on_it_and_a_failing_outbox(direct, models, mailbox):
    script = models.script("openai", [Reply(status=500), go("ask")])
    states = {"look": {"to": ["ask"]}, "ask": review(approvers=["lead@example.com"]), **ENDINGS}
    settings = config(models={"default": script.model}, channels={"mail": mailbox.channel})
    direct.publish(flow(states) | settings | deployment())
    mailbox.refusals["lead@example.com"] = ["451 Later.", "550 Never."]
    gateway = direct.gateway()
    waiting = {"waiting_for": "runtime"}

    gateway.fire("in", {})
    assert metric(gateway.server, "hookline_inbox_depth", **waiting) == 1
    until(lambda: metric(gateway.server, "hookline_inbox_age_seconds", **waiting) > 0)
    runtime = direct.runtime()
    until(lambda: metric(gateway.server, "hookline_outbox_failures_total", fate="abandoned"))

    assert metric(gateway.server, "hookline_outbox_failures_total", fate="retried") == 1
    assert metric(runtime, "hookline_inbox_depth", **waiting) == 0
    assert metric(runtime, "hookline_step_seconds_count") >= 2
    assert [
        metric(runtime, "hookline_model_seconds_count", model="default", outcome=outcome)
        for outcome in ("failed", "answered")
    ] == [1, 1]
