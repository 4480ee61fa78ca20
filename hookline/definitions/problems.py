"""What is wrong with a file, where, and what to write instead."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal, NamedTuple

from hookline.core.errors import Invalid

KeyPath = tuple[str | int, ...]
Severity = Literal["error", "blocker", "warning"]
"""A blocker is well-formed but cannot run as it is: `validate` warns, and publishing refuses."""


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

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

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
        if any(path[: len(gone)] == gone[: len(path)] for gone in self.muted):
            return
        written = path
        while written and written not in self.positions:
            written = written[:-1]
        at = at or self.positions.get(written, Position())
        self.problems.append(Problem(self.file, at, path, severity, message))


def closest(word: str, known: Iterable[str]) -> str | None:
    folded = {name.lower(): name for name in known}
    matches = get_close_matches(word.lower()[:100], folded, n=1, cutoff=0.65)
    return folded[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that says what to write in place of `word`."""
    names = sorted(known)
    if match := closest(word, names):
        return f"Did you mean {match!r}?"
    return f"Use one of: {', '.join(names)}." if names else "None is defined."


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Like `suggest`, for where the choices are open: a further sentence, or nothing."""
    return f" Did you mean {match!r}?" if (match := closest(word, known)) else ""
