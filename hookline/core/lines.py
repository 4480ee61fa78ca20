"""Finding text in a file, the same way wherever the file is kept."""

from collections.abc import Iterator

from hookline.core.texts import clean_text

AROUND = 200
"""How many characters of a long line are shown on each side of the match."""

Hit = tuple[str, int, str]
"""A file, the number of a line, and the line."""


def hits_in(path: str, content: bytes, wanted: str) -> Iterator[Hit]:
    if wanted not in (text := content.decode(errors="replace")):
        return
    for number, line in enumerate(text.splitlines(), 1):
        if (at := line.find(wanted)) >= 0:
            yield path, number, clean_text(_cut(line, at, at + min(len(wanted), AROUND)))


def _cut(line: str, start: int, end: int) -> str:
    if len(line) <= 3 * AROUND:
        return line
    start, end = max(start - AROUND, 0), end + AROUND
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"
