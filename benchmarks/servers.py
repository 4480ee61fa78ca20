"""Runs a contender's server as a process of its own."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx2

from benchmarks.load import RunFailed

ROOT = Path(__file__).parent.parent
STARTUP_SECONDS = 60
SHUTDOWN_SECONDS = 30


@asynccontextmanager
async def serve(
    command: list[str], port: int, variables: dict[str, str]
) -> AsyncIterator[httpx2.AsyncClient]:
    """Runs `python -m <command>`, and yields a client for it once it is ready."""
    # The caller's own settings could point a contender at a real database or a cloud service.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HOOKLINE_", "DBOS"))}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", *command, "--port", str(port)),
        cwd=ROOT,
        env=inherited | variables,
        stdout=asyncio.subprocess.DEVNULL,
    )
    try:
        async with httpx2.AsyncClient(
            base_url=f"http://127.0.0.1:{port}", trust_env=False
        ) as client:
            await asyncio.wait_for(until_ready(process, client), STARTUP_SECONDS)
            yield client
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
