"""JSON values as the text of a query, a form or a header."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from hookline.core.values import as_text, to_json

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"


def scalar(value: Any) -> str:
    return to_json(value) if isinstance(value, dict | list) else as_text(value)


def pairs(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """A list repeats its name, and what is nested has brackets: `items[0][price]`."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from pairs(f"{name}[{key}]", item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from pairs(f"{name}[{index}]" if isinstance(item, dict | list) else name, item)
    elif value is not None:
        yield name, scalar(value)


def form(fields: dict[str, Any]) -> bytes:
    return urlencode([pair for field in fields.items() for pair in pairs(*field)]).encode()
