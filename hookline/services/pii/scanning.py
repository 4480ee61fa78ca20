"""Finding and replacing personal values in JSON, also where a text holds more JSON."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from hookline.core.errors import Unreadable
from hookline.core.values import parse_json, to_json
from hookline.services.pii.policy import NAME, Policy, field_key
from hookline.services.pii.tokens import TOKEN, Personal

SHORTEST = 3
"""A named field's value that is shorter is not looked for elsewhere."""
CACHED_CHARACTERS = 70_000

Path = tuple[str, ...]

_PAIR = re.compile(r'"([\w -]{1,60})"\s*:\s*"((?:[^"\\\n]|\\.){1,500})"')
_WORDY = re.compile("[A-Za-z0-9]")
_NAME_PART = re.compile(r"[^\W\d_]{3,}")


class Span(NamedTuple):
    start: int
    end: int
    word: str


def rewrite(value: Any, change: Callable[[str, Path], str], path: Path = ()) -> Any:
    """`value` with `change` applied to each text, key and whole number. A key has no path."""
    if isinstance(value, dict):
        return {
            change(key, ()): rewrite(item, change, (*path, field_key(key)))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [rewrite(item, change, path) for item in value]
    if type(value) is int:
        return value if (text := change(str(value), path)) == str(value) else text
    if not isinstance(value, str):
        return value
    if value.lstrip()[:1] in ("{", "["):
        # Its escapes would hide values, and a restored one has to be escaped in turn.
        with suppress(Unreadable):
            inner = parse_json(value)
            return value if (changed := rewrite(inner, change, path)) == inner else to_json(changed)
    return change(value, path)


class Scan:
    """Of one value. A personal value that is found anywhere in it is replaced everywhere."""

    def __init__(self, policy: Policy, value: Any, known: Iterable[Personal]) -> None:
        self._policy = policy
        self._value = value
        self._spans: dict[str, list[Span]] = {}
        self.found: dict[Personal, None] = {}
        """In the order in which they are met."""
        rewrite(value, self._detect)
        sought = _spellings([*known, *self.found])
        for text, spans in self._spans.items():
            self._spans[text] = _merged([*spans, *_occurrences(text, sought)], text)
            self.found |= {Personal(s.word, text[s.start : s.end]): None for s in self._spans[text]}

    def replaced(self, tokens: Mapping[Personal, str], keep: Container[str]) -> Any:
        """Values whose word is in `keep` stay as they are."""

        def replace(text: str, path: Path) -> str:
            word = field_word(self._policy, text, path)
            spans = [Span(0, len(text), word)] if word else self._spans[text]
            parts, done = list[str](), 0
            for start, end, word in (span for span in spans if span.word not in keep):
                parts += text[done:start], tokens[Personal(word, text[start:end])]
                done = end
            return "".join([*parts, text[done:]])

        return rewrite(self._value, replace)

    def _detect(self, text: str, path: Path) -> str:
        if word := field_word(self._policy, text, path):
            self.found[Personal(word, text)] = None
        elif text not in self._spans:
            detect = _detected if len(text) <= CACHED_CHARACTERS else _detected.__wrapped__
            self._spans[text] = spans = detect(self._policy, text)
            self.found |= {Personal(s.word, text[s.start : s.end]): None for s in spans}
        return text


def field_word(policy: Policy, text: str, path: Path) -> str | None:
    """For a text that lies at or below a named field."""
    if not text.strip() or TOKEN.search(text):
        return None
    for field, word in policy.fields.items():
        if any(path[at : at + len(field)] == field for at in range(len(path))):
            return word
    return None


def in_fields(policy: Policy, value: Any) -> list[Personal]:
    found = []

    def note(text: str, path: Path) -> str:
        if word := field_word(policy, text, path):
            found.append(Personal(word, text))
        return text

    rewrite(value, note)
    return found


# A conversation is scanned whole for each request.
@lru_cache(maxsize=1024)
def _detected(policy: Policy, text: str) -> list[Span]:
    spans = [Span(*span, word) for word, detect in policy.detectors for span in detect(text)]
    for pair in _PAIR.finditer(text):
        if word := field_word(policy, pair[2], (field_key(pair[1]),)):
            spans.append(Span(*pair.span(2), word))
    return _merged(spans, text)


def _spellings(known: Iterable[Personal]) -> dict[Personal, bool]:
    """What to look for, and whether case is ignored. A name is also known by each of its parts."""
    whole = {each: True for each in known if len(each.value.strip()) >= SHORTEST}
    names = (each.value for each in whole if each.word == NAME)
    parts = (part for name in names for part in _NAME_PART.findall(name) if not part.islower())
    # A part that has been met before is still a part, and `Will` must not become `will`.
    return whole | {Personal(NAME, part): False for part in parts}


def _occurrences(text: str, sought: Mapping[Personal, bool]) -> Iterator[Span]:
    lower = _lower(text)
    for (word, value), any_case in sought.items():
        within, value = (lower, _lower(value)) if any_case else (text, value)
        start = -1
        while (start := within.find(value, start + 1)) >= 0:
            end = start + len(value)
            # Only ASCII makes a word longer here, since Chinese and Japanese have no spaces.
            if not _WORDY.search(text[start - 1 : start] + text[end : end + 1]):
                yield Span(start, end, word)


def _lower(text: str) -> str:
    """Of the same length: only the dotted I would grow."""
    return text.replace("\u0130", "i").lower()


def _merged(spans: list[Span], text: str) -> list[Span]:
    """Those that overlap become one, of the first one's kind. Tokens are left whole."""
    taken = {at for found in (TOKEN.finditer(text) if spans else ()) for at in range(*found.span())}
    merged: list[Span] = []
    for span in sorted(spans, key=lambda each: (each.start, -each.end)):
        if not taken.isdisjoint(range(span.start, span.end)):
            continue
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged
