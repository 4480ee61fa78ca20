"""How soon another key's firing starts, while 10,000 are held behind one key."""

import hmac
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from benchmarks.load import send
from tests.support.api import SECRET, Api
from tests.support.files import ENDINGS, deployment, flow, review
from tests.support.postgres import Postgres, find_binaries
from tests.support.processes import API_KEY, Process, write_files

QUEUED = 10_000
PROBES = 20
BY_SHOP = {"key": "body.shop"}
ROUTES = {
    "concurrency": {"concurrency": {"limit": 1} | BY_SHOP},
    "throttle": {"throttle": {"limit": 20, "per": "1s"} | BY_SHOP},
    "one session": BY_SHOP,
}


def request() -> bytes:
    body = json.dumps({"shop": "busy"}).encode()
    signature = hmac.digest(SECRET.encode(), body, "sha256").hex()
    head = "POST /hooks/default/in HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    return f"{head}Content-Length: {len(body)}\r\nX-Signature: {signature}\r\n\r\n".encode() + body


def probe(api: Api, shop: str) -> float:
    sent = time.perf_counter()
    session = api.rested(api.fire("in", {"shop": shop}))
    assert session["status"] == "awaiting_decision", session
    return (time.perf_counter() - sent) * 1000


def measure(route: dict, database: str | None) -> list[float]:
    variables = {"HOOKLINE_API_KEY": API_KEY, "HOOKLINE_SECRET_HOOK": SECRET}
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), flow({"ask": review(), **ENDINGS}) | deployment(route))
        with Process("up", folder, "--port", 0, HOOKLINE_DATABASE_URL=database, **variables) as up:
            uvloop.run(send([int(up.url.rpartition(":")[2])], [request()] * QUEUED, 64))
            return [probe(Api(up), f"shop-{number}") for number in range(PROBES)]


def main() -> None:
    binaries = find_binaries() or sys.exit("Install PostgreSQL: no `initdb` was found.")
    print(f"{'Held by':<14}{'on':<12}{'median ms':>10}{'worst ms':>10}")
    with Postgres(binaries) as postgres:
        for name, route in ROUTES.items():
            for store, database in (("SQLite", None), ("PostgreSQL", postgres.new_database())):
                times = measure(route, database)
                print(f"{name:<14}{store:<12}{statistics.median(times):>10.0f}{max(times):>10.0f}")


if __name__ == "__main__":
    main()
