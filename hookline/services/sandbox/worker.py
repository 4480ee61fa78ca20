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
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PRELUDE, CONSOLE, CLOCK, RANDOM = (
    Path(__file__).with_name(f"{name}.js").read_text("utf-8")
    for name in ("prelude", "console", "clock", "random")
)
# Parsed JSON takes several times the room of its text, and neither input nor engine is the
# script's doing.
INPUT_ROOM = 16
ENGINE_ROOM = 256_000
GRACE_SECONDS = 0.5
READ_BYTES = 1 << 20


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
        self.host: Any = None
        self.set_clock: Any = None

    def advance(self, header: dict[str, Any], data: str, seconds: float) -> str:
        context, started = self.context, time.process_time()
        self.deadline = started + seconds
        if seconds <= 0:
            raise Overrun
        self.memory += INPUT_ROOM * len(data)
        context.set_memory_limit(self.memory + ENGINE_ROOM)
        context.set_time_limit(seconds)
        value = context.parse_json(data)
        if starting := self.host is None:
            self.prepare(header, value)
        if self.set_clock:
            self.set_clock(header["now"])
        if starting:
            context.module(self.source)
        self.host("call" if starting else "answer", value)
        # The engine's limit starts anew with each job, so an endless `await` loop never trips it.
        while context.execute_pending_job():
            if time.process_time() >= self.deadline:
                raise Overrun
        report = self.host("collect")
        self.seconds_left -= time.process_time() - started
        # The script may have replaced `JSON.stringify`, and must not write another run's line.
        return str(report).replace("\n", " ")

    def prepare(self, header: dict[str, Any], input: Any) -> None:
        evaluate, source = self.context.eval, self.source
        self.host = evaluate(PRELUDE)(input)
        # Compiling one of these costs as much as a short script, so only one that names it pays.
        if "console" in source:
            evaluate(CONSOLE)(self.host)
        if "defineCodeState" in source:
            evaluate("globalThis.defineCodeState = (run) => run")
        if "random" in source:
            evaluate(RANDOM)(header["seed"])
        if "Date" in source:
            self.set_clock = evaluate(CLOCK)


def serve(engine: Any, slice_seconds: float) -> None:
    runs: dict[str, Run] = {}
    overstayed: set[str] = set()

    def answer(id: str, header: dict[str, Any], data: str) -> str:
        run = runs[id] = Run(engine, header) if "source" in header else runs[id]
        run.seconds_left -= header["waited"]
        # A flood of one endless script must not cost the others a whole slice each.
        seconds = min(slice_seconds / (10 if run.source in overstayed else 1), run.seconds_left)
        verdict = "slow" if seconds < run.seconds_left else "timeout"
        # Some native loops never ask the engine's limit. This signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, max(seconds, 0) + GRACE_SECONDS)
        try:
            return f"report {run.advance(header, data, seconds)}"
        except Exception as error:
            if time.process_time() < run.deadline:
                return f"failed {json.dumps(str(error))}"
            overstayed.add(run.source)
            return f"{verdict} null"
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    for lines in batches():
        for line in lines:
            id, _, request = line.decode().partition(" ")
            if request:
                header, _, data = request.partition("\t")
                sys.stdout.buffer.write(f"{id} {answer(id, json.loads(header), data)}\n".encode())
            else:
                runs.pop(id, None)
        sys.stdout.buffer.flush()


def batches() -> Iterator[list[bytearray]]:
    """The lines that have arrived so far, which are answered in one write."""
    pending = bytearray()
    while chunk := os.read(sys.stdin.fileno(), READ_BYTES):
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            yield lines


if __name__ == "__main__":
    # These are meant for the server, which ends its workers once it has drained.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.path.append(sys.argv[1])
    import quickjs

    if (seconds := float(sys.argv[2])) == float("inf"):
        os.nice(10)  # A script that needs a process of its own yields to everything else.
    serve(quickjs, seconds)
    os._exit(0)
