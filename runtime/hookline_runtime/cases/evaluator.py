"""Carries out the evaluations that the API has queued, each in a process of its own.

There its sessions stay out of the server's metrics and logs, and cannot slow real ones down.
"""

import asyncio
import sys
from contextlib import suppress

import msgspec
from msgspec import Struct

from hookline.core.errors import Unavailable
from hookline.services.secrets import Secrets
from hookline.store.environments.evaluations import Evaluation
from hookline.store.environments.versions import StoredVersion
from hookline.store.store import Store
from hookline_deployments.cases.results import CaseResult

STOP_SECONDS = 5
MAX_RESULT_BYTES = 1 << 28


class Job(Struct):
    """What the worker reads from its standard input, which then stays open while it is wanted."""

    id: str
    environment: str
    files: dict[str, bytes]
    values: dict[str, str]
    asked: str
    variables: dict[str, str]

    @property
    def version(self) -> StoredVersion:
        return StoredVersion(self.id, self.environment, self.files, self.values)


async def serve_evaluations(store: Store, secrets: Secrets) -> None:
    """Runs until it is cancelled."""
    while True:
        with suppress(Unavailable):
            while evaluation := await store.evaluations.claim():
                await _carry_out(store, secrets, evaluation)
        await store.signals.evaluations_due.wait()


async def _carry_out(store: Store, secrets: Secrets, evaluation: Evaluation) -> None:
    id, environment, files, values = await store.versions.get(evaluation.version)
    job = Job(id, environment, dict(files), dict(values), evaluation.asked, dict(secrets.variables))
    pipe = asyncio.subprocess.PIPE
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", f"{__package__}.worker"),
        stdin=pipe, stdout=pipe, limit=MAX_RESULT_BYTES, start_new_session=True,
    )  # fmt: skip
    assert worker.stdin and worker.stdout
    worker.stdin.write(msgspec.json.encode(job) + b"\n")
    reading = asyncio.create_task(_keep_results(store, evaluation, worker.stdout))
    try:
        pause = min(store.lease / 3000, 1)
        while not reading.done() and await store.evaluations.renew(evaluation.id):
            await asyncio.wait([reading], timeout=pause)
        if reading.done():
            reading.result()
    finally:
        reading.cancel()
        worker.stdin.close()
        try:
            await asyncio.wait_for(worker.wait(), STOP_SECONDS)
        except TimeoutError:
            worker.kill()


async def _keep_results(store: Store, evaluation: Evaluation, lines: asyncio.StreamReader) -> None:
    id, verdicts = evaluation.id, []
    while (line := await lines.readline()).endswith(b"\n"):
        result = CaseResult.model_validate_json(line)
        await store.evaluations.add(id, result.verdict, result.cost, line.decode())
        verdicts.append(result.verdict)
    if len(verdicts) < evaluation.total:
        await store.evaluations.finish(
            id, "interrupted", "its process ended. See the server's log."
        )
    else:
        await store.evaluations.finish(id, "failed" if "failed" in verdicts else "passed")
