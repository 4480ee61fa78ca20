"""How a case says what it expects: in part, and with JavaScript's regular expressions."""

import re
from typing import Annotated, Any

import quickjs
from pydantic import AfterValidator

from hookline.core.errors import Invalid
from hookline.core.texts import excerpt
from hookline.core.values import to_json

REGEX_SECONDS = 2

# With any other letters after the last slash it is a path, such as /orders/open.
_REGEX = re.compile(r"/(.+)/([dgimsuvy]*)", re.DOTALL)
_TIME = re.compile(r"\b[12]\d{12}\b|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")


def fits(expected: Any, actual: Any) -> bool:
    """Mappings by the keys given, lists by position, a regex by a search, all else by equality."""
    if isinstance(expected, str) and _REGEX.fullmatch(expected):
        return _search(expected, actual if isinstance(actual, str) else to_json(actual))
    if isinstance(expected, dict) and isinstance(actual, dict):
        return all(key in actual and fits(item, actual[key]) for key, item in expected.items())
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(fits, expected, actual))
    return same(expected, actual)


def same(one: Any, other: Any) -> bool:
    """As JSON values, among which true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def occurs(token: str, text: str) -> bool:
    return _search(token, text) if _REGEX.fullmatch(token) else token in text


def literally(value: Any) -> Any:
    """A pattern that `value` fits, though its texts may look like regexes."""
    if isinstance(value, dict):
        return {key: literally(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literally(item) for item in value]
    if isinstance(value, str) and _REGEX.fullmatch(value):
        escaped = re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", value)
        return f"/^{escaped}$/"
    return value


def timeless(text: str) -> str:
    """Without its instants in milliseconds, in which any two runs differ."""
    return _TIME.sub("<time>", text)


def _search(regex: str, text: str) -> bool:
    context = quickjs.Context()
    context.set_time_limit(REGEX_SECONDS)
    context.set("given", to_json([*_REGEX.findall(regex)[0], text]))
    try:
        return bool(context.eval("const [p, f, t] = JSON.parse(given); RegExp(p, f).test(t)"))
    except quickjs.JSException as error:
        why = str(error).splitlines()[0].partition(": ")[2]
        why = f"it takes more than {REGEX_SECONDS} s" if why == "interrupted" else why
        raise Invalid(f"{excerpt(regex)} is not a usable regular expression: {why}") from None


def _checked(value: Any) -> Any:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _checked(item)
    elif isinstance(value, str):
        try:
            occurs(value, "")
        except Invalid as fault:
            raise ValueError(str(fault)) from None
    return value


Token = Annotated[str, AfterValidator(_checked)]
Partial = Annotated[dict[str, Any], AfterValidator(_checked)]
AnyPattern = Annotated[Any, AfterValidator(_checked)]
