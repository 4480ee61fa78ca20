"""Dotted paths into a session's variables, and the `${{…}}` references that hold them."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Annotated, Any

from pydantic import AfterValidator

from hookline.core.texts import excerpt
from hookline.core.values import as_text
from hookline.definitions.reading.strict import VARIABLE

# An unclosed reference matches too, or a run of them would be scanned once from each.
_REFERENCE = re.compile(r"(\$?)\$\{\{([^}]*)(\}\})?")
_INDEX = re.compile(r"0|-?[1-9][0-9]{0,8}")


class Unresolved(ValueError):
    """A path that is malformed or leads nowhere."""


def parse_path(text: str) -> list[str]:
    segments = text.strip().split(".")
    if not VARIABLE.fullmatch(segments[0]) or not all(segments):
        raise Unresolved(
            f"{excerpt(text)!r} is not a dotted path. Write a name, then keys or indexes, "
            "such as triggers.-1.body.id"
        )
    return segments


def descend(value: Any, segments: list[str]) -> Any:
    for depth, segment in enumerate(segments):
        if isinstance(value, Mapping) and segment in value:
            value = value[segment]
        elif (
            isinstance(value, list)
            and _INDEX.fullmatch(segment)
            and -len(value) <= int(segment) < len(value)
        ):
            value = value[int(segment)]
        else:
            raise Unresolved(f"{excerpt('.'.join(segments[: depth + 1]))} is not set")
    return value


def look_up(path: str, variables: Mapping[str, Any]) -> Any:
    return descend(variables, parse_path(path))


def named_paths(template: str) -> list[str]:
    found = _REFERENCE.findall(template)
    return [path for escaped, path, closed in found if closed and not escaped]


def named_variables(template: str) -> list[str]:
    return [parse_path(path)[0] for path in named_paths(template)]


def referred_to(templates: Iterable[str], variables: Mapping[str, Any]) -> dict[str, Any]:
    """The least part of `variables` in which the templates' references resolve as they do now."""
    kept: dict[str, Any] = {}
    for path in (path for template in templates for path in named_paths(template)):
        with suppress(Unresolved):
            if isinstance(value := look_up(path, variables), str | int | float):
                *above, last = parse_path(path)
                reduce(lambda node, key: node.setdefault(key, {}), above, kept)[last] = value
    return kept


def sole_reference(template: str) -> str | None:
    """The path, when `template` is one reference and nothing else."""
    match = _REFERENCE.fullmatch(template)
    return match[2] if match and match[3] and not match[1] else None


def without_references(template: str) -> str:
    return _REFERENCE.sub(lambda match: "" if match[3] else match[0], template)


def substitute(
    template: str, variables: Mapping[str, Any], quote: Callable[[str], str] = str
) -> str:
    """One pass, so that a reference inside a value stays text."""

    def replace(match: re.Match[str]) -> str:
        if not match[3]:
            return match[0]
        if match[1]:
            return quote(match[0][1:])
        value = look_up(match[2], variables)
        if not isinstance(value, str | int | float):
            raise Unresolved(f"{excerpt(match[2].strip())} is not a string, a number or a boolean")
        return quote(as_text(value))

    return _REFERENCE.sub(replace, template)


def substitute_within(value: Any, variables: Mapping[str, Any]) -> Any:
    """`substitute` in every string of `value`, at any depth."""
    if isinstance(value, dict):
        return {key: substitute_within(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [substitute_within(item, variables) for item in value]
    return substitute(value, variables) if isinstance(value, str) else value


def check_template(template: str) -> str:
    named_variables(template)
    if not all(closed for _, _, closed in _REFERENCE.findall(template)):
        raise Unresolved("a reference is not closed. End it with }}")
    return template


def check_path(path: str) -> str:
    if (inner := sole_reference(path.strip())) is not None:
        raise Unresolved(f"write the path without ${{{{ }}}}: {inner.strip()}")
    parse_path(path)
    return path


Template = Annotated[str, AfterValidator(check_template)]
DottedPath = Annotated[str, AfterValidator(check_path)]
