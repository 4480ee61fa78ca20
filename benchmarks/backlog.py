"""Intake, and memory, while one process also works off a backlog of 50,000 sessions."""

import tempfile

from benchmarks import orders
from benchmarks.load import RunFailed, percentile_ms
from benchmarks.servers import Backends
from benchmarks.setting import ENVIRONMENT, Memory, publish, send, start

BACKLOG = 50_000
REQUESTS = 30_000
QUEUED = "SELECT count(*) FROM sessions WHERE status = 'queued'"


def main() -> None:
    with Backends() as backends, tempfile.TemporaryDirectory() as data:
        url = backends.postgres.new_database()
        publish(url)
        with start("serve", "gateway", HOOKLINE_DATABASE_URL=url) as gateway:
            send(gateway, map(orders.request, range(BACKLOG)))

        requests = [orders.request(BACKLOG + number) for number in range(REQUESTS)]
        server = start("up", ENVIRONMENT, "--data", data, HOOKLINE_DATABASE_URL=url)
        with server, Memory(server) as memory:
            answers = send(server, requests)
            [left] = map(int, backends.postgres.sql(url, QUEUED))
    if left == 0:
        raise RunFailed("the backlog was gone before the requests were")
    third = len(memory.samples) // 3
    thirds = [max(memory.samples[n * third : (n + 1) * third]) for n in range(3)]
    print(f"answers: p50 {percentile_ms(answers, 50):.0f}, p99 {percentile_ms(answers, 99):.0f} ms")
    print(f"{left:,} were queued at the end, and {BACKLOG + REQUESTS - left:,} had been taken")
    print("most megabytes in each third of the run:", *(f"{each:.0f}" for each in thirds))


if __name__ == "__main__":
    main()
