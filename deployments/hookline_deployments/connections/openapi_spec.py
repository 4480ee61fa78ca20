"""Reads the operations of an OpenAPI 3.0 or 3.1 file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hookline.core.errors import Unreadable
from hookline.core.texts import excerpt
from hookline.core.values import parse_json
from hookline.definitions.reading.documents import read_document, read_json_document, read_text
from hookline.definitions.reading.problems import KeyPath, Report
from hookline.services.http.urls import climbs
from hookline_deployments.config.connections import OpenApiConnection
from hookline_deployments.connections import encoding, headers
from hookline_deployments.connections.names import METHODS, action_name
from hookline_deployments.connections.openapi_schemas import BadSpec, Schemas

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
LARGE_JSON = 100_000
"""From here a JSON file is read by the fast parser, which keeps no positions."""

_STYLES = {
    "path": ("simple",),
    "header": ("simple",),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "cookie": (),
}
_NOT_ARGUMENTS = {"accept", "content-type", "authorization", headers.IDEMPOTENCY_KEY.lower()}


class Parameter(NamedTuple):
    name: str
    place: str
    style: str
    """OpenAPI's, or `json`."""
    explode: bool


class Operation(NamedTuple):
    method: str
    path: str
    description: str
    schema: dict[str, Any]
    parameters: dict[str, Parameter]
    """By the name of the argument."""
    content_type: str | None

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD")


@dataclass
class Api:
    """Both by what follows the connection's prefix in a tool's name."""

    operations: dict[str, Operation] = field(default_factory=dict)
    unsupported: dict[str, str] = field(default_factory=dict)
    """Why each cannot be called."""


class _Unsupported(Exception):
    """Valid, and no reason to refuse the rest of the file."""


def read_api(
    name: str, connection: OpenApiConnection, content: bytes, report: Report
) -> Api | None:
    """None once the reasons are in `report`."""
    if (document := _document(content, report)) is None:
        return None
    if not re.match(r"3\.[01](\.|$)", str(document.get("openapi"))):
        report.error(("openapi",), "expected OpenAPI 3.0 or 3.1, as in `openapi: 3.1.0`")
        return None
    api, reader = Api(), _Reader(document, connection)
    try:
        for at, operation, shared in reader.operations():
            if not isinstance(id := operation.get("operationId"), str):
                report.warning(at, "with no `operationId`, this is no tool")
            elif (action := action_name(name, id)) in api.operations or action in api.unsupported:
                report.error((*at, "operationId"), f"two tools would be {action!r}. Rename one.")
            else:
                try:
                    api.operations[action] = reader.read(at, operation, shared)
                except _Unsupported as reason:
                    api.unsupported[action] = str(reason)
                except BadSpec as fault:
                    report.error(fault.at, str(fault))
            if report.overwhelmed:
                break
    except BadSpec as fault:
        report.error(fault.at, str(fault))
    except RecursionError:
        report.error((), "a schema is nested too deeply")
    return None if report.has_errors else api


def _document(content: bytes, report: Report) -> dict[str, Any] | None:
    if not report.file.endswith(".json"):
        return read_document(content, report)
    if len(content) < LARGE_JSON:
        return read_json_document(content, report)
    try:
        document = parse_json(read_text(content, report) or "{}")
    except Unreadable as error:
        report.error((), str(error))
        return None
    return document if isinstance(document, dict) else {}


_Found = tuple[dict[str, Any], KeyPath]


