"""Running a script to its end."""

import time
from collections.abc import Callable, Sequence

from hookline.core.errors import Unreadable
from hookline.core.scripts import Script, ScriptOutcome, ToolHost
from hookline.core.texts import clean_text, excerpt
from hookline.core.values import parse_json, to_json
from hookline.services.sandbox import records, reports
from hookline.services.sandbox.interpreters import PRELUDE_LINES, last_line
from hookline.services.sandbox.reports import Report, Stopped
from hookline.services.sandbox.seats import Pool, Seat

FRESH_START = "The globals of earlier evaluations could not be restored, and are gone."


class Sandbox:
    def __init__(self) -> None:
        self._pool = Pool()

    async def run(
        self, script: Script, host: ToolHost, *, seed: int, now: Callable[[], int]
    ) -> ScriptOutcome:
        """Given the same seed, clock and replies, a script makes the same calls."""
        clock = now()
        try:
            return await _Run(self._pool, script, host, now).finish(str(seed), clock)
        except records.Lost:
            return await _Run(self._pool, script, host, now, fresh=True).finish(str(seed), clock)

    async def close(self) -> None:
        await self._pool.close()


class _Run:
    def __init__(
        self,
        pool: Pool,
        script: Script,
        host: ToolHost,
        now: Callable[[], int],
        fresh: bool = False,
    ) -> None:
        self._script, self._limits = script, script.limits
        self._host, self._now, self._fresh = host, now, fresh
        self._seconds = script.limits.milliseconds / 1000
        self._seat = Seat(pool, self._seconds)
        self._console = excerpt(FRESH_START, script.limits.output) if fresh else ""
        self._steps: list[records.Step] = []
        self._header: dict[str, object] = {
            "kind": script.kind,
            "contract": script.contract,
            "memory": script.limits.memory,
            "seconds": self._seconds,
        }
        """What the worker is still to be told."""
        self._line = PRELUDE_LINES if script.kind == "eval" else 0
        """Lines before the source. Evaluations share none, so a stack tells them apart."""

    async def finish(self, seed: str, clock: int) -> ScriptOutcome:
        script, record = self._script, None
        try:
            if script.kind == "eval" and not self._fresh:
                await self._restore(script.earlier)
            error, value = await self._play(seed, clock)
            if script.kind == "eval":
                record = records.encode(
                    records.Record(script.source, seed, self._steps, self._fresh)
                )
        except Stopped as stop:
            error, value = str(stop), None
        finally:
            await self._seat.close()
        if error is not None:
            error = excerpt(clean_text(error), max(self._limits.output, 200))
        return ScriptOutcome(error, self._console, value, record)

    async def _restore(self, earlier: Sequence[bytes]) -> None:
        """Replays the earlier evaluations, which share one allowance of time."""
        try:
            for record in records.since_fresh_start(earlier):
                self._header.update(source=record.source, seed=record.seed, line=self._line)
                for step in record.steps:
                    if (await self._ask(step.now, step.data)).checksum() != step.checksum:
                        raise records.Lost
                self._line += last_line(record.source)
        except Stopped as stop:
            raise records.Lost from stop
        self._header["seconds"] = self._seconds

    async def _play(self, seed: str, clock: int) -> tuple[str | None, object]:
        """The script's error, or else its value."""
        script, limits = self._script, self._limits
        self._header.update(source=script.source, seed=seed, line=self._line)
        data, made = to_json(script.input), 0
        while True:
            calls, lines, result, value = report = await self._ask(clock, data)
            if script.kind == "eval":
                self._steps.append(records.Step(clock, data, report.checksum()))
            if lines:
                text = "\n".join(filter(None, [self._console, *lines]))
                self._console = excerpt(text, limits.output)
            made += len(calls)
            if limits.calls is not None and made > limits.calls:
                raise Stopped(
                    f"the script made more than {limits.calls} tool calls (settings.maxPtcCalls)"
                )
            if calls:
                started, before = time.perf_counter(), clock
                data, clock = to_json(await self._seat.wait(self._host, calls)), self._now()
                # The clock moves only across slow outside calls, which are not the script's doing.
                waited = time.perf_counter() - started - (clock - before) / 1000
                self._header["waited"] = max(waited, 0)
            if result:
                return self._explain(*result[:2]), None
            if not calls:
                if result is None:
                    return "the script waits for a promise that nothing will settle", None
                return None, None if value is None else self._value(value)

    def _value(self, text: str) -> object:
        if self._script.kind == "eval":
            return excerpt(text, self._limits.output)
        try:
            return parse_json(text)
        except Unreadable as error:
            raise Stopped(f"the hook's result cannot be read: {error}") from None

    async def _ask(self, clock: int, data: str) -> Report:
        header, self._header = self._header, {}
        header["now"] = clock
        kind, text = await self._seat.ask(header, data)
        if kind == "report":
            return reports.parse(text)
        if kind == "failed":
            message, at, stack = parse_json(text).partition("\n    at ")
            raise Stopped(self._explain(message, at + stack))
        if kind == "strayed":
            # The first run may have had the shared interpreter's spare room.
            if result := reports.parse(text).result:
                raise Stopped(self._explain(*result[:2]))
            cause = reports.needs_memory(self._limits)
            raise Stopped(
                f"the script did something else when it was replayed, perhaps because it {cause}"
            )
        if kind == "died":
            raise Stopped("the script crashed its interpreter")
        raise Stopped(
            f"the script ran for more than {self._limits.milliseconds} ms (settings.timeoutMs)"
        )

    def _explain(self, message: str, stack: str = "") -> str:
        lines = range(self._line + 1, self._line + last_line(self._script.source) + 1)
        return reports.explain(self._limits, lines, message, stack)
