"""An OpenAPI document's references, and its schemas as self-contained JSON Schema 2020-12."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from urllib.parse import unquote

from hookline.core.texts import excerpt
from hookline.definitions.reading.problems import KeyPath

# The keywords that hold one schema, a list of them or a mapping of them.
_ONE = {"items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"}
_ONE |= {"unevaluatedItems", "unevaluatedProperties"}
_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_MAPS = ("properties", "patternProperties", "dependentSchemas")
_DROPPED = ("nullable", "discriminator", "xml", "externalDocs", "example", "definitions")


class BadSpec(Exception):
    def __init__(self, at: KeyPath, message: str) -> None:
        self.at = at
        super().__init__(message)


class Schemas:
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._names: dict[KeyPath, str] = {}
        self._converted: dict[KeyPath, tuple[Any, list[KeyPath]]] = {}
        self._targets: dict[KeyPath, Any] = {}

    def follow(self, node: Any, at: KeyPath) -> tuple[Any, KeyPath]:
        """What `node` stands for, and where that is."""
        seen = {at}
        while isinstance(node, dict) and "$ref" in node:
            node, at = self._target(node["$ref"], (*at, "$ref"))
            if at in seen:
                raise BadSpec(at, "this reference leads back to itself")
            seen.add(at)
        return node, at

    def convert(self, node: Any, at: KeyPath, used: list[KeyPath]) -> Any:
        """Adds to `used` what the result refers to, for `definitions`."""
        schema = self._convert(node, at, used)
        if fault := next(_meta_validator().iter_errors(schema), None):
            raise BadSpec((*at, *fault.path), f"not a valid schema: {excerpt(fault.message, 200)}")
        return schema

    def definitions(self, used: Iterable[KeyPath]) -> dict[str, Any]:
        """The `$defs` for a tool. References stay references, so cycles need no care."""
        found: dict[str, Any] = {}
        waiting = list(used)
        while waiting:
            if self._names[at := waiting.pop()] in found:
                continue
            if at not in self._converted:
                further: list[KeyPath] = []
                self._converted[at] = self.convert(self._targets[at], at, further), further
            found[self._names[at]], further = self._converted[at]
            waiting += further
        return found

    def _target(self, reference: Any, at: KeyPath) -> tuple[Any, KeyPath]:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            raise BadSpec(at, "only references within this file work. Bundle the spec into one.")
        node: Any = self._document
        path: list[str | int] = []
        for part in unquote(reference[2:]).split("/"):
            key = part.replace("~1", "/").replace("~0", "~")
            try:
                path.append(int(key) if isinstance(node, list) else key)
                node = node[path[-1]]
            except (LookupError, TypeError, ValueError):
                raise BadSpec(at, f"there is nothing at {excerpt(reference)}") from None
        return node, tuple(path)

    def _convert(self, node: Any, at: KeyPath, used: list[KeyPath]) -> Any:
        if not isinstance(node, dict):
            return node
        schema: dict[str, Any] = {}
        for key, value in node.items():
            here = (*at, key)
            if key == "$ref":
                self.follow(node, at)
                schema[key] = f"#/$defs/{self._name(*self._target(value, here), used)}"
            elif key in _ONE:
                schema[key] = self._convert(value, here, used)
            elif key in _LISTS and isinstance(value, list):
                schema[key] = [self._convert(v, (*here, i), used) for i, v in enumerate(value)]
            elif key in _MAPS and isinstance(value, dict):
                schema[key] = {k: self._convert(v, (*here, k), used) for k, v in value.items()}
            elif key not in _DROPPED and not key.startswith(("x-", "$")):
                schema[key] = value
        return self._modernised(schema, node, at)

    def _name(self, target: Any, at: KeyPath, used: list[KeyPath]) -> str:
        if at not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", str(at[-1]))
            while not name or name in self._names.values():
                name += "_"
            self._names[at], self._targets[at] = name, target
        used.append(at)
        return self._names[at]

    def _modernised(self, schema: dict[str, Any], node: dict[str, Any], at: KeyPath) -> Any:
        """What OpenAPI 3.0 says in its own way."""
        for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
                schema[flag] = schema.pop(bound)
        if "example" in node:
            schema.setdefault("examples", [node["example"]])
        required, properties = schema.get("required"), node.get("properties")
        if isinstance(required, list) and isinstance(properties, dict):
            # Only answers must have what is read-only.
            targets = {
                name: self.follow(p, (*at, "properties", name))[0] for name, p in properties.items()
            }
            fixed = [
                name for name, p in targets.items() if isinstance(p, dict) and p.get("readOnly")
            ]
            schema["required"] = [name for name in required if name not in fixed]
        return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") is True else schema


@cache
def _meta_validator() -> Any:
    from jsonschema import Draft202012Validator  # Slow to import, and few environments need it.

    return Draft202012Validator(Draft202012Validator.META_SCHEMA)
