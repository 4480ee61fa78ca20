"""The real process is killed, frozen and cut off from its database."""

import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

import httpx2

from tests.support.files import ENDINGS, TRIVIAL, advance, config, deployment, flow, review, store
from tests.support.mail import Mailbox
from tests.support.models import Reply, call
from tests.support.postgres import Postgres, find_binaries
from tests.support.waiting import require, until

COUNT = store("{ steps: (variables.steps ?? 0) + 1 }")
THREE_STATES = flow(
    {
        "a": {"run": COUNT + advance("b"), "to": ["b"]},
        "b": {"run": COUNT + advance("c"), "to": ["c"]},
        "c": {"run": COUNT},
    }
) | deployment({"inputs": {"n": "body.n"}})


def crash(api):
    api.server.stop(signal.SIGKILL)
    api.server.start()


def all_finished(api):
    def settled():
        return not any(
            api.get("/sessions", status=s, limit=1)["items"] for s in ("queued", "running")
        )

    until(settled, 120)
    return until(lambda: settled() and api.list("/sessions"))


def test_after_kills_under_load_each_acknowledged_delivery_has_one_finished_session(up, database):
    api = up(THREE_STATES, HOOKLINE_DATABASE_URL=database, HOOKLINE_LEASE="2s")
    numbers, acknowledged, in_doubt, done = count(), {}, [], threading.Event()
    serving = threading.Event()

    def load():
        while serving.wait() and not done.is_set():
            n = next(numbers)
            try:
                acknowledged[n] = api.fire("in", {"n": n}, key=str(n))
            except httpx2.TransportError:
                in_doubt.append(n)

    with ThreadPoolExecutor(16) as pool:
        senders = [pool.submit(load) for _ in range(16)]
        try:
            for round in (1, 2, 3):
                serving.set()
                until(lambda: len(acknowledged) >= 250 * round)  # noqa: B023
                api.server.popen.kill()
                serving.clear()
                api.server.popen.wait()
                api.server.start()
        finally:
            done.set()
            serving.set()
        for sender in senders:
            sender.result()

    survivors = {session["variables"]["n"]: session["id"] for session in all_finished(api)}
    assert acknowledged.items() <= survivors.items()

    # A sender repeats what it is unsure of, and sometimes what it need not.
    for n in [*in_doubt, *list(acknowledged)[::10]]:
        acknowledged[n] = api.fire("in", {"n": n}, key=str(n))
    sessions = all_finished(api)
    assert in_doubt
    assert sorted((s["variables"]["n"], s["id"]) for s in sessions) == sorted(acknowledged.items())
    assert {(s["status"], s["turn"], s["variables"]["steps"]) for s in sessions} == {
        ("completed", 1, 3)
    }


def test_timers_links_and_unsent_mail_outlive_a_kill(up, database):
    mailbox = Mailbox()
    nap = "if (trigger !== 'timeout') await tools.archmax_wait({ reason: 'Nap.', until: '2s' });"
    files = flow({"ask": review(approvers=["lead@example.com"]), **ENDINGS}) | flow(
        {"nap": {"run": nap}}, "nap"
    )
    api = up(
        files | config(channels={"mail": mailbox.channel}),
        HOOKLINE_DATABASE_URL=database,
        HOOKLINE_LEASE="2s",
    )
    asking, napping = api.run()["id"], api.run("nap")["id"]

    crash(api)
    mailbox.start()
    try:
        token = mailbox.link("lead@example.com").rpartition("/")[2]
    finally:
        mailbox.stop()
    crash(api)

    assert (
        api.http.post(f"{api.server.url}/decide/{token}", data={"choice": "paid"}).status_code
        == 200
    )
    assert [api.finished(id)["status"] for id in (asking, napping)] == ["completed"] * 2


def test_a_kill_repeats_only_the_model_call_whose_answer_was_not_committed(up, database, models):
    gate = threading.Event()
    script = models.script(
        "openai",
        [call("write_file", file_path="a", content="x"), Reply("Lost.", gate=gate), "Done."],
    )
    api = up(
        flow({"only": {}}) | config(models={"default": script.model}),
        HOOKLINE_DATABASE_URL=database,
        HOOKLINE_LEASE="2s",
    )
    id = api.start()
    until(lambda: len(script.asked) == 2)

    crash(api)
    gate.set()

    assert api.finished(id)["reply"] == "Done."
    assert script.asked[2].results == script.asked[1].results
    assert len(api.events(id, "file_changed")) == 1


