"""The runtime's side of a script workflow's process: answers go in, and cues come out."""

import math
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from hookline.core import cues
from hookline.core.cues import Cue, Threw
from hookline.core.errors import Unreadable
from hookline.core.values import parse_json, to_json
from hookline.services.sandbox.orchestration import worker
from hookline.services.sandbox.processes import Worker
from hookline.services.sandbox.reports import NO_MEMORY

_FRAME = re.compile(r"<input>:(\d+)")
_ABSENT = re.compile(r"\b(require|process|fetch|set(Timeout|Interval|Immediate)) is not defined")
_ENDLESS = (
    f"the script ran for more than {cues.STRETCH_SECONDS} s of processor time without waiting "
    "for an agent. Does it have an endless loop?"
)
_HUNGRY = f"the script needs more than its {cues.MEMORY_BYTES >> 20} MB of memory"


class Crashed(Exception):
    """The process has ended, which may be no fault of the script's."""


class Interpreter:
    """Moves are queued, and made by `run`. A limit that is passed comes as a throw."""

    def __init__(self, profiles: Sequence[str]) -> None:
        self._process: Worker | None = None
        self._limits = {
            "calls": cues.MAX_CALLS,
            "items": cues.MAX_ITEMS,
            "lines": cues.MAX_LINES,
            "prompt": cues.MAX_PROMPT,
            "memory": cues.MEMORY_BYTES,
            "seconds": cues.STRETCH_SECONDS,
            "profiles": profiles,
        }
        self._moves: list[tuple[str, str | None]] = []
        self._bytes = 0
        # All code has one file name in a stack, so each script gets lines of its own.
        self._places: dict[range, str] = {}
        self._lines = worker.GLOBALS.count("\n") + 1

    def start(self, function: str, args: str | None, budget: float | None) -> None:
        self._queue({"move": "start", "args": args, "budget": budget}, self._placed(function, ""))

    def resolve(self, id: str, value: Any, tokens: int) -> None:
        self._queue({"move": "answer", "id": id, "value": value, "tokens": tokens})

    def reject(self, id: str, error: str, tokens: int = 0) -> None:
        self._queue({"move": "answer", "id": id, "error": error, "tokens": tokens})

    def load(self, id: str, function: str, name: str) -> None:
        self._queue({"move": "answer", "id": id}, self._placed(function, f" of {name}"))

    async def run(self) -> list[Cue]:
        if not self._moves:
            return []
        header = {} if self._process else self._limits
        self._process = self._process or await Worker.start(math.inf, worker.__name__)
        moves, self._moves = self._moves, []
        kind, text = await self._process.ask(0, f"{to_json(header)}\t{to_json(moves)}")
        if kind == "died":
            raise Crashed
        if kind == "report":
            return self._read(text)
        if kind != "failed":
            return [Threw(_ENDLESS)]
        message, _, stack = parse_json(text).partition("\n")
        return [self._explained(Threw(message, stack))]

    def close(self) -> None:
        if self._process:
            self._process.kill()

    def _queue(self, move: dict[str, Any], function: str | None = None) -> None:
        self._moves.append((to_json(move), function))

    def _placed(self, function: str, where: str) -> str:
        before, self._lines = self._lines, self._lines + function.count("\n") + 1
        self._places[range(before + 1, self._lines + 1)] = where
        return "\n" * before + function

    def _read(self, text: str) -> list[Cue]:
        self._bytes += len(text)
        if self._bytes > cues.MAX_BYTES:
            return [Threw(f"a run's prompts and result exceed {cues.MAX_BYTES // 1_000_000} MB")]
        try:
            found = msgspec.convert(parse_json(text, wrapping=2), list[Cue])
        except (Unreadable, msgspec.ValidationError) as error:
            return [Threw(f"a schema or the script's result cannot be read: {error}")]
        return [self._explained(cue) if isinstance(cue, Threw) else cue for cue in found]

    def _explained(self, thrown: Threw) -> Threw:
        message = thrown.message.strip()
        if NO_MEMORY.fullmatch(message):
            return Threw(_HUNGRY)
        # With no memory left for an error object, the engine throws null, just as a script can.
        if message == "null":
            return Threw(f"{_HUNGRY}, or it threw null")
        if _ABSENT.search(message) or "could not load module" in message:
            message += ": a script has no imports, files, network or timers"
        places = (
            f" (line {lines.index(frame) + 1}{where})"
            for frame in map(int, _FRAME.findall(thrown.stack))
            for lines, where in self._places.items()
            if frame in lines
        )
        return Threw(message + next(places, ""))
