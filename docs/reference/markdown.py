"""What the reference's pages have in common."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Schema = dict[str, Any]


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Columns with nothing in them are left out."""
    rows = list(rows)
    kept = [column for column in range(len(head)) if any(row[column] for row in rows)]
    lines = ([_cell(row[column]) for column in kept] for row in (head, *rows))
    first, *rest = (f"| {' | '.join(cells)} |" for cells in lines)
    return "\n".join([first, "|---" * len(kept) + "|", *rest])


def page(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def literal(value: object) -> str:
    return f"`{value if isinstance(value, str) and value else json.dumps(value)}`"


def name_of(reference: Schema) -> str:
    return str(reference["$ref"].rpartition("/")[2])


def in_words(schema: Schema, link: Callable[[str], str]) -> str:
    """The values that fit. `link` words a reference, given the definition's name."""
    if "$ref" in schema:
        return link(name_of(schema))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        words = (in_words(each, link) for each in options if each.get("type") != "null")
        # Where YAML would make a number or a boolean of it, that is read as text.
        return " or ".join(dict.fromkeys(words)).replace("text or number or boolean", "text")
    if "const" in schema or "enum" in schema:
        # A number may be listed as text too, which reads the same.
        return ", ".join(dict.fromkeys(map(literal, schema.get("enum") or [schema["const"]])))
    match schema.get("type"):
        case None:
            return "any"
        case list(types):
            return in_words({"anyOf": [schema | {"type": each} for each in types]}, link)
        case "array":
            return _holding("list", schema.get("items"), link)
        case "object":
            return _holding("mapping", schema.get("additionalProperties"), link)
        case "string" if "(ms|s|m|h|d)" in schema.get("pattern", ""):
            return "duration"
        case "string" if schema.get("format") == "date-time":
            return "time"
        case type:
            return "text" if type == "string" else str(type)


def default_of(schema: Schema, *, is_required: bool) -> str:
    if is_required:
        return "required"
    return "" if schema.get("default") in (None, [], {}, "") else literal(schema["default"])


def _holding(container: str, items: object, link: Callable[[str], str]) -> str:
    words = in_words(items, link) if isinstance(items, dict) else "any"
    if words == "any":
        return container
    words = f"({words})" if " or " in words or ", " in words else words
    return f"list of {words}" if container == "list" else f"{words} by name"


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
