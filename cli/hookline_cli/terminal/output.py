"""Records on the terminal. What came from outside is shown as text, never as markup or codes."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

Record = Mapping[str, Any]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_list(
    found: Iterable[Record], columns: Iterable[str], as_json: bool, indent: str = ""
) -> None:
    """Rows are never wrapped, so that an id can be copied and a line can be piped."""
    records = list(found)
    if as_json:
        print_json({"items": records})
        return
    if not records:
        print("Nothing to list.", file=sys.stderr)
        return
    names = list(columns)
    rows = [[name.upper() for name in names], *([cell(r.get(n)) for n in names] for r in records)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def print_one(record: Record, as_json: bool) -> None:
    if as_json:
        print_json(record)
        return
    shown = {name: value for name, value in record.items() if value not in (None, "", [], {})}
    width = max(map(len, shown), default=0)
    for name, value in shown.items():
        for index, line in enumerate(_lines(value)):
            print(f"{'' if index else name:{width}}  {line}")


def cell(value: Any, length: int = 120) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    text = (
        value
        if isinstance(value, str)
        else ""
        if value is None
        else json.dumps(value, ensure_ascii=False)
    )
    text = text if len(text) <= length else text[: length - 1] + "…"
    return "".join(c if c.isprintable() else " " for c in text)


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def dollars(amount: float) -> str:
    return f"${amount:,.4f}"


def fields(record: Record) -> str:
    return "  ".join(
        f"{k}={cell(v)}"
        for k, v in record.items()
        if v not in (None, "", [], {}) and v is not False
    )


def _lines(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{cell(name)}: {cell(item)}" for name, item in value.items()]
    if isinstance(value, list) and isinstance(value[0], dict):
        return [fields(item) for item in value]
    if isinstance(value, str):
        return [cell(line, 2000) for line in value.splitlines()]
    return [cell(value)]
