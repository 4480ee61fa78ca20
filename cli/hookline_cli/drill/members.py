"""The drill's processes: the real `hookline serve`, started again whenever it ends."""

import asyncio
import re
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import httpx2

_ADDRESS = re.compile(rb"listening at (http://[0-9.:]+)")


class Member:
    def __init__(self, role: str, number: int, data: Path, variables: Mapping[str, str]) -> None:
        self.role = role
        self.name = f"{role} {number}"
        self.url: str | None = None
        self.ready = asyncio.Event()
        """Clear from a fault until the process has recovered from it."""
        self.crashes = 0
        """How often it ended without being told to, or failed to stop cleanly."""
        storage = () if "HOOKLINE_DATABASE_URL" in variables else ("--data", str(data))
        self._command = ("-m", "hookline_cli", "serve", role, "--port", "0", *storage)
        self._variables = variables
        self._log = data / f"{role}-{number}.log"
        self._expected_status: int | None = None

    async def supervise(self) -> None:
        """Runs until it is cancelled."""
        while True:
            with self._log.open("ab") as log:
                start = log.tell()
                # In a session of its own, so that Ctrl-C reaches the drill alone.
                self._process = process = await asyncio.create_subprocess_exec(
                    *(sys.executable, *self._command),
                    env=self._variables,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            try:
                await self._await_readiness(start)
                self.crashes += await process.wait() != self._expected_status
            finally:
                self.ready.clear()
                self.url = self._expected_status = None
                self._signal(signal.SIGKILL)
                await process.wait()

    def end(self, how: signal.Signals) -> None:
        self.ready.clear()
        self._expected_status = 0 if how is signal.SIGTERM else -how
        self._signal(how)

    def freeze(self, seconds: float) -> None:
        self.ready.clear()
        self._signal(signal.SIGSTOP)
        asyncio.get_running_loop().call_later(seconds, self._thaw)

    def _thaw(self) -> None:
        self._signal(signal.SIGCONT)
        self.ready.set()

    def _signal(self, number: signal.Signals) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                self._process.send_signal(number)

    async def _await_readiness(self, log_start: int) -> None:
        async with loopback_client() as http:
            while self._process.returncode is None and not self.ready.is_set():
                await asyncio.sleep(0.1)
                with self._log.open("rb") as log, suppress(httpx2.TransportError):
                    log.seek(log_start)
                    if address := _ADDRESS.search(log.read()):
                        self.url = address[1].decode()
                        if (await http.get(f"{self.url}/readyz")).is_success:
                            self.ready.set()


def loopback_client(key: str = "", seconds: float = 3) -> httpx2.AsyncClient:
    # There is no TLS on loopback, and loading certificates would slow each client's start.
    headers = {"authorization": f"Bearer {key}"} if key else {}
    return httpx2.AsyncClient(headers=headers, timeout=seconds, trust_env=False, verify=False)
