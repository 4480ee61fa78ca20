"""A trigger's `requires` and `returns`: named values, with types and rules."""

import math
import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import re2
from pydantic import AfterValidator, Field, PlainValidator, model_validator

from hookline.core import clock
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.governance import paths
from hookline.definitions.javascript import is_regex
from hookline.definitions.reading.strict import Count, Strict, VariableName, rule, short_form

Type = Literal[
    "string", "integer", "number", "boolean", "date", "date-time", "object", "array", "file"
]

_BOUNDED = ("integer", "number", "date", "date-time")
RULES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        ("format", "pattern", "minLength", "maxLength", "enum", "content"), ("string",)
    ),
    **dict.fromkeys(("minimum", "maximum"), _BOUNDED),
    **dict.fromkeys(("minItems", "maxItems"), ("array",)),
    **dict.fromkeys(("accept", "maxSize"), ("file",)),
}
"""Each rule, and the types that it applies to."""

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_DATE_TIME = re.compile(
    r"(\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):\d\d):([0-5]\d|60)(\.\d+)?(Z|[+-]\d\d:[0-5]\d)", re.ASCII
)
_EMAIL = re2.compile(r'[^\s@<>(),;:"\\\[\]]+@[^\s@<>(),;:"\\\[\].]+(\.[^\s@<>(),;:"\\\[\].]+)+')
_PHONE = re2.compile(r"\+?([ ().-]*[0-9]){7,15}\)?")
_SIZE = re.compile(r"([0-9]{1,9}) ?(KB|MB)")
_QUIET = re2.Options()
_QUIET.log_errors = False


def is_email(text: str) -> bool:
    return len(text) <= 254 and text.isprintable() and bool(_EMAIL.fullmatch(text))


def is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return (
            url.scheme in ("http", "https")
            and bool(url.hostname)
            and url.port != 0
            and text.isprintable()
            and " " not in text
        )
    except ValueError:
        return False


_FORMATS = {"email": is_email, "url": is_url, "phone": _PHONE.fullmatch}


def _pattern(pattern: str) -> str:
    try:
        re2.compile(pattern, _QUIET)
    except re2.error as error:
        raise ValueError(
            f"not a valid RE2 pattern: {error.args[0].decode(errors='replace')}"
        ) from None
    if not is_regex(pattern):
        raise ValueError("the pattern is valid in RE2 but not in JavaScript. It must be in both.")
    return pattern


def _size(value: Any) -> int:
    if isinstance(value, str) and (match := _SIZE.fullmatch(value)):
        value = int(match[1]) * {"KB": 1024, "MB": 1024**2}[match[2]]
    if type(value) is not int or value <= 0:
        raise ValueError("write a size above zero: a number of bytes, or one like 200KB or 5MB")
    return value


_Distinct = rule(
    lambda items: items and len(set(items)) == len(items), "list one value or more, each once"
)
_Extension = Annotated[
    str,
    rule(re.compile(r"(\.[^./\s]+)+").fullmatch, "is not an extension like .csv"),
    AfterValidator(lambda extension: extension.lower()),
]
_Bound = Annotated[Any, Field(json_schema_extra={"type": ["number", "string"]})]


