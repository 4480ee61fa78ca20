"""Runs a contender's server as a process of its own."""

import asyncio
import os
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path

import httpx2

from benchmarks.load import RunFailed
from tests.support.kafka import Kafka, find_jars
from tests.support.postgres import Postgres, find_binaries

ROOT = Path(__file__).parent.parent
STARTUP_SECONDS = 60
SHUTDOWN_SECONDS = 30


class Backends(ExitStack):
    """Each is started when it is first asked for, and stopped with the `with` block."""

    @cached_property
    def postgres(self) -> Postgres:
        binaries = find_binaries() or sys.exit("Install PostgreSQL: no `initdb` was found.")
        return self.enter_context(Postgres(binaries))

    @cached_property
    def kafka(self) -> Kafka:
        return self.enter_context(Kafka(find_jars()))


@asynccontextmanager
async def serve(
    command: list[str], port: int, variables: dict[str, str]
) -> AsyncIterator[httpx2.AsyncClient]:
    """Runs `python -m <command>`, and yields a client for it once it is ready."""
    # The caller's own settings could point a contender at a real database or a cloud service.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HOOKLINE_", "DBOS"))}
    with tempfile.TemporaryFile("w+") as log:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", *command, "--port", str(port)),
            cwd=ROOT,
            env=inherited | {name: str(value) for name, value in variables.items()},
            stdout=log,
            stderr=log,
        )
        try:
            url = f"http://127.0.0.1:{port}"
            async with httpx2.AsyncClient(base_url=url, trust_env=False) as client:
                await asyncio.wait_for(until_ready(process, client), STARTUP_SECONDS)
                yield client
        except Exception:
            log.seek(0)
            sys.stderr.writelines(log.readlines()[-20:])
            raise
        finally:
            await stop(process)


async def until_ready(process: asyncio.subprocess.Process, client: httpx2.AsyncClient) -> None:
    while process.returncode is None:
        with suppress(httpx2.TransportError):
            if (await client.get("/readyz")).status_code == 200:
                return
        await asyncio.sleep(0.1)
    raise RunFailed(f"the server exited with status {process.returncode} before it was ready")


async def stop(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()
    try:
        await asyncio.wait_for(process.wait(), SHUTDOWN_SECONDS)
    except TimeoutError:
        process.kill()
        raise RunFailed("the server ignored SIGTERM") from None
