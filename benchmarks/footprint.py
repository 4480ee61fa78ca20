"""What Hookline costs when it does nothing: `--help`, starting, and standing idle."""

import subprocess
import tempfile
import time
from statistics import median

from benchmarks import orders
from benchmarks.servers import Backends
from benchmarks.setting import ENVIRONMENT, family, megabytes, processor_seconds, send, start
from tests.support.processes import HOOKLINE

ROUNDS = 5
IDLE_SECONDS = 20


def time_help() -> float:
    began = time.perf_counter()
    subprocess.run([HOOKLINE, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def time_start() -> float:
    """On a new data folder, and so with every migration."""
    with tempfile.TemporaryDirectory() as data:
        began = time.perf_counter()
        with start("up", ENVIRONMENT, "--data", data):
            return time.perf_counter() - began


def stand_idle(name: str, url: str | None) -> None:
    with (
        tempfile.TemporaryDirectory() as data,
        start("up", ENVIRONMENT, "--data", data, HOOKLINE_DATABASE_URL=url) as server,
    ):
        # Its sandbox workers start with the first scripts.
        send(server, map(orders.request, range(100)))
        time.sleep(3)
        before = processor_seconds(family(server))
        time.sleep(IDLE_SECONDS)
        share = (processor_seconds(family(server)) - before) / IDLE_SECONDS
        print(f"idle on {name}: {share:.1%} of a core, {megabytes(server):.0f} MB")


if __name__ == "__main__":
    print(f"--help: {median(time_help() for _ in range(ROUNDS)):.2f} s")
    print(f"up, to ready: {median(time_start() for _ in range(ROUNDS)):.2f} s")
    stand_idle("SQLite", None)
    with Backends() as backends:
        stand_idle("PostgreSQL", backends.postgres.new_database())
