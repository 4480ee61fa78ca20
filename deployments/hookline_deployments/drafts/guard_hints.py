"""What an author might write as a guard on each of a tool's arguments."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from hookline.core.sessions import RESERVED_VARIABLES
from hookline.core.values import as_text
from hookline.definitions.governance import paths, tool_names
from hookline.definitions.reading.descriptions import describe_fields

MAX_VALUES = 8
MAX_LENGTH = 200


class Use(NamedTuple):
    arguments: Mapping[str, Any]
    variables: Mapping[str, Any]
    """Of the session that made the call."""


class Hints(BaseModel):
    """Each suggestion is a guard, escaped where it has to be."""

    model_config = ConfigDict(json_schema_extra=describe_fields)

    argument: str
    description: str | None
    options: list[str]
    """All that the argument can be, if the tool says."""
    patterns: list[str]
    """The tool's own: its examples and default, and for a path the workspace's folders."""
    variables: list[str]
    """Those that held the argument's value in every recent call."""
    values: list[str]
    """From recent calls, the latest first."""


def hints_for(tool: str, schema: Mapping[str, Any], uses: Sequence[Use]) -> list[Hints]:
    declared = schema.get("properties") or {}
    names = dict.fromkeys([*declared, *(name for use in uses for name in use.arguments)])
    return [
        _hints(tool, name, list(_forms(declared.get(name), schema)), uses)
        for name in names
        if name != "connection" or tool not in tool_names.TAKES_URL
    ]


def _hints(tool: str, name: str, forms: list[Mapping[str, Any]], uses: Sequence[Use]) -> Hints:
    given = [(use.arguments[name], use) for use in uses if _is_plain(use.arguments.get(name))]
    holders = [_holders(value, use.variables) for value, use in given]
    constant = set.intersection(*holders) if holders else set()
    examples = [each for form in forms for each in (*form.get("examples", ()), form.get("default"))]
    folders = [f"{paths.SCRATCHPAD}/**"] if name in tool_names.PATH_ARGUMENTS.get(tool, ()) else []
    return Hints(
        argument=name,
        description=next((str(f["description"]) for f in forms if "description" in f), None),
        options=_guards([each for form in forms for each in _options(form)]),
        patterns=folders + _guards(examples),
        variables=[f"${{{{{key}}}}}" for key in sorted(constant, key=_own_first)],
        values=_guards([value for value, _ in given])[:MAX_VALUES],
    )


def _holders(value: Any, variables: Mapping[str, Any]) -> set[str]:
    text = as_text(value)
    return {key for key, held in variables.items() if _is_plain(held) and as_text(held) == text}


def _forms(schema: Any, root: Mapping[str, Any], depth: int = 0) -> Iterator[Mapping[str, Any]]:
    """A schema, with those that it refers to or offers as alternatives."""
    if isinstance(schema, Mapping) and depth < 4:
        yield schema
        referred = root.get("$defs", {}).get(str(schema.get("$ref")).removeprefix("#/$defs/"))
        for inner in (referred, *schema.get("anyOf", ()), *schema.get("oneOf", ())):
            yield from _forms(inner, root, depth + 1)


def _options(form: Mapping[str, Any]) -> Sequence[Any]:
    if form.get("type") == "boolean":
        return [True, False]
    return form.get("enum") or [form.get("const")]


def _guards(values: Sequence[Any]) -> list[str]:
    texts = (as_text(value) for value in values if _is_plain(value))
    globs = (paths.escape(text) if paths.has_magic(text) else text for text in texts)
    return list(dict.fromkeys(globs))


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float) and 0 < len(as_text(value)) <= MAX_LENGTH


def _own_first(variable: str) -> tuple[bool, str]:
    return variable in RESERVED_VARIABLES, variable
