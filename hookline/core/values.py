"""JSON from outside, made safe to store, to hand to CEL and JavaScript, and to send on."""

import gc
import hashlib
import json
import math
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from hookline.core.errors import Unreadable
from hookline.core.texts import UNSAFE, clean_text, excerpt

MAX_DEPTH = 100

_ESCAPED_UNSAFE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_NESTING = frozenset({dict, list})
_TOO_DEEP = f"the JSON is nested more than {MAX_DEPTH} levels deep"


class NotJson(Unreadable):
    """Text that is not JSON at all, as opposed to JSON past a limit."""


def clean(value: Any, depth: int = 0) -> Any:
    """A copy of `value` with safe strings. Refuses deep nesting and what JSON cannot hold."""
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, dict | list) and depth >= MAX_DEPTH:
        raise Unreadable(_TOO_DEEP)
    if isinstance(value, dict):
        return {clean_text(str(key)): clean(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [clean(item, depth + 1) for item in value]
    if isinstance(value, float):
        return _finite(value)
    if value is None or isinstance(value, int):
        return value
    raise Unreadable(f"JSON has no value of type {type(value).__name__}")


def parse_json(text: str, wrapping: int = 0) -> Any:
    """`wrapping` is how many outer levels are Hookline's own, and so do not count."""
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        value = _parse_slowly(text)
    if _has_unsafe(text):
        return clean(value, -wrapping)
    if _may_be_deep(text):
        _check_depth(value, MAX_DEPTH + wrapping)
    return value


def object_within(text: str) -> Any:
    """The JSON object in a model's answer, which may have a fence or a sentence around it."""
    return parse_json(text[text.find("{") : text.rfind("}") + 1])


def may_be_unsafe(text: str) -> bool:
    """False for most JSON texts, and walking their values would cost more than parsing them."""
    return _has_unsafe(text) or _may_be_deep(text)


def to_json(value: object) -> str:
    return _ENCODER.encode(value).decode()


def digest_of(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]


def as_text(value: Any) -> str:
    """`value` as JavaScript's `String()` writes it, which is how the workflow format reads it."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return ",".join("" if item is None else as_text(item) for item in value)
    if isinstance(value, dict):
        return "[object Object]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return str(int(value))
    return to_json(value)


def renamed(value: Any, names: Mapping[str, str]) -> Any:
    """`value`, with each text in it that is one of these paths replaced."""
    if isinstance(value, dict):
        return {key: renamed(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [renamed(item, names) for item in value]
    return names.get(value, value) if isinstance(value, str) else value


def _parse_slowly(text: str) -> Any:
    """This parser takes a lone surrogate, and names the line of a fault."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise NotJson(f"the JSON is malformed: {error}") from None
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except ValueError:
        raise Unreadable("the JSON holds a number with too many digits") from None


def _has_unsafe(text: str) -> bool:
    return bool(_ESCAPED_UNSAFE.search(text) or (not text.isascii() and UNSAFE.search(text)))


def _may_be_deep(text: str) -> bool:
    return text.count("[") + text.count("{") > MAX_DEPTH


def _check_depth(value: Any, limit: int) -> None:
    level = [value]
    for _ in range(limit):
        # All that the lists and mappings of one level hold, with no loop in Python.
        if not (level := gc.get_referents(*level)):
            return
    if not _NESTING.isdisjoint(map(type, level)):
        raise Unreadable(_TOO_DEEP)


def _finite(number: str | float) -> float:
    if not math.isfinite(value := float(number)):
        raise Unreadable(f"the number {excerpt(str(number))} is out of range")
    return value


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
_ENCODER = msgspec.json.Encoder()
