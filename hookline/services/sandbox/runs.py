"""Running a script to its end.

Scripts take turns in shared workers, in short slices. One that overstays its slice, or whose worker
dies, is replayed from its record in a process of its own. So an endless script costs the others one
slice, and no tool call is made twice.
"""

import asyncio
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import msgspec

from hookline.core.errors import Unreadable
from hookline.core.scripts import Host, Limits, Outcome, Script
from hookline.core.values import clean_text, excerpt, may_be_unsafe, parse_json, to_json
from hookline.services.sandbox.interpreters import last_line
from hookline.services.sandbox.processes import Worker

SLICE_SECONDS = 0.05
SHARED_WORKERS = min(max((os.cpu_count() or 1) // 2, 1), 4)
OWN_WORKERS = 16
STARTS_AT_ONCE = 200
MAX_REPORT = 32_000_000


_Report = tuple[list[tuple[str, Any]], list[str], list[str] | None]
# The levels around a variable's value: report, calls, call, arguments, variables.
_WRAPPING = 5
_REPORT = msgspec.json.Decoder(_Report)
_NO_MEMORY = re.compile(r"(Internal|Syntax)Error: out of memory.*|InternalError|")
# Text given to `eval`, `Function` or `JSON.parse` has frames too, with line numbers of its own.
_FRAME = re.compile(r"at (?!<eval> |anonymous ).*\(<input>:(\d+)|\A\s*at <input>:(\d+):\d+\s*\Z")


class _Evicted(Exception):
    pass


class _Stopped(Exception):
    pass


@dataclass(slots=True)
class _Run:
    id: int
    source: str
    limits: Limits
    host: Host
    now: Callable[[], int]
    clock: int
    request: str
    record: list[tuple[str, str]] = field(default_factory=list)
    """Each request that was answered, and its answer."""
    calls: int = 0
    console: str = ""


class Sandbox:
    def __init__(self) -> None:
        self._ids = count()
        self._shared: list[Worker] = []
        self._spawning = asyncio.Lock()
        self._starts = asyncio.Semaphore(STARTS_AT_ONCE)
        self._own = asyncio.Semaphore(OWN_WORKERS)

    async def run(
        self, script: Script, host: Host, *, seed: int, now: Callable[[], int]
    ) -> Outcome:
        """Given the same seed, clock and replies, a script makes the same calls."""
        source, limits, clock = script.source, script.limits, now()
        header = {"source": source, "seed": str(seed), "memory": limits.memory}
        request = _request(script.input, clock, 0, seconds=limits.milliseconds / 1000, **header)
        run = _Run(next(self._ids), source, limits, host, now, clock, request)
        try:
            try:
                await self._run_shared(run)
            except _Evicted:
                await self._run_alone(run)
        except _Stopped as stop:
            return Outcome(excerpt(clean_text(str(stop)), max(limits.output, 200)), run.console)
        return Outcome(None, run.console)

    async def close(self) -> None:
        for worker in self._shared:
            await worker.stop()

    async def _run_shared(self, run: _Run) -> None:
        worker = None
        try:
            # Scripts that have begun go first, which keeps the number of live interpreters low.
            async with self._starts:
                worker = await self._least_loaded()
                answer = await _ask(run, worker)
            while await _take(run, *answer, alone=False):
                answer = await _ask(run, worker)
        finally:
            if worker:
                worker.forget(run.id)

    async def _run_alone(self, run: _Run) -> None:
        async with self._own:
            worker = await Worker.start(slice_seconds=float("inf"))
            try:
                await _replay(run, worker, alone=True)
                while await _take(run, *await worker.ask(run.id, run.request), alone=True):
                    pass
            finally:
                await worker.stop()

    async def _least_loaded(self) -> Worker:
        async with self._spawning:
            self._shared = [worker for worker in self._shared if not worker.exited.done()]
            if len(self._shared) < SHARED_WORKERS and all(worker.load for worker in self._shared):
                self._shared.append(await Worker.start(SLICE_SECONDS))
            return min(self._shared, key=lambda worker: worker.load)


async def _ask(run: _Run, worker: Worker) -> tuple[str, str]:
    answer = await worker.ask(run.id, run.request)
    if answer[0] != "again":
        return answer
    await _replay(run, worker, alone=False)
    return await worker.ask(run.id, run.request)


async def _replay(run: _Run, worker: Worker, *, alone: bool) -> None:
    for request, recorded in run.record:
        report = _report(run, *await worker.ask(run.id, request), alone=alone)
        if report == recorded:
            continue
        # The first run may have had the shared interpreter's spare room.
        if result := _parse(report)[2]:
            raise _Stopped(_explain(run, *result[:2]))
        raise _Stopped(
            f"the script did something else when it was replayed, perhaps because it {_needs(run)}"
        )


def _request(data: object, now: int, waited: float, **header: object) -> str:
    return f"{to_json({'now': now, 'waited': waited, **header})}\t{to_json(data)}"


def _report(run: _Run, kind: str, text: str, *, alone: bool) -> str:
    if kind == "report":
        return text
    if kind == "failed":
        message, at, stack = parse_json(text).partition("\n    at ")
        raise _Stopped(_explain(run, message, at + stack))
    if kind != "timeout" and not alone:
        raise _Evicted
    if kind == "died":
        raise _Stopped("the script crashed its interpreter")
    raise _Stopped(
        f"the script ran for more than {run.limits.milliseconds} ms (settings.timeoutMs)"
    )


async def _take(run: _Run, kind: str, text: str, *, alone: bool) -> bool:
    """Acts on a worker's answer. True when the script goes on, with `run.request`."""
    calls, lines, result = _parse(_report(run, kind, text, alone=alone))
    if lines:
        run.console = excerpt("\n".join(filter(None, [run.console, *lines])), run.limits.output)
    run.calls += len(calls)
    if run.limits.calls is not None and run.calls > run.limits.calls:
        raise _Stopped(
            f"the script made more than {run.limits.calls} tool calls (settings.maxPtcCalls)"
        )
    started = time.perf_counter()
    replies = await run.host(calls) if calls else []
    if result:
        raise _Stopped(_explain(run, *result[:2]))
    if not calls:
        if result is None:
            raise _Stopped("the script waits for a promise that nothing will settle")
        return False
    run.record.append((run.request, text))
    before, run.clock = run.clock, run.now()
    waited = time.perf_counter() - started - (run.clock - before) / 1000
    run.request = _request(replies, run.clock, max(waited, 0))
    return True


def _parse(text: str) -> _Report:
    if len(text) > MAX_REPORT:
        raise _Stopped(f"the script's tool calls and output exceed {MAX_REPORT // 1_000_000} MB")
    try:
        return _REPORT.decode(to_json(parse_json(text, _WRAPPING)) if may_be_unsafe(text) else text)
    except (Unreadable, msgspec.DecodeError) as error:
        raise _Stopped(f"the script's tool calls cannot be read: {error}") from None


def _explain(run: _Run, message: str, stack: str = "") -> str:
    message = message.strip()
    if _NO_MEMORY.fullmatch(message):
        return f"the script {_needs(run)}"
    # With no memory left for an error object, the engine throws null, just as a script can.
    if message == "null":
        return f"the script {_needs(run)}, or it threw null"
    lines = (int(called or compiled) for called, compiled in _FRAME.findall(stack))
    last = last_line(run.source)
    line = next((line for line in lines if line <= last), None)
    return f"{message} (line {line})" if line else message


def _needs(run: _Run) -> str:
    return f"needs more than {run.limits.memory} bytes (settings.memoryLimitBytes)"
