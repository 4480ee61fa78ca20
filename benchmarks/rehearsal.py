"""How long `hookline rehearse` takes for 10,000 deliveries that came through the real hook."""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import load
from tests.support.api import SECRET, Api, signed
from tests.support.files import TRIVIAL, deployment
from tests.support.postgres import Postgres, find_binaries
from tests.support.processes import API_KEY, HOOKLINE, Process, hookline, write_files
from tests.support.waiting import until

DELIVERIES = 10_000
ROUTES = 10
ROUNDS = 3


def routes(amount: str) -> dict[str, str]:
    inputs = {"amount": amount, "customer": "body.customer.email"}
    wanted = (f"body.kind == {n} && body.amount > 0" for n in range(ROUTES))
    return deployment(*({"when": when, "key": "body.id", "inputs": inputs} for when in wanted))


def request(number: int, size: int) -> bytes:
    lines = [{"sku": f"item-{n:06}", "count": 1, "note": "x" * 50} for n in range(size // 100)]
    order = {"id": number, "kind": number % ROUTES, "amount": number + 1, "lines": lines}
    body = json.dumps(order | {"customer": {"email": f"{number}@example.org"}}).encode()
    headers = signed(body) | {"content-type": "application/json", "content-length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST /hooks/default/in HTTP/1.1\r\nhost: x\r\n{head}\r\n".encode() + body


def measure(folder: Path, database: str | None, size: int) -> list[float]:
    """From the start of the process to its end. Every delivery's inputs change."""
    write_files(folder, TRIVIAL | routes("body.amount"))
    keys = {"HOOKLINE_API_KEY": API_KEY, "HOOKLINE_SECRET_HOOK": SECRET}
    times = []
    with Process("up", folder, "--port", 0, HOOKLINE_DATABASE_URL=database, **keys) as server:
        requests = [request(number, size) for number in range(DELIVERIES)]
        asyncio.run(load.send([urlsplit(server.url).port or 0], requests, 32))
        api = Api(server)
        until(lambda: not any(api.list("/sessions", status=s) for s in ("queued", "running")))
        write_files(folder, routes("body.amount * 100"))
        for _ in range(ROUNDS):
            began = time.perf_counter()
            done = hookline(
                "rehearse", folder, "--json", program=HOOKLINE, HOOKLINE_URL=server.url, **keys
            )
            times.append(time.perf_counter() - began)
            assert json.loads(done.stdout)["counts"]["changed_inputs"] == DELIVERIES
    return times


def main() -> None:
    binaries = find_binaries() or sys.exit("Install PostgreSQL: no `initdb` was found.")
    print(f"{'':<24}{'median s':>10}{'worst s':>10}")
    with Postgres(binaries) as postgres:
        for size in (1000, 25_000):
            for name, database in (("SQLite", None), ("PostgreSQL", postgres.new_database())):
                with tempfile.TemporaryDirectory() as folder:
                    times = measure(Path(folder), database, size)
                label = f"{size // 1000} kB, {name}"
                print(
                    f"{label:<24}{statistics.median(times):>10.1f}{max(times):>10.1f}", flush=True
                )


if __name__ == "__main__":
    main()
