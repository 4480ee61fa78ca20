"""Turns the arguments of an OpenAPI tool into its request."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, urlencode

from hookline.core.actions import ActionFailed, Prepared
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.services.http.urls import climbs
from hookline_deployments.connections import encoding
from hookline_deployments.connections.http_calls import Outgoing, Passage, prepare_request
from hookline_deployments.connections.openapi_spec import PLACEHOLDER, Operation, Parameter

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|"}


def prepare_operation(
    passage: Passage, operation: Operation, arguments: dict[str, Any]
) -> Prepared:
    _validate(operation.schema, arguments)
    given = [
        (parameter, arguments[name])
        for name, parameter in operation.parameters.items()
        if arguments.get(name) is not None
    ]
    segments = {p.name: _joined(p, value) for p, value in given if p.place == "path"}
    headers = {p.name: _joined(p, value) for p, value in given if p.place == "header"}
    query = [pair for p, value in given if p.place == "query" for pair in _query(p, value)]

    def fill(placeholder: re.Match[str]) -> str:
        if not (segment := segments.get(placeholder[1])):
            raise ActionFailed(f"{placeholder[1]} is empty. Give it a value.")
        return quote(segment, safe=",")

    path = PLACEHOLDER.sub(fill, operation.path)
    if climbs(path):
        raise ActionFailed("a path parameter cannot hold a . or .. segment, or a backslash")
    if query:
        path += ("&" if "?" in path else "?") + urlencode(query, quote_via=quote)
    assert passage.base_url
    url = passage.base_url.rstrip("/") + path
    content = _content(operation.content_type, arguments)
    return prepare_request(passage, Outgoing(operation.method, url, headers, *content))


def _content(kind: str | None, arguments: dict[str, Any]) -> tuple[bytes | None, str | None]:
    if kind is None or "body" not in arguments:
        return None, None
    if kind != encoding.FORM:
        return to_json(arguments["body"]).encode(), kind
    if not isinstance(arguments["body"], dict):
        raise ActionFailed("`body` is sent as a form, so it must be an object")
    return encoding.form(arguments["body"]), kind


def _joined(parameter: Parameter, value: Any) -> str:
    if parameter.style == "json":
        return to_json(value)
    if isinstance(value, dict):
        between = "=" if parameter.explode else ","
        value = [f"{key}{between}{encoding.scalar(item)}" for key, item in value.items()]
    items = value if isinstance(value, list) else [value]
    return _DELIMITERS.get(parameter.style, ",").join(map(encoding.scalar, items))


def _query(parameter: Parameter, value: Any) -> Iterator[tuple[str, str]]:
    if parameter.style == "json" or not (parameter.explode or parameter.style == "deepObject"):
        yield parameter.name, _joined(parameter, value)
    elif isinstance(value, dict) and parameter.style != "deepObject":
        yield from (pair for field in value.items() for pair in encoding.pairs(*field))
    else:
        yield from encoding.pairs(parameter.name, value)


def _validate(schema: dict[str, Any], arguments: dict[str, Any]) -> None:
    # Slow to import, and few environments need them.
    from jsonschema.exceptions import best_match
    from referencing import Registry

    # With a registry of its own, jsonschema fetches no reference.
    fault = best_match(_validator()(schema, registry=Registry()).iter_errors(arguments))
    if fault:
        where = f"{'.'.join(map(str, fault.absolute_path))}: " if fault.absolute_path else ""
        raise ActionFailed(f"the arguments are not valid: {where}{excerpt(fault.message, 300)}")


@cache
def _validator() -> Any:
    from jsonschema import Draft202012Validator, ValidationError, validators

    def pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and (known := _compiled(pattern)) and not known.search(value):
            yield ValidationError(f"{excerpt(value)!r} does not match {pattern!r}")

    return validators.extend(Draft202012Validator, {"pattern": pattern})


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    """With RE2, which no argument can stall. What it cannot read is left to the server."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        return None