def test_a_stop_hands_leases_back_so_that_nothing_waits_for_them(up, database, models):
    gate = threading.Event()
    script = models.script("openai", [Reply("Lost.", gate=gate), "Done."])
    api = up(
        flow({"only": {}}) | config(models={"default": script.model}),
        HOOKLINE_DATABASE_URL=database,
        HOOKLINE_LEASE="1h",
    )
    id = api.start()
    until(lambda: script.asked)

    assert api.server.stop() == 0
    gate.set()
    api.server.start()

    assert api.finished(id)["reply"] == "Done."


def test_a_frozen_runtime_writes_nothing_once_another_has_taken_over(up, database, models):
    gate = threading.Event()
    script = models.script(
        "openai", [Reply("From the frozen one.", gate=gate), "From the other.", "Woken."]
    )
    files = flow({"only": {}}) | config(models={"default": script.model})
    frozen = up(files, HOOKLINE_DATABASE_URL=database, HOOKLINE_LEASE="2s")
    id = frozen.start()
    until(lambda: script.asked)

    def freeze_outside_a_transaction():
        # With SQLite, a process frozen inside one holds the only write lock until it ends.
        frozen.server.popen.send_signal(signal.SIGSTOP)
        if database or is_unlocked(frozen.folder / ".hookline/hookline.db"):
            return True
        frozen.server.popen.send_signal(signal.SIGCONT)
        return False

    until(freeze_outside_a_transaction)
    other = up(files, HOOKLINE_DATABASE_URL=database, HOOKLINE_LEASE="2s")
    other.finished(id)
    gate.set()
    frozen.server.popen.send_signal(signal.SIGCONT)

    assert frozen.run()["reply"] == "Woken."
    assert [event["text"] for event in other.events(id, "assistant_message")] == ["From the other."]


def is_unlocked(file):
    with (
        closing(sqlite3.connect(file, timeout=0)) as connection,
        suppress(sqlite3.OperationalError),
    ):
        return connection.execute("BEGIN IMMEDIATE")
    return False


def test_a_lease_is_renewed_for_as_long_as_a_step_takes(up, database, models):
    gate = threading.Event()
    script = models.script("openai", [Reply("Slow.", gate=gate), "Asked twice."])
    nap = "if (trigger !== 'timeout') await tools.archmax_wait({ reason: 'Nap.', until: '5s' });"
    files = (
        flow({"only": {}})
        | flow({"nap": {"run": nap}}, "nap")
        | config(models={"default": script.model})
    )
    api = up(files, HOOKLINE_DATABASE_URL=database, HOOKLINE_LEASE="3s")
    id = api.start()
    until(lambda: script.asked)

    api.finished(api.start("nap"))
    gate.set()

    assert (api.finished(id)["reply"], len(script.asked)) == ("Slow.", 1)


def test_two_processes_on_one_database_start_each_delivery_once_and_keep_a_keys_turns_whole(
    up, database
):
    files = flow({"only": {"run": COUNT}}) | deployment({"key": "body.key"})
    apis = [up(files, HOOKLINE_DATABASE_URL=database) for _ in range(2)]
    copies = [(api, n) for n in range(100) for api in apis]

    with ThreadPoolExecutor(20) as pool:
        list(
            pool.map(
                lambda copy: copy[0].fire("in", {"key": copy[1] % 4}, key=str(copy[1])), copies
            )
        )

    sessions = all_finished(apis[0])
    assert [(session["turn"], session["variables"]["steps"]) for session in sessions] == [
        (25, 25)
    ] * 4


def test_while_postgresql_is_down_nothing_is_acknowledged_and_afterwards_all_goes_on(up):
    with Postgres(require(find_binaries(), "PostgreSQL")) as postgres:
        files = TRIVIAL | flow({"ask": review(), **ENDINGS}, "ask") | deployment()
        api = up(files, HOOKLINE_DATABASE_URL=postgres.new_database(), HOOKLINE_LEASE="2s")
        asking = api.run("ask")["id"]
        link = api.server.find(r"Link for anyone: (\S+)")[1]

        postgres.stop()
        refused = [api.hook("in", {}, key="k"), api.request("GET", "/sessions")]
        page = api.http.post(link, data={"choice": "paid"})
        postgres.start()

        assert [(each.status_code, each.headers["retry-after"]) for each in refused] == [
            (503, "5")
        ] * 2
        assert (page.status_code, "try again" in page.text) == (503, True)
        assert api.finished(api.fire("in", {}, key="k"))["status"] == "completed"
        assert api.decide(asking, "paid")["status"] == "completed"
        api.server.stop()
