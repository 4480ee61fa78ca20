"""YAML 1.2 as plain JSON values, with the position of every key."""

import math
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from hookline.core.values import MAX_DEPTH, clean_text
from hookline.definitions.problems import KeyPath, Position, Report

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000

_TAG = "tag:yaml.org,2002:"
# The core schema has no dates: `2027-01-05` is text.
_TEXT_TAGS = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
_SCALAR_TAGS = {_TAG + name for name in ("null", "bool", "int", "float")}


class Keys(dict[str, Any]):
    """A mapping that knows where in its document it stands."""

    path: KeyPath = ()


class _Refused(Exception):
    def __init__(self, node: Node, message: str) -> None:
        self.at = _position(node.start_mark)
        super().__init__(message)


def read_document(content: bytes, report: Report) -> Keys | None:
    """The file's one mapping, or None once the reason is in `report`."""
    if len(content) > MAX_BYTES:
        report.error((), f"the file is larger than {MAX_BYTES // 1_000_000} MB")
        return None
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        root = yaml.compose(content)
        if root is None:
            return Keys()
        if yaml.version not in (None, (1, 2)):
            raise _Refused(root, "files are read as YAML 1.2. Remove the %YAML line.")
        if not isinstance(root, MappingNode):
            raise _Refused(root, "expected a mapping, with a `key: value` on each line")
        return _Builder(yaml, report).mapping(root, ())
    except _Refused as refusal:
        report.add((), "error", str(refusal), refusal.at)
    except MarkedYAMLError as error:
        report.add(
            (), "error", _explain(error), _position(error.problem_mark or error.context_mark)
        )
    except (YAMLError, AssertionError) as error:
        report.error((), f"not readable as YAML text in UTF-8: {' '.join(str(error).split())}")
    return None


class _Builder:
    def __init__(self, yaml: YAML, report: Report) -> None:
        self._yaml = yaml
        self._report = report
        self._values = 0

    def mapping(self, node: MappingNode, path: KeyPath) -> Keys:
        keys = Keys()
        keys.path = path
        for name, (key, value) in self._entries(node, len(path)).items():
            self._report.positions[*path, name] = _position(key.start_mark)
            keys[name] = self._value(value, (*path, name))
        return keys

    def _entries(self, node: Node, depth: int) -> dict[str, tuple[Node, Node]]:
        self._count(node, depth)
        if not isinstance(node, MappingNode):
            raise _Refused(node, "only a mapping can be merged with `<<`")
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if not isinstance(key, ScalarNode):
                raise _Refused(
                    key, "a key must be text. Put quotes around a value that starts with {"
                )
            if key.tag == _TAG + "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    merged = self._entries(source, depth + 1) | merged
            elif (name := clean_text(key.value)) in own:
                first = _position(own[name][0].start_mark).line
                raise _Refused(key, f"the key {name!r} is already on line {first}. Keep one.")
            else:
                own[name] = key, value
        return merged | own

    def _value(self, node: Node, path: KeyPath) -> Any:
        self._count(node, len(path))
        if node.tag == _TAG + "map" and isinstance(node, MappingNode):
            return self.mapping(node, path)
        if node.tag == _TAG + "seq" and isinstance(node, SequenceNode):
            for index, item in enumerate(node.value):
                self._report.positions[*path, index] = _position(item.start_mark)
            return [self._value(item, (*path, index)) for index, item in enumerate(node.value)]
        if node.tag in _TEXT_TAGS and isinstance(node, ScalarNode):
            return clean_text(node.value)
        if node.tag in _SCALAR_TAGS and isinstance(node, ScalarNode):
            return self._scalar(node)
        raise _Refused(
            node,
            f"the tag {node.tag} is not supported. Put quotes around a value that starts with !",
        )

    def _scalar(self, node: ScalarNode) -> Any:
        try:
            value = self._yaml.constructor.construct_object(node)
            if not isinstance(value, int | float) or math.isfinite(value):
                return value
        except (ValueError, LookupError, OverflowError):
            pass
        raise _Refused(
            node, "this is not a value that JSON can hold. Put quotes around it to keep it as text."
        )

    def _count(self, node: Node, depth: int) -> None:
        # An alias is counted at each use, which stops both bombs and cycles.
        self._values += 1
        if self._values > MAX_VALUES:
            raise _Refused(
                node, f"the file holds more than {MAX_VALUES:,} values once aliases are expanded"
            )
        if depth > MAX_DEPTH:
            raise _Refused(
                node, f"nested more than {MAX_DEPTH} levels deep, or an alias holds itself"
            )


def _explain(error: MarkedYAMLError) -> str:
    text = f"{error.context or ''} {error.problem or ''}".strip()
    if "maximum depth" in text:
        return f"nested more than {MAX_DEPTH} levels deep"
    hint = (
        "Check the indentation, and put quotes around text that holds `: ` or starts with a sign."
    )
    return f"not valid YAML: {text}. {'Indent with spaces.' if repr(chr(9)) in text else hint}"


def _position(mark: Any) -> Position:
    return Position(mark.line + 1, mark.column + 1) if mark else Position()
