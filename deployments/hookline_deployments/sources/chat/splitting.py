"""A long text as messages that each fit."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

_BREAKS = ("\n\n", "\n", " ")
_BLANK_LINES = re.compile(r"\s*\n")


def split_text(text: str, limit: int, width: Callable[[str], int]) -> Iterator[str]:
    """Only white space is lost, and only at the cuts. No part is blank."""
    text, start = text.strip(), 0
    while window := text[start : start + limit + 1]:
        cut = fits = bisect_right(list(accumulate(map(width, window))), limit)
        if fits < len(window):
            cut = _last_break(window, fits)
        if part := window[:cut].rstrip():
            yield part
        start += cut
        # A line keeps its indentation.
        if gap := _BLANK_LINES.match(text, start, start + limit):
            start = gap.end()
        elif text.startswith(" ", start):
            start += 1


def _last_break(window: str, fits: int) -> int:
    # A better kind of break is not worth a part that is less than half full.
    for earliest in (fits // 2, 0):
        for mark in _BREAKS:
            if (at := window.rfind(mark, earliest, fits + 1)) >= 0:
                return at
    return fits
