"""What one workflow costs each process, and what it has PostgreSQL write."""

import tempfile
import time
from contextlib import ExitStack

import psutil

from benchmarks import orders
from benchmarks.servers import Backends
from benchmarks.setting import (
    ENVIRONMENT,
    family,
    postgres_family,
    processor_seconds,
    publish,
    send,
    start,
)
from tests.support.processes import Process
from tests.support.waiting import until

WARM_UP, WORKFLOWS = 1000, 8000
COMPLETED = "SELECT count(*) FROM sessions WHERE status = 'completed'"
BYTES = "SELECT pg_current_wal_lsn() - '0/0', pg_database_size(current_database())"


def measure(backends: Backends, url: str, servers: dict[str, Process]) -> None:
    postgres = backends.postgres
    first, last = (list(servers.values())[end] for end in (0, -1))

    def complete(numbers: range) -> dict[str, float]:
        """The totals so far, in milliseconds and kilobytes."""
        send(first, map(orders.request, numbers))
        until(lambda: time.sleep(1) or postgres.sql(url, COMPLETED) == [str(numbers.stop)], 300)
        groups = {name: family(server)[:1] for name, server in servers.items()}
        groups |= {"sandbox": family(last)[1:], "PostgreSQL": postgres_family(postgres)}
        groups["Kafka"] = [each for each in psutil.Process().children() if each.name() == "java"]
        totals = {f"ms {name}": processor_seconds(own) * 1000 for name, own in groups.items()}
        logged, stored = map(int, postgres.sql(url, BYTES)[0].split("|"))
        return totals | {"kB logged": logged / 1000, "kB stored": stored / 1000}

    before, after = complete(range(WARM_UP)), complete(range(WARM_UP, WARM_UP + WORKFLOWS))
    print(*(f"{(after[name] - before[name]) / WORKFLOWS:.2f} {name}" for name in after), sep=", ")


def main() -> None:
    with Backends() as backends, tempfile.TemporaryDirectory() as data:
        url = backends.postgres.new_database()
        with start("up", ENVIRONMENT, "--data", data, HOOKLINE_DATABASE_URL=url) as server:
            measure(backends, url, {"up": server})
        url = backends.postgres.new_database()
        variables = publish(url) | backends.kafka.new_topics()
        with ExitStack() as stack:
            roles = ("gateway", "runtime")
            servers = {r: stack.enter_context(start("serve", r, **variables)) for r in roles}
            measure(backends, url, servers)


if __name__ == "__main__":
    main()
