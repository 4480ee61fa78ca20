"""Visiting each text of a value, also those of JSON that a text holds, whole or cut off."""

import json
import re
from collections.abc import Callable
from typing import Any

from hookline.core.texts import clean_text
from hookline.core.values import MAX_DEPTH, to_json
from hookline.services.pii.policy import field_key

Path = tuple[str, ...]
Change = Callable[[str, Path], str]

_JSON_BEGINS = re.compile(r'\{\s*"|\[\s*["{]|"[\w -]{1,60}"\s*:')
_JSON_PART = re.compile(
    r"""(?P<before>[\s,]*+)(?:
        (?P<open>\{|\[(?!PII_)) | (?P<close>[\]}])
      | "(?P<text>(?:[^"\\\n]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+)(?P<end>"(?P<colon>\s*:)?)?
      | (?:(?P<number>-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?)|true|false|null)(?=\s*(?:[,\]}]|\Z))
    )""",
    re.VERBOSE,
)


class Fraction(str):
    """A number with a decimal point. Only a named field makes it personal, and no detector."""


def rewrite(value: Any, change: Change, path: Path = ()) -> Any:
    """`value` with `change` applied to each text, key and number. A key has no path."""
    if isinstance(value, dict):
        return {
            change(key, ()): rewrite(item, change, (*path, field_key(key)))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [rewrite(item, change, path) for item in value]
    if type(value) in (int, float):
        return _changed_number(str(value), change, path) or value
    if not isinstance(value, str):
        return value
    parts, done = [], 0
    while begin := _JSON_BEGINS.search(value, done):
        parts.append(change(value[done : begin.start()], path))
        rewritten, done = _rewrite_json(value, begin.start(), change, path)
        parts.append(rewritten)
    return "".join([*parts, change(value[done:], path)])


def _changed_number(number: str, change: Change, path: Path) -> str | None:
    changed = change(Fraction(number) if "." in number else number, path)
    return None if changed == number else changed


def _rewrite_json(source: str, at: int, change: Change, top: Path) -> tuple[str, int]:
    """As far as it reads as JSON, and where that is.

    Its escapes would hide values, and a restored one has to be escaped in turn. A parser would
    refuse the whole of a result that has been cut to size.
    """
    parts, above, path = [], list[Path](), top
    while len(above) < MAX_DEPTH and (part := _JSON_PART.match(source, at)):
        written, at = part[0], part.end()
        if part["open"]:
            above.append(path)
        elif part["close"] and above:
            path = above.pop()
        elif part["number"] and (new := _changed_number(part["number"], change, path)):
            written = part["before"] + to_json(new)
        elif part["text"] is not None:
            text = clean_text(json.loads(f'"{part["text"]}"', strict=False))
            if part["colon"]:
                new, path = change(text, ()), (*(above[-1] if above else top), field_key(text))
            else:
                new = rewrite(text, change, path)
            if new != text:
                written = part["before"] + to_json(new)[:-1] + (part["end"] or "")
        parts.append(written)
        if not (above or part["colon"]):
            break
    return "".join(parts), at
