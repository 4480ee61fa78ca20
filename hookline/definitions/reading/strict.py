"""Strict schemas over a document, with errors in the author's terms and all of them at once."""

import re
from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Annotated, Any, TypeVar, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails

from hookline.core import clock
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.reading.descriptions import describe_fields
from hookline.definitions.reading.documents import Keys
from hookline.definitions.reading.problems import (
    MAX_FAULTS,
    TOO_MANY_FAULTS,
    KeyPath,
    Report,
    closest,
    suggest,
)

SLUG = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
VARIABLE = re.compile(r"[a-z][a-z0-9_]*")

_MISSING = ("missing", "union_tag_not_found")
_EXPECTED = {
    "string_type": "text (put quotes around it)",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "model_attributes_type": "a mapping",
    "greater_than": "a number above {gt}",
    "greater_than_equal": "{ge:g} or more",
    "less_than_equal": "{le} or less",
    "string_too_long": "at most {max_length} characters",
}


class Strict(BaseModel):
    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
        json_schema_extra=describe_fields,
    )

    @model_validator(mode="before")
    @classmethod
    def _unknown_keys(cls, data: Any, info: ValidationInfo) -> Any:
        """Reports each unknown key, and reads on as if it were mended."""
        report = info.context
        if not isinstance(data, Keys) or cls.model_config["extra"] == "allow":
            return data
        assert isinstance(report, Report)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in [key for key in data if key not in known]:
            path, value = (*data.path, key), data.pop(key)
            report.has_omissions = True
            if report.overwhelmed:
                continue
            report.error(path, f"unknown key. {suggest(key, known)}")
            if (meant := closest(key, known)) and meant not in data:
                data[meant] = value
                report.mute((*data.path, meant))
        return data


Model = TypeVar("Model", bound=Strict)


def load(model: type[Model], document: Keys, report: Report) -> Model | None:
    """`document` as a `model`, less the invalid values, which are reported."""
    while True:
        loaded, errors = None, []
        try:
            loaded = model.model_validate(document, context=report)
        except ValidationError as failure:
            errors = failure.errors()[: MAX_FAULTS + 1]
        faulty: set[KeyPath] = set()
        for error in errors:
            report.error(path := _locate(document, error), _explain(error))
            # A mapping is of no use without a required key, and misleads with the wrong `type`.
            faulty.add(path[:-1] if error["type"] in _MISSING or path[-1:] == ("type",) else path)
        if report.overwhelmed or len(report.muted) > MAX_FAULTS:
            report.give_up(TOO_MANY_FAULTS)
            return None
        # From the end, so that no removal moves one that is still to come.
        for path in sorted(faulty - {()}, reverse=True):
            _remove(document, path, report)
        if loaded or () in faulty:
            return loaded


def _locate(document: Keys, error: ErrorDetails) -> KeyPath:
    """The error's path, less the steps that only a short form or a union added."""
    path: list[str | int] = []
    node: Any = document
    for step in error["loc"]:
        steps = range(len(node)) if isinstance(node, list) else node
        if isinstance(steps, dict | range) and step in steps:
            node = node[step]
            path.append(step)
    if error["type"].startswith("union_tag_"):
        path.append(error["ctx"]["discriminator"].strip("'"))
    return (*path, error["loc"][-1]) if error["type"] == "missing" else tuple(path)


def _remove(document: Keys, path: KeyPath, report: Report) -> None:
    parent = reduce(getitem, path[:-1], cast(Any, document))
    report.mute(path)
    if isinstance(parent, list):
        report.removed.append(path)
    del parent[path[-1]]


def _explain(error: ErrorDetails) -> str:
    kind, found, context = error["type"], error["input"], error.get("ctx", {})
    if kind in _MISSING:
        return "this key is required. Add it."
    if kind == "value_error":
        return str(context["error"])
    if choices := re.findall(
        r"'([^']*)'", context.get("expected", context.get("expected_tags", ""))
    ):
        if kind == "union_tag_invalid":
            found = found[context["discriminator"].strip("'")]
        if found is None:
            return f"this needs a value. {suggest('', choices)}"
        return f"{_show(found)} is not allowed here. {suggest(str(found), choices)}"
    if isinstance(found, dict) and found.keys() == {"var"}:
        return "{var: …} works only in hookline.yaml and deployments. Pass it as a route's input."
    expected = _EXPECTED.get(kind, "").format_map(context) or context.get(
        "expected", "another value"
    )
    return f"expected {expected}, but found {_show(found)}"


def _show(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return "nothing" if value is None else excerpt(to_json(value), 60)


def rule(holds: Callable[[Any], object], advice: str) -> AfterValidator:
    """Refuses a value of which `holds` is false, with `advice` after the value."""

    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(f"{_show(value)} {advice}" if isinstance(value, str) else advice)
        return value

    return AfterValidator(check)


def one_or_many(item: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: value if isinstance(value, list) else [value],
        json_schema_input_type=item | list[item],
    )


def short_form(model: type[Strict], key: str) -> BeforeValidator:
    """Lets bare text stand for `{key: text}`."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value,
        json_schema_input_type=str | model,
    )


def nullable(model: type[Strict]) -> BeforeValidator:
    """Lets a key with nothing after it stand for `{}`."""
    return BeforeValidator(
        lambda value: {} if value is None else value, json_schema_input_type=model | None
    )


SLUG_ADVICE = "is not a slug. Use lower-case letters and digits, joined by single hyphens."

NonBlank = Annotated[str, rule(str.strip, "is blank. Write some text, or remove the key.")]
VariableName = Annotated[
    str,
    rule(
        VARIABLE.fullmatch,
        "is not a variable name. Use a lower-case letter, then letters, digits and _.",
    ),
]
Positive = Annotated[int, Field(gt=0, le=2**53)]
Count = Annotated[int, Field(ge=0, le=2**53)]
Duration = Annotated[
    int,
    BeforeValidator(clock.parse_duration),
    WithJsonSchema({"type": "string", "pattern": f"^{clock.DURATION.pattern}$"}),
]
