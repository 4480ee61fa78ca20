"""A store with 1,000,000 parked sessions and their timers, against an empty one."""

import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import orders
from benchmarks.load import RunFailed
from benchmarks.servers import Backends
from benchmarks.setting import ENVIRONMENT, megabytes, send, start
from hookline_deployments.versions.directories import read_directory
from tests.support.api import Api
from tests.support.files import advance, flow
from tests.support.postgres import Postgres
from tests.support.processes import Process, write_files
from tests.support.waiting import until

PARKED = 1_000_000
TIMERS = 2000
TIMER_SECONDS = 20
WORKFLOWS = 6000
ROUNDS = 3
LISTS = (
    "/sessions",
    "/sessions?status=awaiting_input",
    "/sessions?status=failed",
    "/sessions?workflow=order",
    "/sessions?workflow=order&status=awaiting_input",
    "/sessions?workflow=flow&status=completed",
    "/sessions?key=parked-500000",
    "/workflows",
)
WAIT = "return tools.archmax_wait({ reason: 'For a month.', until: '30d' });"
WAITING = {"wait": {"run": f"if (trigger === 'manual') {WAIT} {advance('end')}", "to": ["end"]}}

_KEPT = """environment, workflow, incarnation, started_by, status,
    inbox_total, steps, epoch, version, cost"""
# Copies of a session that has really parked, each with a time of its own.
_COPY = f"""
INSERT INTO sessions (id, key, created_at, updated_at, due_at, snapshot, {_KEPT})
SELECT 'ses_' || md5('{{name}}' || n), '{{name}}-' || n, created_at - n, updated_at, {{due}},
    replace(snapshot, due_at::text, ({{due}})::text), {_KEPT}
FROM sessions, generate_series(1, {{count}}) n WHERE id = '{{id}}' ORDER BY 1;
INSERT INTO events SELECT 'ses_' || md5('{{name}}' || n), seq, type, data
FROM events, generate_series(1, {{count}}) n WHERE session = '{{id}}' ORDER BY 1, 2
"""
_LATENESS = """
SELECT count(*), max(updated_at - ({due})) FROM sessions, generate_series(1, {count}) n
WHERE id = 'ses_' || md5('timer' || n) AND status = 'completed'
"""


def rate(server: Process, first: int) -> float:
    api, requests = Api(server), [orders.request(first + n) for n in range(WORKFLOWS)]
    began = time.perf_counter()
    send(server, requests)
    until(lambda: not any(api.get("/sessions", status=s)["items"] for s in ("queued", "running")))
    seconds = time.perf_counter() - began
    if any(api.get("/sessions", status=status)["items"] for status in ("failed", "rejected")):
        raise RunFailed("a session did not complete")
    return WORKFLOWS / seconds


def time_lists(api: Api) -> None:
    for path in LISTS:
        answers = [api.request("GET", path).raise_for_status() for _ in range(5)]
        print(f"{median(a.elapsed.total_seconds() for a in answers) * 1000:6.0f} ms  {path}")


def time_timers(postgres: Postgres, url: str, id: str) -> None:
    due = f"{int(time.time() + 2) * 1000} + n * {TIMER_SECONDS * 1000 // TIMERS}"
    postgres.sql(url, _COPY.format(name="timer", due=due, count=TIMERS, id=id))
    time.sleep(TIMER_SECONDS + 4)
    fired, late = postgres.sql(url, _LATENESS.format(due=due, count=TIMERS))[0].split("|")
    print(f"{fired} of {TIMERS} timers ended their sessions, at most {late} ms after their time")


def main() -> None:
    with Backends() as backends, tempfile.TemporaryDirectory() as scratch:
        postgres, files = backends.postgres, flow(WAITING | {"end": {"run": ""}})
        folder = write_files(Path(scratch), read_directory(ENVIRONMENT) | files)
        urls = postgres.new_database(), postgres.new_database()
        with (
            start("up", folder, HOOKLINE_DATABASE_URL=urls[0]) as empty,
            start("up", folder, HOOKLINE_DATABASE_URL=urls[1]) as full,
        ):
            id = Api(full).run()["id"]
            postgres.sql(
                urls[1], _COPY.format(name="parked", due="due_at + n", count=PARKED, id=id)
            )
            for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
                postgres.sql(urls[1], statement)
            rounds = [[rate(s, n * WORKFLOWS) for s in (empty, full)] for n in range(ROUNDS + 1)]
            # The first warms up.
            rates = [median(own) for own in zip(*rounds[1:], strict=True)]
            print(f"workflows a second: {rates[0]:.0f} empty, {rates[1]:.0f} full")
            print(f"megabytes: {megabytes(empty):.0f} empty, {megabytes(full):.0f} full")
            time_lists(Api(full))
            time_timers(postgres, urls[1], id)


if __name__ == "__main__":
    main()
