"""Reading a reply as JSON, and holding it to as much of a schema as the format checks."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from hookline.core.errors import Unreadable
from hookline.core.texts import excerpt
from hookline.core.values import parse_json, to_json

MAX_FAULTS = 20

_PLAIN = {
    *("type", "const", "enum", "required", "minimum", "maximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}
_NESTED = {"anyOf", "oneOf", "allOf", "items", "additionalProperties"}
_SPAN = json.JSONDecoder()


def schema_fault(schema: dict[str, Any]) -> str | None:
    return _schema_fault(to_json(schema))


def read_reply(text: str, schema: dict[str, Any]) -> tuple[Any, list[str]]:
    """The value, and what is wrong with it."""
    from jsonschema import Draft7Validator  # Slow to import.

    try:
        value = parse_json(_json_within(text))
    except Unreadable as error:
        return None, [str(error)]
    errors = islice(Draft7Validator(_checked(schema)).iter_errors(value), MAX_FAULTS)
    return value, [f"{error.json_path}: {_shortened(error.message)}" for error in errors]


def _json_within(text: str) -> str:
    """The whole text, or else the value that begins at its first bracket."""
    with suppress(Unreadable):
        parse_json(text)
        return text
    if bracket := re.search(r"[{\[]", text):
        text = text[bracket.start() :]
        with suppress(ValueError, RecursionError):
            return text[: _SPAN.raw_decode(text)[1]]
    return text


def _checked(schema: Any) -> Any:
    """Without the other keywords, of which `pattern` could hang and `$ref` could fetch."""
    if isinstance(schema, list):
        return [_checked(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if key in _PLAIN}
    kept |= {key: _checked(value) for key, value in schema.items() if key in _NESTED}
    if isinstance(properties := schema.get("properties"), dict):
        kept["properties"] = {name: _checked(each) for name, each in properties.items()}
    return kept


@lru_cache(maxsize=64)
def _schema_fault(schema: str) -> str | None:
    from jsonschema import Draft7Validator, SchemaError

    try:
        Draft7Validator.check_schema(_checked(json.loads(schema)))
    except SchemaError as error:
        return f"`schema` is not valid at {error.json_path}: {_shortened(error.message)}"
    return None


def _shortened(message: str) -> str:
    """It begins with the value, which may be long, and ends with the rule."""
    return message if len(message) <= 300 else excerpt(message, 150) + message[-150:]