class _Reader:
    def __init__(self, document: dict[str, Any], connection: OpenApiConnection) -> None:
        self._document = document
        self._schemas = Schemas(document)
        self._set_for_caller = _NOT_ARGUMENTS | headers.FRAMING | connection.fixed_headers

    def operations(self) -> Iterator[tuple[KeyPath, dict[str, Any], list[_Found]]]:
        """Each with the parameters of its path."""
        for path, node in self._mapping(self._document.get("paths"), ("paths",))[0].items():
            if path.startswith("x-"):
                continue
            if not path.startswith("/") or path.startswith("//") or climbs(path):
                raise BadSpec(("paths", path), "a path starts with one /, and has no dot segment")
            item, at = self._mapping(node, ("paths", path))
            shared = self._parameters(item, at)
            for method in (method.lower() for method in METHODS if method.lower() in item):
                yield ("paths", path, method), self._mapping(item[method], (*at, method))[0], shared

    def read(self, at: KeyPath, operation: dict[str, Any], shared: list[_Found]) -> Operation:
        # A fragment only tells apart operations that share a path.
        path, method = str(at[1]).partition("#")[0], str(at[2]).upper()
        found = {(p["in"], p["name"]): (p, here) for p, here in shared}
        found |= {(p["in"], p["name"]): (p, here) for p, here in self._parameters(operation, at)}
        for name in PLACEHOLDER.findall(path):
            if ("path", name) not in found:
                raise BadSpec(at, f"no parameter describes {{{name}}}. Add one with `in: path`.")
        used: list[KeyPath] = []
        parameters, properties, required, content_type = {}, {}, [], None
        if body := self._body(operation, at):
            content_type, node, schema_at, declared = body
            properties["body"] = self._schema(node, schema_at, declared, used)
            required += ["body"] if declared.get("required") is True else []
        for (place, name), (declared, here) in found.items():
            if not (parameter := self._parameter(declared)):
                continue
            argument = name
            while argument in properties:
                argument = f"{place}_{argument}"
            parameters[argument] = parameter
            if parameter.style == "json":
                kind, node = next(iter(self._mapping(declared["content"], here)[0].items()))
                holder = self._mapping(node, (*here, "content", kind))
            else:
                holder = declared, here
            properties[argument] = self._schema(*holder, declared, used)
            required += [argument] if place == "path" or declared.get("required") is True else []
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        schema |= {"required": required} if required else {}
        schema |= {"$defs": self._schemas.definitions(used)} if used else {}
        texts = [str(operation[key]) for key in ("summary", "description") if operation.get(key)]
        description = excerpt("\n\n".join(texts) or f"{method} {path}", 2000)
        return Operation(method, path, description, schema, parameters, content_type)

    def _mapping(self, node: Any, at: KeyPath) -> _Found:
        node, at = self._schemas.follow(node, at)
        if not isinstance(node, dict):
            raise BadSpec(at, "expected a mapping")
        return node, at

    def _parameters(self, owner: dict[str, Any], at: KeyPath) -> list[_Found]:
        if not isinstance(listed := owner.get("parameters", []), list):
            raise BadSpec((*at, "parameters"), "expected a list")
        found = [self._mapping(node, (*at, "parameters", i)) for i, node in enumerate(listed)]
        for node, here in found:
            if not isinstance(node.get("name"), str) or node.get("in") not in list(_STYLES):
                raise BadSpec(here, f"a parameter needs `name`, and `in`: {', '.join(_STYLES)}")
        return found

    def _parameter(self, declared: dict[str, Any]) -> Parameter | None:
        name, place = declared["name"], declared["in"]
        if place == "header" and headers.folded(name) in self._set_for_caller:
            return None
        style = declared.get("style", "form" if place == "query" else "simple")
        if style in _STYLES[place]:
            explode = declared.get("explode", style == "form") is True
            return Parameter(name, place, "json" if declared.get("content") else style, explode)
        if place == "path" or declared.get("required") is True:
            raise _Unsupported(f"its {place} parameter {name!r} has a form that is not supported")
        return None

    def _body(
        self, operation: dict[str, Any], at: KeyPath
    ) -> tuple[str, dict[str, Any], KeyPath, dict[str, Any]] | None:
        """The content type, what holds its schema and where, and the body's declaration."""
        if "requestBody" not in operation:
            return None
        body, at = self._mapping(operation["requestBody"], (*at, "requestBody"))
        content, at = self._mapping(body.get("content"), (*at, "content"))
        kinds = {kind.partition(";")[0].strip().lower(): kind for kind in content}
        json_kinds = (kind for kind in kinds if re.fullmatch(r"application/[\w.+-]+\+json", kind))
        for kind in (encoding.JSON, *json_kinds, encoding.FORM, "*/*"):
            if kind in kinds:
                holder = self._mapping(content[kinds[kind]] or {}, (*at, kinds[kind]))
                return encoding.JSON if kind == "*/*" else kind, *holder, body
        if body.get("required") is True:
            raise _Unsupported("its body is neither JSON nor a form")
        return None

    def _schema(
        self, holder: dict[str, Any], at: KeyPath, declared: dict[str, Any], used: list[KeyPath]
    ) -> Any:
        schema = self._schemas.convert(holder.get("schema", {}), (*at, "schema"), used)
        if isinstance(schema, dict) and isinstance(holder.get("example"), str | int | float):
            schema = schema | {"examples": [holder["example"]]}
        if isinstance(schema, dict) and isinstance(declared.get("description"), str):
            return schema | {"description": declared["description"]}
        return schema
