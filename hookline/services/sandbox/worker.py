"""The process that runs scripts. It is started by path, and imports nothing of Hookline's.

Each request is a line `<run> <header JSON>\\t<data JSON>`, and each answer `<run> <kind> <data>`:

    report   the script is waiting or has ended: `[tool calls, console lines, result]`
    failed   the engine stopped it, or it could not start
    slow     it used up its slice of this process, and should be replayed in one of its own
    timeout  it used up its whole time
"""

import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

PRELUDE, CLOCK, RANDOM = (
    Path(__file__).with_name(f"{name}.js").read_text("utf-8")
    for name in ("prelude", "clock", "random")
)
# Parsed JSON takes several times the room of its text, and input is not the script's doing.
INPUT_ROOM = 16
GRACE_SECONDS = 0.5


class Overrun(Exception):
    pass


class Run:
    """One script in an interpreter of its own, which ends with it."""

    def __init__(self, engine: Any, header: dict[str, Any]) -> None:
        self.context = engine.Context()
        self.source: str = header["source"]
        self.memory: int = header["memory"]
        self.seconds_left: float = header["seconds"]
        self.deadline = 0.0
        self.host = self.context.eval(PRELUDE)
        # Compiling these costs as much as a short script, so only one that names them pays.
        self.set_clock = self.context.eval(CLOCK) if "Date" in self.source else None
        if "random" in self.source:
            self.context.eval(RANDOM)(header["seed"])

    def advance(self, header: dict[str, Any], data: str, seconds: float) -> str:
        started = time.process_time()
        self.deadline = started + seconds
        self.memory += INPUT_ROOM * len(data)
        self.context.set_memory_limit(self.memory)
        if self.set_clock:
            self.timed(self.set_clock, header["now"])
        if "source" in header:
            self.timed(self.host, "enter", data)
            self.timed(self.context.module, self.source)
            self.timed(self.host, "call")
        else:
            self.timed(self.host, "answer", data)
        while self.timed(self.context.execute_pending_job):
            pass
        report = self.timed(self.host, "collect")
        self.seconds_left -= time.process_time() - started
        return str(report)

    def timed(self, function: Any, *arguments: Any) -> Any:
        # The engine's limit starts anew with each call, so an endless `await` loop never trips it.
        if (left := self.deadline - time.process_time()) <= 0:
            raise Overrun
        self.context.set_time_limit(left)
        return function(*arguments)


def serve(engine: Any, slice_seconds: float) -> None:
    runs: dict[str, Run] = {}

    def answer(id: str, header: dict[str, Any], data: str) -> str:
        run = runs[id] = Run(engine, header) if "source" in header else runs[id]
        run.seconds_left -= header["waited"]
        seconds = min(slice_seconds, run.seconds_left)
        verdict = "slow" if seconds < run.seconds_left else "timeout"
        # Some native loops never ask the engine's limit. This signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, max(seconds, 0) + GRACE_SECONDS)
        try:
            return f"report {run.advance(header, data, seconds)}"
        except Overrun:
            return f"{verdict} null"
        except (engine.JSException, MemoryError) as error:
            overran = time.process_time() >= run.deadline
            return f"{verdict} null" if overran else f"failed {json.dumps(str(error))}"
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    for line in sys.stdin.buffer:
        id, _, request = line.decode().rstrip("\n").partition(" ")
        if not request:
            runs.pop(id, None)
            continue
        header, _, data = request.partition("\t")
        sys.stdout.buffer.write(f"{id} {answer(id, json.loads(header), data)}\n".encode())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    import quickjs

    serve(quickjs, float(sys.argv[2]))
    os._exit(0)
