"""One worker process, and the requests that are waiting on it."""

import asyncio
import signal
import sys
from pathlib import Path

import quickjs

import hookline
from hookline.core.errors import Unavailable

_BOOT = """
import sys
sys.path += sys.argv[2:]
from {module} import main
main(float(sys.argv[1]))
"""


class Worker(asyncio.SubprocessProtocol):
    """Answers as `worker.py` describes, or with `killed` by its own timer, or with `died`."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[int, asyncio.Future[tuple[str, str]]] = {}
        self._outgoing: list[str] = []
        self._incoming = bytearray()
        self.exited: asyncio.Future[str] = self._loop.create_future()

    @classmethod
    async def start(
        cls, slice_seconds: float, module: str = "hookline.services.sandbox.worker"
    ) -> "Worker":
        roots = (str(Path(package.__path__[0]).parent) for package in (hookline, quickjs))
        boot = _BOOT.format(module=module)
        command = (sys.executable, "-I", "-S", "-c", boot, str(slice_seconds), *roots)
        try:
            loop = asyncio.get_running_loop()
            _, worker = await loop.subprocess_exec(cls, *command, env={}, stderr=None)
        except OSError as error:
            # No fault of the script's: its step waits, and is tried again.
            raise Unavailable(f"cannot start a process for scripts: {error}") from error
        return worker

    @property
    def load(self) -> int:
        return len(self._waiting)

    async def ask(self, run: int, request: str) -> tuple[str, str]:
        if self.exited.done():
            return self.exited.result(), ""
        self._waiting[run] = self._loop.create_future()
        self._send(f"{run} {request}\n")
        return await self._waiting[run]

    def forget(self, run: int) -> None:
        self._waiting.pop(run, None)
        self._send(f"{run}\n")

    def kill(self) -> None:
        if not self.exited.done():
            self._transport.kill()

    async def stop(self) -> None:
        self.kill()
        await asyncio.shield(self.exited)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: asyncio.SubprocessTransport = transport  # type: ignore[assignment]

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._incoming += data
        if b"\n" in data:
            *lines, self._incoming = self._incoming.split(b"\n")
            for line in lines:
                run, kind, text = line.decode().split(" ", 2)
                self._answer(int(run), kind, text)

    def process_exited(self) -> None:
        overran = self._transport.get_returncode() == -signal.SIGPROF
        self.exited.set_result("killed" if overran else "died")
        for run in list(self._waiting):
            self._answer(run, self.exited.result(), "")
        self._transport.close()

    def _answer(self, run: int, kind: str, text: str) -> None:
        if (answer := self._waiting.pop(run, None)) and not answer.done():
            answer.set_result((kind, text))

    def _send(self, line: str) -> None:
        # All that this pass of the event loop has to say goes in one write.
        if not self._outgoing:
            self._loop.call_soon(self._flush)
        self._outgoing.append(line)

    def _flush(self) -> None:
        lines, self._outgoing = self._outgoing, []
        pipe: asyncio.WriteTransport = self._transport.get_pipe_transport(0)  # type: ignore[assignment]
        if not self.exited.done() and not pipe.is_closing():
            pipe.write("".join(lines).encode())
