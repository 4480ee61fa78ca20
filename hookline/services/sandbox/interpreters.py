"""Where a worker runs scripts.

Making an interpreter costs ten times what a short script does, so scripts start in a shared one
that is frozen. One that might notice the difference is replayed in an interpreter of its own.
"""

import re
import time
from pathlib import Path
from typing import Any, NamedTuple

import quickjs

from hookline.services.sandbox.bodies import function_text
from hookline.services.sandbox.syntax import Overrun, limit_time

PRELUDE, FREEZE, DECLARE = (
    Path(__file__).with_name(f"{name}.js").read_text("utf-8")
    for name in ("prelude", "freeze", "declare")
)
PRELUDE_LINES = 1000
"""Evaluations begin after this line, for the prelude cannot know where the last will end."""
# Parsed JSON takes several times the room of its text, and neither input nor engine is the
# script's doing.
INPUT_ROOM = 16
ENGINE_ROOM = 256_000
SHARED_ROOM = 8_000_000
"""What a shared interpreter may hold between turns, and so how far a script may pass its limit."""
SHARED_INPUT = 100_000
GUESSES = 8
GUESSING_SECONDS = 0.005
"""Guessing joins several turns into one, which must not make a script outlast its slice."""

_EXPORT = re.compile(
    r"^[ \t]*export\s+default\s+((async[ \t]+)?function\b[\s*]*(?P<name>[\w$]*))?", re.MULTILINE
)
_UNSHAREABLE = re.compile(
    # With these a write to a frozen object fails silently. A class's own constructor is harmless.
    r"\b(Reflect|Function|eval|globalThis)\b|\.\s*constructor\b|\bconstructor\b(?!\s*\()"
    # These show the freezing without making an error.
    r"|\b(is(Frozen|Sealed|Extensible)|getOwnPropertyDescriptors?)\b"
    r"|\b(stackTraceLimit|prepareStackTrace)\b"
    # These mean something else outside a module.
    r"|\barguments\b|<!--|-->"
)


class Unshareable(Exception):
    """The run has to start again in an interpreter of its own."""


class Turn(NamedTuple):
    """What a run is given to go on with: its input at first, then the answers to its calls."""

    run: str
    now: float
    """The binding cuts an integer to 32 bits."""
    data: str
    memory: int
    began: float
    deadline: float


class Source(NamedTuple):
    text: str
    seed: str
    line: int
    """How many lines come before it."""


def last_line(source: str) -> int:
    return len(source.splitlines()) + 1


class Interpreter:
    def __init__(self, kind: str, contract: str, source: str = "") -> None:
        self._kind = kind
        self._guesses = 0
        self._context = quickjs.Context()
        # All code has one file name in a stack, so the prelude's lines begin after the script's.
        padding = "" if kind == "eval" else "\n" * last_line(source)
        actions = self._context.eval(padding + PRELUDE)(kind, contract)
        self._open, self._load, self._call, self._answer, self._collect, self._close = map(
            actions, ("open", "load", "call", "answer", "collect", "close")
        )
        self._declare = self._context.eval(DECLARE) if kind == "eval" else None

    def start(self, turn: Turn, source: Source) -> str:
        self._open(turn.run, turn.now, self._admit(turn), source.seed)
        self._begin(turn, source)
        return self._finish(turn)

    def resume(self, turn: Turn) -> str:
        self._answer(turn.run, turn.now, self._admit(turn))
        return self._finish(turn)

    def forget(self, run: str) -> None:
        """Nothing to do: the interpreter ends with its run."""

    def _admit(self, turn: Turn) -> Any:
        self._limit(turn, ENGINE_ROOM)
        return self._context.parse_json(turn.data)

    def _limit(self, turn: Turn, room: int) -> None:
        if (seconds := turn.deadline - time.process_time()) <= 0:
            raise Overrun
        limit_time(self._context, seconds)
        self._context.set_memory_limit(turn.memory + room)

    def _begin(self, turn: Turn, source: Source) -> None:
        if self._kind == "code":
            self._context.module(source.text)
            self._load()
        else:
            text = function_text(self._kind, source.text, turn.deadline)
            self._limit(turn, ENGINE_ROOM)
            self._call(self._context.eval("\n" * source.line + text), self._declare)

    def _finish(self, turn: Turn) -> str:
        report, guesses, now = None, self._guesses, turn.began
        while report is None:
            # The engine's limit starts anew with each job: an endless `await` loop never trips it.
            while self._context.execute_pending_job():
                if (now := time.process_time()) >= turn.deadline:
                    raise Overrun
            report = self._collect(guesses > 0 and now - turn.began < GUESSING_SECONDS)
            guesses -= 1
        # The script may have replaced `JSON.stringify`, and must not write another run's line.
        text = str(report).replace("\n", " ")
        return text if self._guesses else text.replace("\t", " ")


class SharedInterpreter(Interpreter):
    def __init__(self, kind: str, contract: str) -> None:
        super().__init__(kind, contract)
        self._guesses = GUESSES if kind == "code" else 0
        self._erred = self._context.eval(FREEZE)
        self._functions: dict[str, Any] = {}
        self.spoiled = False
        """Set while a turn is unfinished, for its jobs must never run in another script's turn."""

    def takes(self, turn: Turn, source: str) -> bool:
        if source not in self._functions:
            self._functions[source] = self._compile(turn, source)
        return self._functions[source] is not None and turn.memory >= 4 * SHARED_ROOM

    def forget(self, run: str) -> None:
        if not self.spoiled:
            self._context.set_memory_limit(-1)
            self._close(run)

    def _admit(self, turn: Turn) -> Any:
        if self.spoiled or len(turn.data) > SHARED_INPUT:
            raise Unshareable
        self.spoiled = True
        # This fails once others hold too much, which a script must not meet as its own shortage.
        self._context.set_memory_limit(SHARED_ROOM)
        value = self._context.parse_json(turn.data)
        self._limit(turn, SHARED_ROOM)
        return value

    def _begin(self, turn: Turn, source: Source) -> None:
        (self._load if self._kind == "code" else self._call)(self._functions[source.text])

    def _finish(self, turn: Turn) -> str:
        report = super()._finish(turn)
        self.spoiled = False
        if self._erred():
            raise Unshareable
        return report

    def _compile(self, turn: Turn, source: str) -> Any:
        if _UNSHAREABLE.search(source) or len(source) > SHARED_INPUT:
            return None
        is_code = self._kind == "code"
        for text in (
            _as_module(source) if is_code else [function_text("hook", source, turn.deadline)]
        ):
            try:
                return self._context.eval(text)
            except quickjs.JSException:
                self._erred()
        return None


def _as_module(source: str) -> list[str]:
    """Guesses at a function that evaluates the module afresh: the engine never frees a real one."""
    # As it stands first: if that compiles, what looks like an export is in a string or comment.
    bodies = [f"{source}\n;return {{}}"]
    if export := _EXPORT.search(source):
        name = export["name"] or "$default"
        head = export[1].removesuffix(name) + f" {name}" if export[1] else f"const {name} = "
        rest = f"{source[export.end() :]}\n;return {{ default: {name} }}"
        bodies.append(source[: export.start()] + head + rest)
    return [f'(async function () {{ "use strict"; {body} }})' for body in bodies]
