"""A recording of what one run of a case asked of the world, and was answered.

A request is a list of texts. Most recur in every later request, so the file holds each once.
"""

import difflib
import hashlib
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from hookline.core import clock
from hookline.core.actions import ToolSpec
from hookline.core.errors import Invalid
from hookline.core.texts import excerpt
from hookline.definitions.reading.documents import read_text
from hookline.definitions.reading.problems import Report
from hookline_deployments.cases.patterns import timeless

DIFF_LINES = 60
AGAIN = "Record it again with --record."


class Stale(Exception):
    """The run has asked for something that the recording does not hold."""


class Take(Struct):
    to: str
    """A model's name in hookline.yaml, or a tool's."""
    asked: str
    """The names of the request's parts."""
    answer: Any


class Recording(Struct, forbid_unknown_fields=True, omit_defaults=True):
    format: Literal[1]
    label: str
    clock: Annotated[datetime, Meta(tz=True)]
    """The time that its prompts state."""
    takes: list[Take] = []
    tools: dict[str, ToolSpec | None] = {}
    """As their MCP servers described them."""
    parts: dict[str, list[str]] = {}
    """Each by its lines, so that a change reads well in a review."""


class Tape:
    def __init__(self, recording: Recording, *, is_playing: bool) -> None:
        self.recording = recording
        self.is_playing = is_playing
        self._unused = list(recording.takes)

    @classmethod
    def blank(cls, *, is_playing: bool) -> "Tape":
        now = clock.to_datetime(clock.now()).replace(second=0, microsecond=0)
        return cls(Recording(1, "", now), is_playing=is_playing)

    @classmethod
    def read(cls, path: str, content: bytes) -> "Tape":
        try:
            recording = msgspec.json.decode(read_text(content, Report(path)) or "", type=Recording)
        except msgspec.DecodeError as fault:
            raise Invalid(f"{path} is no recording: {fault}. {AGAIN}") from None
        return cls(recording, is_playing=True)

    @property
    def date(self) -> int:
        return clock.to_instant(self.recording.clock)

    def as_file(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self.recording), indent=1) + b"\n"

    def keep(self, to: str, request: list[str], answer: Any) -> None:
        parts = _named(request)
        self.recording.parts |= {name: text.split("\n") for name, text in parts}
        self.recording.takes.append(Take(to, _names(parts), msgspec.to_builtins(answer)))

    def play(self, to: str, request: list[str]) -> Any:
        """Each take answers once. Those of children that work side by side come in any order."""
        parts = _named(request)
        for take in self._unused:
            if (take.to, take.asked) == (to, _names(parts)):
                self._unused.remove(take)
                return take.answer
        if not self.recording.takes:
            raise Stale(f"it asks {to}, and has no recording. Make one with --record.")
        if not (rivals := [take for take in self._unused if take.to == to] or self._unused):
            raise Stale(f"the recording is stale: it has no further answer of {to}. {AGAIN}")
        names = {name for name, _ in parts}
        nearest = min(rivals, key=lambda take: len(names ^ set(take.asked.split())))
        changes = "\n".join(self._changes(nearest, [text for _, text in parts]))
        raise Stale(f"the recording is stale: the request to {to} has changed. {AGAIN}\n{changes}")

    def expect_end(self) -> None:
        if self.is_playing and (left := self._unused):
            asked = ", ".join(dict.fromkeys(take.to for take in left))
            raise Stale(
                f"the recording is stale: {len(left)} of its {len(self.recording.takes)} "
                f"answers, of {asked}, were not asked for. {AGAIN}"
            )

    def _changes(self, take: Take, texts: list[str]) -> Iterator[str]:
        before = [
            line for name in take.asked.split() for line in self.recording.parts.get(name, ())
        ]
        after = "\n".join(texts).split("\n")
        lines = difflib.unified_diff(before, after, "recorded", "now", n=2, lineterm="")
        yield from (excerpt(line, 1000) for line in islice(lines, DIFF_LINES))
        yield from ("…" for _ in islice(lines, 1))


def _named(request: list[str]) -> list[tuple[str, str]]:
    texts = map(timeless, request)
    return [(hashlib.sha256(text.encode()).hexdigest()[:10], text) for text in texts]


def _names(parts: list[tuple[str, str]]) -> str:
    return " ".join(name for name, _ in parts)
