"""The drill passes a sound cluster, and its audit notices each way of going wrong."""

import json
import signal
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx2

from hookline_cli.drill.faults import plan_faults
from tests.support.processes import Process, hookline
from tests.support.waiting import until

SMALL = ("--gateways", 1, "--runtimes", 1)


def test_a_drill_on_sqlite_passes_and_leaves_nothing(tmp_path):
    arguments = ("--deliveries", 300, "--faults", 3, "--seed", 1, "--json")

    done = hookline("drill", *arguments, TMPDIR=tmp_path)

    report = json.loads(done.stdout)
    assert (done.returncode, report["acknowledged"], report["faults"]) == (0, 300, 3), done.stderr
    kinds = ("lost", "doubled", "stuck", "out_of_order", "repeated_writes")
    assert (report["findings"], report["writes"]) == ({kind: [] for kind in kinds}, 150)
    assert ("fault 3:" in done.stderr, list(tmp_path.iterdir())) == (True, [])


def test_the_audit_notices_what_is_planted_in_the_store(tmp_path):
    arguments = ("--deliveries", 400, "--faults", 0, "--patience", 20, *SMALL)
    job = "(SELECT verdicts->>'$[0].session' FROM deliveries WHERE sender_id = '{}')"
    plants = [
        f"DELETE FROM sessions WHERE id = {job.format(1)}",
        "DELETE FROM deliveries WHERE sender_id = '399'",
        f"UPDATE sessions SET status = 'running' WHERE id = {job.format(3)}",
        f'UPDATE events SET data = replace(data, \'"third"]\', \'"third","third"]\') '
        f"WHERE session = {job.format(4)}",
        "UPDATE events SET data = replace(data, '[5,37,', '[37,5,')",
    ]

    with Process("drill", *arguments, serves=False, TMPDIR=tmp_path) as drill:
        data = Path(drill.find(r"SQLite \(in (.*)\)")[1])
        httpx2.post(drill.find(r"writing to (\S+)")[1] + "/payments/6", trust_env=False)
        drill.find("auditing")
        with closing(sqlite3.connect(data / "hookline.db", timeout=30)) as store, store:
            unfinished = "SELECT count(*) FROM sessions WHERE status <> 'completed'"
            until(lambda: store.execute(unfinished).fetchall() == [(0,)])
            drill.popen.send_signal(signal.SIGSTOP)
            assert all(store.execute(plant).rowcount for plant in plants)
        drill.popen.send_signal(signal.SIGCONT)

        assert drill.popen.wait(120) == 1
        lines = [" ".join(line.split()) for line in drill.output.splitlines()]
    assert lines[-7:-2] == [
        "lost 2 such as delivery 1, 399",
        "started twice 1 such as delivery 4",
        "stuck 1 such as delivery 3",
        "out of order 1 such as delivery 5",
        "repeated writes 1 such as delivery 6",
    ]
    assert (lines[-2].startswith("FAILED"), (data / "runtime-1.log").exists()) == (True, True)


def test_an_interrupted_drill_ends_its_processes_and_spares_the_rest_of_the_database(
    direct, postgres
):
    tables = "SELECT schemaname, tablename FROM pg_tables ORDER BY 1, 2"
    others = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() OFFSET 1"
    before = postgres.sql(direct.database, tables)

    with Process("drill", "--faults", 100, *SMALL, serves=False, **direct.variables) as drill:
        drill.find("fault 1:")
        assert drill.stop(signal.SIGINT) == 1

    assert postgres.sql(direct.database, tables) == before
    assert postgres.sql(direct.database, "SELECT name FROM environments") == []
    until(lambda: not postgres.sql(direct.database, others))


def test_a_drill_names_a_kafka_that_it_cannot_reach():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = hookline("drill", "--kafka-brokers", f"127.0.0.1:{closed.getsockname()[1]}")

    assert (done.returncode, "Kafka is unavailable" in done.stderr) == (1, True)


def test_a_seed_fixes_the_faults_and_each_falls_within_the_load():
    plan = plan_faults(seed=7, count=50, deliveries=20_000, members=4)

    assert plan == plan_faults(7, 50, 20_000, 4) != plan_faults(8, 50, 20_000, 4)
    assert all(400 * n < fault.after < fault.stretch_end for n, fault in enumerate(plan))
    assert {(fault.kind, fault.member < 2) for fault in plan} == {
        (kind, is_gateway) for kind in ("kill", "freeze", "stop") for is_gateway in (True, False)
    }
