"""Ten minutes at full load on PostgreSQL, while retention purges what is a minute old."""

import argparse
import re
import tempfile
import time
from itertools import count, takewhile

import httpx2

from benchmarks import orders
from benchmarks.load import percentile_ms
from benchmarks.servers import Backends
from benchmarks.setting import (
    ENVIRONMENT,
    family,
    megabytes,
    postgres_family,
    processor_seconds,
    send,
    start,
)
from tests.support.processes import Process

SIZES = """
SELECT pg_database_size(current_database()) / 1e6, pg_current_wal_lsn() - '0/0', count(*)
FROM sessions
"""
HEADINGS = "minute workflows/s p99-ms MB kept database-MB log-kB server-ms database-ms"


def completed(server: Process) -> float:
    metrics = httpx2.get(f"{server.url}/metrics", trust_env=False, timeout=30).text
    return sum(map(float, re.findall(r'^hookline_turns_total.*"completed".* (.+)', metrics, re.M)))


def main(minutes: int) -> None:
    with Backends() as backends, tempfile.TemporaryDirectory() as data:
        postgres, numbers = backends.postgres, count()
        url = postgres.new_database()
        variables = {"HOOKLINE_DATABASE_URL": url, "HOOKLINE_RETENTION": "1m"}
        with start("up", ENVIRONMENT, "--data", data, **variables) as server:

            def readings() -> list[float]:
                size, logged, kept = map(float, postgres.sql(url, SIZES)[0].split("|"))
                times = map(processor_seconds, (family(server), postgres_family(postgres)))
                return [size, kept, time.monotonic(), completed(server), logged, *times]

            print("The last three are for one workflow.", HEADINGS, sep="\n")
            before = readings()
            for minute in range(1, minutes + 1):
                end = time.monotonic() + 60
                due = takewhile(lambda _, end=end: time.monotonic() < end, numbers)
                answers = send(server, map(orders.request, due))
                size, kept, *totals = now = readings()
                seconds, done, logged, *times = (
                    a - b for a, b in zip(totals, before[2:], strict=True)
                )
                whole = (
                    minute,
                    done / seconds,
                    percentile_ms(answers, 99),
                    megabytes(server),
                    kept,
                    size,
                )
                each = (logged / done / 1000, *(spent / done * 1000 for spent in times))
                print(*(f"{n:.0f}" for n in whole), *(f"{n:.2f}" for n in each), flush=True)
                before = now


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    main(parser.parse_args().minutes)
