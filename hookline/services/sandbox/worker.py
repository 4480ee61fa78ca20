"""The process that runs scripts. It imports only the engine, so that it starts quickly.

Each request is a line `<run> <header JSON>\\t<data JSON>`, and each answer `<run> <kind> <data>`:

    report   the script is waiting or has ended: `[tool calls, console lines, result, value]`
    failed   the engine stopped it, or it could not start
    again    it should be replayed here, and will then get an interpreter of its own
    slow     it used up its slice of this process, and should be replayed in one of its own
    timeout  it used up its whole time

A shared interpreter may guess the replies to a report's calls and run on. Its report is then
followed by each guess and the report that came of it, with tabs between.

A header with `kind` begins a run, and one with `source` begins a script in it. Only evaluations
have several, one after another in the same interpreter.
"""

import json
import math
import os
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any, Protocol

from hookline.services.sandbox import interpreters

GRACE_SECONDS = 0.5
READ_BYTES = 1 << 20

_HEADERS = json.JSONDecoder()


class Answering(Protocol):
    def answer(self, id: str, header: dict[str, Any], data: str) -> str: ...
    def forget(self, id: str) -> None: ...


class Run:
    def __init__(self, header: dict[str, Any]) -> None:
        self.kind: str = header["kind"]
        self.contract: str = header["contract"]
        self.source = ""
        self.memory: int = header["memory"]
        self.seconds_left: float = header["seconds"]
        self.interpreter: interpreters.Interpreter | None = None


class Worker:
    def __init__(self, slice_seconds: float) -> None:
        self._slice = slice_seconds
        self._runs: dict[str, Run] = {}
        self._overstayed: set[int] = set()
        self._shared: dict[tuple[str, str], interpreters.SharedInterpreter] = {}

    def answer(self, id: str, header: dict[str, Any], data: str) -> str:
        is_replay = id in self._runs
        if "kind" in header:
            self.forget(id)
            self._runs[id] = Run(header)
        run = self._runs[id]
        run.source = header.get("source", run.source)
        run.seconds_left = header.get("seconds", run.seconds_left) - header.get("waited", 0)
        run.memory += interpreters.INPUT_ROOM * len(data)
        # A flood of one endless script must not cost the others a whole slice each.
        overstayed = hash(run.source) in self._overstayed
        seconds = min(self._slice / (10 if overstayed else 1), run.seconds_left)
        may_share = not (is_replay or overstayed or self._slice == math.inf or run.kind == "eval")
        shared = self._shared_interpreter(run) if may_share else None
        # Some native loops never ask the engine's limit. This signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, max(seconds, 0) + GRACE_SECONDS)
        started = time.process_time()
        now = float(header["now"])
        turn = interpreters.Turn(id, now, data, run.memory, started, started + seconds)
        try:
            if shared and shared.takes(turn, run.source):
                run.interpreter = shared
            elif not run.interpreter:
                run.interpreter = interpreters.Interpreter(run.kind, run.contract, run.source)
            if "source" not in header:
                return f"report {run.interpreter.resume(turn)}"
            source = interpreters.Source(run.source, header["seed"], header["line"])
            return f"report {run.interpreter.start(turn, source)}"
        except Exception as error:
            # There it may have run on a wrong guess, so no failure is final.
            is_shared = isinstance(run.interpreter, interpreters.SharedInterpreter)
            if time.process_time() >= turn.deadline:
                self._overstayed.add(hash(run.source))
                return "slow null" if is_shared or seconds < run.seconds_left else "timeout null"
            if is_shared:
                return "again null"
            return f"failed {json.dumps(str(error))}"
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            run.seconds_left -= time.process_time() - started

    def forget(self, id: str) -> None:
        if (run := self._runs.pop(id, None)) and run.interpreter:
            run.interpreter.forget(id)

    def _shared_interpreter(self, run: Run) -> interpreters.SharedInterpreter:
        key = run.kind, run.contract
        if key not in self._shared or self._shared[key].spoiled:
            self._shared[key] = interpreters.SharedInterpreter(*key)
        return self._shared[key]


def serve(worker: Answering) -> None:
    for lines in batches():
        for line in lines:
            id, _, request = line.decode().partition(" ")
            if request:
                header, _, data = request.partition("\t")
                answer = worker.answer(id, _HEADERS.raw_decode(header)[0], data)
                sys.stdout.buffer.write(f"{id} {answer}\n".encode())
            else:
                worker.forget(id)
        sys.stdout.buffer.flush()


def batches() -> Iterator[list[bytearray]]:
    """The lines that have arrived so far, which are answered in one write."""
    pending = bytearray()
    while chunk := os.read(sys.stdin.fileno(), READ_BYTES):
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            yield lines


def main(slice_seconds: float, worker: Answering | None = None) -> None:
    # These are meant for the server, which ends its workers once it has drained.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # A run may be replayed on a machine in another time zone.
    os.environ["TZ"] = "UTC0"
    time.tzset()
    if slice_seconds == math.inf:
        os.nice(10)  # A script that needs a process of its own yields to everything else.
    serve(worker or Worker(slice_seconds))
    os._exit(0)