class Parameter(Strict):
    name: VariableName
    """The variable's name."""
    type: Type | None = None
    """Without a type any value conforms, null too. Nothing is coerced."""
    description: str | None = None
    """For whoever supplies it, such as a model."""
    format: Literal["email", "url", "phone"] | None = None
    """For a `string`. Not beside `pattern`."""
    pattern: Annotated[str, Field(max_length=1000), AfterValidator(_pattern)] | None = None
    """For a `string`: a search, valid in both RE2 and JavaScript."""
    minLength: Count | None = None
    """For a `string`."""
    maxLength: Count | None = None
    """For a `string`."""
    enum: Annotated[list[str], _Distinct] | None = None
    """For a `string`: all the values that it may have."""
    content: Literal["text", "markdown", "html"] | None = None
    """For a `string`. It only informs the model."""
    minimum: _Bound = None
    """For a number or a time. A `date` may have `today` (in UTC), and a `date-time` `now`."""
    maximum: _Bound = None
    """As `minimum`."""
    minItems: Count | None = None
    """For an `array`."""
    maxItems: Count | None = None
    """For an `array`."""
    accept: Annotated[list[_Extension], _Distinct] | None = None
    """For a `file`: its endings, such as `[.csv]`."""
    maxSize: Annotated[int, PlainValidator(_size, json_schema_input_type=int | str)] | None = None
    """For a `file`: bytes, or one like `200KB` or `5MB`, with 1024 to the KB."""

    @cached_property
    def rules(self) -> list[str]:
        return [name for name in RULES if getattr(self, name) is not None]

    @model_validator(mode="after")
    def _rules_fit(self) -> Self:
        for name in self.rules:
            if self.type not in RULES[name]:
                raise ValueError(f"`{name}` needs `type` to be {' or '.join(RULES[name])}")
        if self.format and self.pattern is not None:
            raise ValueError("use `format` or `pattern`, not both")
        for name in ("minimum", "maximum"):
            if (bound := getattr(self, name)) is not None and self._bound(bound, 0) is None:
                also = {"date": ", or today", "date-time": ", or now"}.get(self.type or "", "")
                raise ValueError(f"`{name}` must be of type {self.type}{also}")
        fixed = (
            None if b in ("today", "now") else self._rank(b) for b in (self.minimum, self.maximum)
        )
        for low, high in (fixed, (self.minLength, self.maxLength), (self.minItems, self.maxItems)):
            if low is not None and high is not None and low > high:
                raise ValueError("the lower bound is above the upper one")
        return self

    def json_schema(self) -> dict[str, Any]:
        schema = self.model_dump(exclude_none=True, exclude={"name"})
        is_text = self.type in ("date", "date-time", "file")
        # Rules that JSON Schema has no word for, or would read otherwise.
        foreign = ["accept", "maxSize", "content", *(["minimum", "maximum"] if is_text else [])]
        if further := {rule: schema.pop(rule) for rule in foreign if rule in schema}:
            schema["description"] = f"{self.description or ''} {to_json(further)}".strip()
        if self.type == "array":
            schema["items"] = {}
        return schema | ({"type": "string", "format": self.type} if is_text else {})

    def fault(self, value: Any, now: int, files: Mapping[str, int] | None = None) -> str | None:
        """Why `value` does not conform. `files` has the size of each file, where that is known."""
        if self.type is None or (self.type != "file" and not self.rules and self._has_type(value)):
            return None
        demand = next(self._demands(value, now, files), None)
        return demand and f"{self.name} must {demand}, but is {excerpt(to_json(value), 60)}"

    def _demands(self, value: Any, now: int, files: Mapping[str, int] | None) -> Iterator[str]:
        if not self._has_type(value):
            yield f"be of type {self.type}"
            return
        if self.format and not _FORMATS[self.format](value):
            yield f"be in the format {self.format}"
        if self.pattern is not None and not re2.search(self.pattern, value):
            yield f"match {self.pattern}"
        if self.enum and value not in self.enum:
            yield f"be one of {', '.join(self.enum)}"
        for unit, low, high in (
            ("characters", self.minLength, self.maxLength),
            ("items", self.minItems, self.maxItems),
        ):
            if low is not None and len(value) < low:
                yield f"have at least {low} {unit}"
            if high is not None and len(value) > high:
                yield f"have at most {high} {unit}"
        if self.minimum is not None and self._rank(value) < self._bound(self.minimum, now):
            yield f"be at least {self.minimum}"
        if self.maximum is not None and self._rank(value) > self._bound(self.maximum, now):
            yield f"be at most {self.maximum}"
        if self.accept and not value.lower().endswith(tuple(self.accept)):
            yield f"end in {' or '.join(self.accept)}"
        if self.type == "file" and files is not None:
            if (size := files.get(value.removeprefix("/"))) is None:
                yield "name a file in the workspace"
            elif self.maxSize and size > self.maxSize:
                yield f"name a file of at most {self.maxSize} bytes"

    def _has_type(self, value: Any) -> bool:
        if self.type in _BOUNDED:
            return self._rank(value) is not None
        if self.type == "file":
            return isinstance(value, str) and paths.is_plain(value)
        plain = {"string": str, "boolean": bool, "object": dict, "array": list}
        return isinstance(value, plain[self.type or ""])

    def _rank(self, value: Any) -> Any:
        """`value` in a form that can be compared, or None when it is not of this type."""
        if self.type in ("integer", "number"):
            is_number = type(value) is int or (type(value) is float and math.isfinite(value))
            return value if is_number and (self.type == "number" or value % 1 == 0) else None
        try:
            if self.type == "date" and isinstance(value, str) and _DATE.fullmatch(value):
                return date.fromisoformat(value)
            if (
                self.type == "date-time"
                and isinstance(value, str)
                and (match := _DATE_TIME.fullmatch(value.upper()))
            ):
                # Seconds are added afterwards, since a leap second is no `datetime`.
                minute = datetime.fromisoformat(match[1] + match[4])
                return minute.timestamp() + float(match[2] + (match[3] or ""))
        except ValueError:
            pass
        return None

    def _bound(self, bound: Any, now: int) -> Any:
        if (self.type, bound) == ("date", "today"):
            return clock.to_datetime(now).date()
        return now / 1000 if (self.type, bound) == ("date-time", "now") else self._rank(bound)


Signature = Annotated[
    list[Annotated[Parameter, short_form(Parameter, "name")]],
    rule(lambda entries: len({e.name for e in entries}) == len(entries), "a name is listed twice"),
]


def signature_faults(
    signature: list[Parameter],
    values: Mapping[str, Any],
    now: int,
    files: Mapping[str, int] | None = None,
) -> list[str]:
    faults = (
        entry.fault(values[entry.name], now, files)
        if entry.name in values
        else f"{entry.name} is missing"
        for entry in signature
    )
    return [fault for fault in faults if fault]
