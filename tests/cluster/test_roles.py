"""Gateways and runtimes as processes of their own."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx2
import pytest

from tests.approvals.support import settled, subjects
from tests.support.api import Api
from tests.support.cluster import metric, probe
from tests.support.files import ENDINGS, TRIVIAL, config, deployment, flow, review
from tests.support.models import Reply
from tests.support.processes import hookline
from tests.support.waiting import until


def test_replicas_share_the_work_and_follow_a_publish(cluster, mailbox):
    asking = flow({"ask": review(approvers=["lead@example.com"]), **ENDINGS})
    cluster.publish(asking | deployment() | config(channels={"mail": mailbox.channel}))
    first, second = cluster.gateway(), cluster.gateway()
    runtimes = [cluster.runtime(), cluster.runtime()]

    [id] = {gateway.fire("in", {}, key="once") for gateway in (first, second)}
    token = mailbox.link("lead@example.com").rpartition("/")[2]
    second.http.post(f"{second.server.url}/decide/{token}", data={"choice": "paid"})
    assert first.finished(id)["state"] == "paid"
    settled(first)
    assert subjects(mailbox, "lead@example.com") == ["Decision needed", "Closed"]

    version = cluster.publish(TRIVIAL | deployment(name="new"))
    for gateway in (first, second):
        until(lambda: gateway.hook("new", {}).status_code == 200)  # noqa: B023
        assert gateway.finished(gateway.fire("new", {}))["version"] == version

    def each_has_finished_a_turn():
        first.fire("new", {})
        return all(metric(runtime, "hookline_turns_total") for runtime in runtimes)

    until(each_has_finished_a_turn)


def test_a_gateway_with_nothing_published_says_503_and_a_runtime_serves_no_hooks(direct):
    gateway, runtime = direct.gateway(), Api(direct.runtime())

    refused = gateway.hook("in", {})

    assert (refused.status_code, "retry-after" in refused.headers) == (503, True)
    assert "hookline publish" in refused.json()["detail"]
    direct.publish(TRIVIAL | deployment())
    until(lambda: gateway.hook("in", {}).status_code == 200)
    assert runtime.hook("in", {}).status_code == 404


def test_migrations_can_run_at_once_and_nothing_serves_before_them(postgres):
    database = {"HOOKLINE_DATABASE_URL": postgres.new_database()}

    early = hookline("serve", "gateway", "--port", 0, **database)
    with ThreadPoolExecutor(3) as pool:
        migrations = list(pool.map(lambda _: hookline("migrate", **database), range(3)))

    assert (early.returncode, "Run `hookline migrate`" in early.stderr) == (1, True)
    assert [done.returncode for done in migrations] == [0, 0, 0]


@pytest.mark.parametrize("command", [("serve", "gateway"), ("migrate",)])
def test_a_replica_never_falls_back_on_a_database_of_its_own(command, tmp_path):
    done = hookline(*command, cwd=tmp_path)

    assert (done.returncode, "HOOKLINE_DATABASE_URL" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_a_stopping_gateway_answers_every_request_that_reaches_it(cluster):
    cluster.publish(TRIVIAL | deployment())
    stopping, staying = cluster.gateway(HOOKLINE_DRAIN="1s"), cluster.gateway()
    cluster.runtime()
    numbers, sessions, in_rotation = count(), [], threading.Event()
    in_rotation.set()

    def send():
        # As a load balancer does: on a kept connection, until it has seen the probe fail.
        sender = Api(stopping.server)
        with sender.http:
            while in_rotation.is_set():
                sessions.append(sender.fire("in", {}, key=str(next(numbers))))

    with ThreadPoolExecutor(8) as pool:
        senders = [pool.submit(send) for _ in range(8)]
        try:
            until(lambda: len(sessions) > 100)
            stopping.server.popen.send_signal(signal.SIGTERM)
            until(lambda: probe(stopping.server, "/readyz").status_code == 503)
            answered = len(sessions)
            until(lambda: len(sessions) > answered + 8)
        finally:
            in_rotation.clear()
    for sender in senders:
        sender.result()

    assert stopping.server.popen.wait(30) == 0
    until(lambda: len(staying.list("/sessions", status="completed")) == len(sessions))
    with pytest.raises(httpx2.ConnectError):
        stopping.hook("in", {})


def test_a_stopping_runtime_hands_its_sessions_to_another(direct, models):
    gate = threading.Event()
    script = models.script("openai", [Reply("Never heard.", gate=gate), "Done."])
    direct.publish(flow({"only": {}}) | config(models={"default": script.model}))
    gateway, leaving = direct.gateway(), direct.runtime(HOOKLINE_LEASE="1h")
    id = gateway.start()
    until(lambda: script.asked)
    direct.runtime(HOOKLINE_LEASE="1h")

    assert leaving.stop() == 0

    assert gateway.finished(id)["reply"] == "Done."
    gate.set()
