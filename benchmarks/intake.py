"""Webhooks acknowledged a second by a gateway alone, against a bare handler."""

import argparse
import asyncio
import json
import time
from statistics import median

import uvloop

from benchmarks import orders
from benchmarks.contenders import fresh_database
from benchmarks.load import RunFailed, send
from benchmarks.servers import Backends, serve
from benchmarks.setting import publish
from tests.support.postgres import free_port

WARM_UP = 500
CONNECTIONS = 64
# Each with its requests, how many of them, and the contender that it is held against.
CONTENDERS = {
    "bare": (orders.request, 15_000, None),
    "postgres": (orders.request, 15_000, "bare"),
    "kafka": (orders.request, 15_000, "bare"),
    "postgres-25kB": (orders.large_request, 4000, "postgres"),
}


async def measure(backends: Backends, name: str) -> float:
    request, count, _ = CONTENDERS[name]
    requests, port = [request(number) for number in range(1, WARM_UP + count + 1)], free_port()
    async with fresh_database(backends.postgres) as (url, database):
        command, variables = ["benchmarks.bare_server", url], {}
        if name != "bare":
            command = ["hookline_cli", "serve", "gateway"]
            variables = publish(url)
            variables |= backends.kafka.new_topics() if name == "kafka" else {}
        async with serve(command, port, variables):
            await send([port], requests[:WARM_UP], CONNECTIONS)
            started = time.perf_counter()
            answers = await send([port], requests[WARM_UP:], CONNECTIONS)
            seconds = time.perf_counter() - started
        if name != "bare" and any(len(json.loads(a.body)["sessions"]) != 1 for a in answers):
            raise RunFailed(f"a request to {name} did not fire exactly one route")
        if name == "kafka":
            topic = f"{variables['HOOKLINE_KAFKA_PREFIX']}firings"
            stored = len(await asyncio.to_thread(backends.kafka.read, topic))
        else:
            stored = await database.fetchval("SELECT count(*) FROM deliveries")
        if stored != len(requests):
            raise RunFailed(f"{name} stored {stored} deliveries, not {len(requests)}")
    return count / seconds


async def compete(backends: Backends, names: list[str], rounds: int) -> None:
    rates: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(rounds):
        for name in names:
            rates[name].append(await measure(backends, name))
    print(f"\n{'Intake alone':<20}{'requests/s':>14}")
    for name, own in rates.items():
        other = CONTENDERS[name][2]
        ratio = f"{median(own) / median(rates[other]):>8.2f}x {other}" if other in rates else ""
        print(f"{name:<20}{median(own):>14.0f}{ratio}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.intake", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    options = parser.parse_args()
    with Backends() as backends:
        uvloop.run(compete(backends, options.only, options.rounds))
