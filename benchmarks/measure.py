"""Times one contender, from the first webhook to the last completed workflow."""

import asyncio
import time
from statistics import quantiles
from typing import NamedTuple

from benchmarks import orders
from benchmarks.contenders import Running
from benchmarks.load import Answer, RunFailed, send

WARM_UP_WORKFLOWS = 300
POLL_SECONDS = 0.02
PATIENCE_SECONDS = 600


class Figures(NamedTuple):
    workflows_per_second: float
    intake_p50_ms: float
    intake_p99_ms: float


async def measure(server: Running, workflows: int, connections: int) -> Figures:
    numbers = range(1, WARM_UP_WORKFLOWS + workflows + 1)
    requests = [orders.request(number) for number in numbers]
    await complete(server, requests[:WARM_UP_WORKFLOWS], connections, WARM_UP_WORKFLOWS)

    started = time.perf_counter()
    answers = await complete(server, requests[WARM_UP_WORKFLOWS:], connections, len(requests))
    seconds = time.perf_counter() - started

    total, expected = await server.fetch_total(answers[-1].body), orders.total(numbers[-1])
    if total != expected:
        raise RunFailed(f"the last order came to {total!r}, not {expected}")
    percentiles = quantiles((a.seconds * 1000 for a in answers), n=100, method="inclusive")
    return Figures(workflows / seconds, percentiles[49], percentiles[98])


async def complete(
    server: Running, requests: list[bytes], connections: int, expected: int
) -> list[Answer]:
    """Sends the requests, then waits until the database holds `expected` completed workflows."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    answers = await asyncio.wait_for(send(server.ports, requests, connections), PATIENCE_SECONDS)
    while (completed := await server.count_completed()) != expected:
        if completed > expected or time.monotonic() > deadline:
            raise RunFailed(f"{completed} workflows completed, not {expected}")
        await asyncio.sleep(POLL_SECONDS)
    return answers
