"""Times one contender, from the first webhook to the last completed workflow."""

import asyncio
import time
from statistics import median
from typing import NamedTuple

from benchmarks import orders
from benchmarks.contenders import Running
from benchmarks.load import Answer, RunFailed, percentile_ms, send

WARM_UP_WORKFLOWS = 300
POLL_SECONDS = 0.02
PATIENCE_SECONDS = 600
ALONE = 30
REST_SECONDS = 0.05


class Figures(NamedTuple):
    workflows_per_second: float
    intake_p50_ms: float
    intake_p99_ms: float
    alone_ms: float
    """From one request on an idle server to its completed workflow."""


async def measure(server: Running, workflows: int, connections: int) -> Figures:
    workflows, warm_up = workflows // server.slowness, WARM_UP_WORKFLOWS // server.slowness
    numbers = range(1, warm_up + ALONE + workflows + 1)
    requests = [orders.request(number) for number in numbers]
    await complete(server, requests[:warm_up], connections, warm_up)

    alone = []
    for done in range(warm_up, warm_up + ALONE):
        await asyncio.sleep(REST_SECONDS)
        started = time.perf_counter()
        await complete(server, [requests[done]], 1, done + 1, poll_seconds=0.001)
        alone.append((time.perf_counter() - started) * 1000)

    started = time.perf_counter()
    answers = await complete(server, requests[-workflows:], connections, len(requests))
    seconds = time.perf_counter() - started

    total, expected = await server.fetch_total(answers[-1].body), orders.total(numbers[-1])
    if total != expected:
        raise RunFailed(f"the last order came to {total!r}, not {expected}")
    p50, p99 = (percentile_ms(answers, rank) for rank in (50, 99))
    return Figures(workflows / seconds, p50, p99, median(alone))


async def complete(
    server: Running,
    requests: list[bytes],
    connections: int,
    expected: int,
    poll_seconds: float = POLL_SECONDS,
) -> list[Answer]:
    """Sends the requests, then waits until the database holds `expected` completed workflows."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    answers = await asyncio.wait_for(send(server.ports, requests, connections), PATIENCE_SECONDS)
    while (completed := await server.count_completed()) != expected:
        if completed > expected or time.monotonic() > deadline:
            raise RunFailed(f"{completed} workflows completed, not {expected}")
        await asyncio.sleep(poll_seconds)
    return answers
