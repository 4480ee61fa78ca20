"""The process of one evaluation: a job comes in, and each case's result goes out as a line."""

import asyncio
import os
import sys
from typing import IO

import msgspec

from hookline.services.secrets import Secrets
from hookline.telemetry.logs import LogSettings, configure_logs
from hookline_deployments.cases.finding import chosen_cases
from hookline_deployments.cases.results import Order
from hookline_deployments.versions.version import read_version
from hookline_runtime.cases.evaluator import Job
from hookline_runtime.cases.runner import Runner

NICENESS = 10


async def _run(job: Job, out: IO[str]) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def stop() -> None:
        loop.remove_reader(sys.stdin)
        task.cancel()

    # Its input ends when it is cancelled, and also when its server dies.
    loop.add_reader(sys.stdin, stop)
    version, order = read_version(job.version), Order.model_validate_json(job.asked)
    runner = Runner(version, Secrets(job.variables), order)
    for case in chosen_cases(version, order):
        print((await runner.run(case)).model_dump_json(), file=out, flush=True)


def main() -> None:
    os.nice(NICENESS)
    # What a plugin prints must not pass for a result.
    out = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    if not (line := sys.stdin.buffer.readline()).endswith(b"\n"):
        return
    job = msgspec.json.decode(line, type=Job)
    log_format = job.variables.get("HOOKLINE_LOG_FORMAT", "text")
    configure_logs(LogSettings.model_validate({"log_format": log_format, "log_level": "error"}))
    try:
        asyncio.run(_run(job, out))
    except asyncio.CancelledError:
        sys.exit(1)


if __name__ == "__main__":
    main()
