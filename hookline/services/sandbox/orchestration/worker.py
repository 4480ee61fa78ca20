"""The process of one script workflow. It speaks the lines of `sandbox/worker.py`.

A request's header has the `limits` at first, and its data is a list of moves. The answer is
`report` with the cues that follow from them, `failed` with the engine's error, or `timeout`.
"""

import json
import signal
import time
from pathlib import Path
from typing import Any

import quickjs

from hookline.services.sandbox import worker
from hookline.services.sandbox.syntax import limit_time

GLOBALS = Path(__file__).with_name("globals.js").read_text("utf-8")


class Orchestrator:
    def __init__(self) -> None:
        self._context = quickjs.Context()

    def answer(self, id: str, header: dict[str, Any], data: str) -> str:
        if header:
            self._open(header)
        cues: list[str] = []
        for move, function in json.loads(data):
            # Some native loops never ask the engine's limit. This signal ends the process.
            signal.setitimer(signal.ITIMER_PROF, self._seconds + worker.GRACE_SECONDS)
            deadline, error = time.process_time() + self._seconds, None
            try:
                self._make(move, function, deadline)
                cues += filter(None, [self._collect()])
            except (quickjs.JSException, MemoryError) as thrown:
                error = str(thrown)
            signal.setitimer(signal.ITIMER_PROF, 0)
            if time.process_time() >= deadline:
                return "timeout null"
            if error is not None:
                return f"failed {json.dumps(error)}"
        # The script may have replaced `JSON.stringify`.
        return f"report [{','.join(cues)}]".replace("\n", " ")

    def forget(self, id: str) -> None:
        """Nothing to do: the process ends with its run."""

    def _open(self, limits: dict[str, Any]) -> None:
        actions = self._context.eval(GLOBALS)(json.dumps(limits))
        self._move, self._collect, self._has_ended = map(actions, ("move", "collect", "hasEnded"))
        self._seconds: float = limits["seconds"]
        limit_time(self._context, self._seconds)
        self._context.set_memory_limit(limits["memory"])

    def _make(self, move: str, function: str | None, deadline: float) -> None:
        """Returns once the script waits again, so that it never has two answers at one time."""
        if not self._has_ended():
            self._move(self._context.parse_json(move), function and self._context.eval(function))
        # The engine's limit starts anew with each job: an endless `await` loop never trips it.
        while time.process_time() < deadline and self._context.execute_pending_job():
            if self._has_ended():
                return


def main(slice_seconds: float) -> None:
    worker.main(slice_seconds, Orchestrator())
