"""What is wrong with a file, where, and what to write instead."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import islice
from typing import Literal, NamedTuple

from hookline.core.errors import Invalid

KeyPath = tuple[str | int, ...]
Severity = Literal["error", "blocker", "warning"]
"""A blocker is well-formed but cannot run as it is: `validate` warns, and publishing refuses."""

MAX_FAULTS = 200
TOO_MANY_FAULTS = "there are too many mistakes to read on. Mend these first."

_MAX_COMPARED = 200
_MAX_LISTED = 30


class Position(NamedTuple):
    line: int = 1
    column: int = 1


class Problem(NamedTuple):
    file: str
    position: Position
    path: KeyPath
    severity: Severity
    message: str

    def as_json(self) -> dict[str, object]:
        where = {
            "file": self.file,
            **self.position._asdict(),
            "path": ".".join(map(str, self.path)),
        }
        return where | {"severity": self.severity, "message": self.message}

    def __str__(self) -> str:
        where = f"{self.file}:{self.position.line}:{self.position.column}"
        key = f"{'.'.join(map(str, self.path))}: " if self.path else ""
        if self.severity == "blocker":
            return f"{where}: warning: {key}{self.message} (publishing will refuse this)"
        return f"{where}: {self.severity}: {key}{self.message}"


class NotPublishable(Invalid):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = [p._replace(severity="error") for p in problems if p.severity != "warning"]
        super().__init__("\n".join(["nothing was published:", *map(str, self.problems)]))


@dataclass
class Report:
    """Collects one file's problems, and knows where its keys stand."""

    file: str
    positions: dict[KeyPath, Position] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    muted: list[KeyPath] = field(default_factory=list)
    """Values that were left out as invalid. What follows from their absence is not reported."""
    removed: list[KeyPath] = field(default_factory=list)
    """List items that were left out, which renumbered those after them."""
    renamed: dict[KeyPath, KeyPath] = field(default_factory=dict)
    """For a file that is checked in another shape: where that shape's keys are written."""
    has_omissions: bool = False
    """Whether what was read lacks a value or a key that the file has."""

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    @property
    def overwhelmed(self) -> bool:
        """Whether to stop: each further mistake would cost a search for what was meant."""
        return sum(problem.severity == "error" for problem in self.problems) > MAX_FAULTS

    def error(self, path: KeyPath, message: str) -> None:
        self.add(path, "error", message)

    def blocker(self, path: KeyPath, message: str) -> None:
        self.add(path, "blocker", message)

    def warning(self, path: KeyPath, message: str) -> None:
        if not self.muted:
            self.add(path, "warning", message)

    def add(
        self, path: KeyPath, severity: Severity, message: str, at: Position | None = None
    ) -> None:
        if self.doubts(path):
            return
        path = present = self._as_written(path)
        while present and present not in self.positions:
            present = present[:-1]
        at = at or self.positions.get(present, Position())
        self.problems.append(Problem(self.file, at, path, severity, message))

    def give_up(self, message: str, at: Position | None = None) -> None:
        """Says why the file is read no further, whatever is muted."""
        self.problems.append(Problem(self.file, at or Position(), (), "error", message))

    def mute(self, path: KeyPath) -> None:
        self.has_omissions = True
        self.muted.append(self._as_written(path))

    def doubts(self, *paths: KeyPath) -> bool:
        """Whether something was left out at, above or below one of `paths`."""
        written = map(self._as_written, paths)
        return any(p[: len(gone)] == gone[: len(p)] for p in written for gone in self.muted)

    def _as_written(self, path: KeyPath) -> KeyPath:
        start = next((each for each in self.renamed if path[: len(each)] == each), ())
        steps = [*self.renamed.get(start, ()), *path[len(start) :]]
        for *parent, index in reversed(self.removed):
            if steps[: len(parent)] == parent and steps[len(parent) :] >= [index]:
                steps[len(parent)] = int(steps[len(parent)]) + 1
        written: KeyPath = ()
        for step in steps:
            # A single value that stands for a list has no index in the file.
            if step != 0 or (*written, 0) in self.positions:
                written = (*written, step)
        return written


def closest(word: str, known: Iterable[str]) -> str | None:
    folded = {name.lower(): name for name in islice(known, _MAX_COMPARED)}
    matches = get_close_matches(word.lower()[:100], folded, n=1, cutoff=0.65)
    return folded[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that says what to write in place of `word`."""
    names = sorted(islice(known, _MAX_COMPARED))
    if match := closest(word, names):
        return f"Did you mean {match!r}?"
    listed = ", ".join(names[:_MAX_LISTED]) + (", …" if names[_MAX_LISTED:] else ".")
    return f"Use one of: {listed}" if names else "None is defined."


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Like `suggest`, for where the choices are open: a further sentence, or nothing."""
    return f" Did you mean {match!r}?" if (match := closest(word, known)) else ""
