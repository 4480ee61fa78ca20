"""Finding and replacing personal values in JSON."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from hookline.services.pii.policy import NAME, Policy
from hookline.services.pii.rewriting import Fraction, Path, rewrite
from hookline.services.pii.tokens import TOKEN, Personal

CACHED_CHARACTERS = 70_000

# A house's number is as likely to be an amount elsewhere.
_TOO_COMMON = re.compile(r".{0,2}|[\d.,-]{0,5}")
# Only ASCII makes a word longer here, since Chinese and Japanese have no spaces.
_WORD = re.compile("[a-z0-9]+")
_NAME_PART = re.compile(r"[^\W\d_]{3,}")

Sought = dict[str, list[tuple[str, str, bool]]]
"""By its longest word: a value's kind, its folded text, and whether it counts in lower case."""


class Span(NamedTuple):
    start: int
    end: int
    word: str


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
            spans = [Span(0, len(text), word)] if word else self._spans.get(text, [])
            parts, done = list[str](), 0
            for start, end, word in (span for span in spans if span.word not in keep):
                parts += text[done:start], tokens[Personal(word, text[start:end])]
                done = end
            return "".join([*parts, text[done:]])

        return rewrite(self._value, replace)

    def _detect(self, text: str, path: Path) -> str:
        if word := field_word(self._policy, text, path):
            self.found[Personal(word, text)] = None
        elif text not in self._spans and not isinstance(text, Fraction):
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
    plain = _unescaped(text)
    spans = [Span(*span, word) for word, detect in policy.detectors for span in detect(plain)]
    return _merged(spans, text)


def _spellings(known: Iterable[Personal]) -> Sought:
    """A name is known by each of its parts too."""
    whole = [each for each in known if not _TOO_COMMON.fullmatch(each.value.strip())]
    names = (each.value for each in whole if each.word == NAME)
    # `Will` must not become `will`, even once that part has a token of its own.
    parts = {Personal(NAME, part): False for name in names for part in _NAME_PART.findall(name)}
    spellings = parts | {each: True for each in whole if each not in parts or each.value.islower()}
    sought: Sought = {}
    for (word, value), in_lower_case in spellings.items():
        longest = max(_WORD.findall(folded := _folded(value)), key=len, default="")
        sought.setdefault(longest, []).append((word, folded, in_lower_case))
    return sought


def _occurrences(text: str, sought: Sought) -> Iterator[Span]:
    folded = _folded(text)
    for key in sorted(sought.keys() & {"", *_WORD.findall(folded)}):
        for word, value, in_lower_case in sought[key]:
            start = -1
            while (start := folded.find(value, start + 1)) >= 0:
                end = start + len(value)
                is_alone = not _WORD.search(folded[start - 1 : start] + folded[end : end + 1])
                if is_alone and (in_lower_case or not text[start:end].islower()):
                    yield Span(start, end, word)


def _unescaped(text: str) -> str:
    """Of the same length. A text that begins in the middle of a JSON string still has these."""
    return re.sub(r"\\[nrt]", "  ", text)


def _folded(text: str) -> str:
    """Of the same length: only the dotted I would grow."""
    return _unescaped(text).replace("\u0130", "i").lower()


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
