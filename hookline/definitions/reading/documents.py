"""YAML 1.2 as plain JSON values, with the position of every key."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from hookline.core.texts import clean_text
from hookline.core.values import MAX_DEPTH
from hookline.definitions.reading.problems import (
    MAX_FAULTS,
    TOO_MANY_FAULTS,
    KeyPath,
    Position,
    Report,
)

MAX_BYTES = 1_000_000
MAX_VALUES = 20_000
MAX_CHARACTERS = 2 * MAX_BYTES

_TAG = "tag:yaml.org,2002:"
# The core schema has no dates: `2027-01-05` is text.
_TEXT_TAGS = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
_SCALAR_TAGS = {_TAG + name for name in ("null", "bool", "int", "float")}
_PASTED_SPACE = re.compile(r"^ *(-|[\w-]+:)?(?=\xa0)", re.MULTILINE)
_BARE_CRON = re.compile(r"\bcron: +(@[a-z]+|\*\S*( +[\w*/,#-]*[\w*]){4})")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_ONLY_1_2 = "files are read as YAML 1.2. Remove the %YAML line."
_KEY_NOT_TEXT = "a key must be text. Put quotes around a value that starts with {"


class Keys(dict[str, Any]):
    """A mapping that knows where in its document it stands."""

    path: KeyPath = ()


class _Refused(Exception):
    """The rest of the file cannot be read."""

    def __init__(self, node: Node, message: str) -> None:
        self.at = _position(node.start_mark)
        super().__init__(message)


def read_text(content: bytes, report: Report) -> str | None:
    """UTF-8, or the UTF-16 that Windows tools write, with plain line ends."""
    try:
        return re.sub(r"\r\n?", "\n", content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        report.add((), "error", "not UTF-8 text. Save it as UTF-8.", _position_after(before))
        return None


def read_document(content: bytes, report: Report) -> Keys | None:
    """The file's one mapping, or None once the reason is in `report`."""
    if len(content) > MAX_BYTES:
        report.error((), f"the file is larger than {MAX_BYTES // 1_000_000} MB")
        return None
    if (text := read_text(content, report)) is None:
        return None
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer, yaml.max_depth = _Composer, MAX_DEPTH
    yaml.composer.warn_double_anchors = False
    try:
        root = yaml.compose(text)
        if yaml.version not in (None, (1, 2)):
            raise _Refused(root, _ONLY_1_2)
        if root is None or root.tag == _TAG + "null":
            return Keys()
        if not isinstance(root, MappingNode):
            raise _Refused(root, "expected a mapping, with a `key: value` on each line")
        return _Builder(yaml, report).mapping(root, ())
    except _Refused as refusal:
        message, at = str(refusal), refusal.at
    except MarkedYAMLError as error:
        message, at = _explain(error), _position(error.problem_mark or error.context_mark)
        # Text pasted from a page looks right, and the parser stumbles only further on.
        if (pasted := _PASTED_SPACE.search(text)) and _position_after(text[: pasted.end()]) <= at:
            message = "this is a no-break space. Write a plain one."
            at = _position_after(text[: pasted.end()])
        elif cron := _BARE_CRON.search("".join(text.split("\n")[at.line - 1 : at.line])):
            message = f'in YAML, text cannot start with {cron[1][0]}. Write cron: "{cron[1]}"'
    except ReaderError as error:
        message = f"YAML does not allow the character U+{error.character:04X}. Remove it."
        at = _position_after(text[: error.position])
    except AssertionError:
        message, at = _ONLY_1_2, Position()
    except (YAMLError, ValueError, OverflowError):
        # The scanner lets Python's own errors through, and they have no position.
        escape = re.search(r"\\U(?!000|0010)", text)
        message = "not valid YAML: an escape or a number is out of range"
        at = _position_after(text[: escape.start() if escape else 0])
    report.give_up(message, at)
    return None


def read_json_document(content: bytes, report: Report) -> Keys | None:
    """JSON is read as the YAML that it also is, for the positions."""
    if len(content) <= MAX_BYTES:
        if (text := read_text(content, report)) is None:
            return None
        try:
            json.loads(text)
        except json.JSONDecodeError as error:
            report.give_up(f"not valid JSON: {error.msg}", Position(error.lineno, error.colno))
            return None
        except (RecursionError, ValueError):
            pass  # Too deep, or too long a number. The other reader says where.
        plain = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
        content = plain.replace("\t", " ").encode()
    return read_document(content, report)


class _Composer(Composer):
    """Gives up early, since parsing a megabyte of short values would take most of a minute."""

    _nodes = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        node = super().compose_node(parent, index)
        self._nodes += 1
        if self._nodes > MAX_VALUES:
            raise _Refused(node, f"the file holds more than {MAX_VALUES:,} values")
        return node


class _Builder:
    def __init__(self, yaml: YAML, report: Report) -> None:
        self._yaml = yaml
        self._report = report
        self._values = self._characters = 0

    def mapping(self, node: MappingNode, path: KeyPath) -> Keys:
        keys = Keys()
        keys.path = path
        for name, (key, value) in self._entries(node, path, len(path)).items():
            self._report.positions[*path, name] = _position(key.start_mark)
            keys[name] = self._value(value, (*path, name))
        return keys

    def _entries(self, node: Node, path: KeyPath, depth: int) -> dict[str, tuple[Node, Node]]:
        if not isinstance(node, MappingNode):
            raise _Refused(node, "only a mapping can be merged with `<<`")
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if not isinstance(key, ScalarNode):
                raise _Refused(key, _KEY_NOT_TEXT)
            if key.tag == _TAG + "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    self._count(source, depth + 1)
                    merged = self._entries(source, path, depth + 1) | merged
            elif (name := _text(key)) in own:
                first = _position(own[name][0].start_mark).line
                repeated = f"this key is already on line {first}. Keep one."
                self._report.add((*path, name), "error", repeated, _position(key.start_mark))
            else:
                own[name] = key, value
        return merged | own

    def _value(self, node: Node, path: KeyPath) -> Any:
        self._count(node, len(path))
        # No message shows the value, which may be a secret.
        fault = "tags are not supported. Put quotes around a value that starts with !"
        if node.tag == _TAG + "map" and isinstance(node, MappingNode):
            if all(isinstance(key, ScalarNode) for key, _ in node.value):
                return self.mapping(node, path)
            fault = _KEY_NOT_TEXT
        elif node.tag == _TAG + "seq" and isinstance(node, SequenceNode):
            for index, item in enumerate(node.value):
                self._report.positions[*path, index] = _position(item.start_mark)
            return [self._value(item, (*path, index)) for index, item in enumerate(node.value)]
        elif node.tag in _TEXT_TAGS and isinstance(node, ScalarNode):
            return _text(node)
        elif node.tag in _SCALAR_TAGS and isinstance(node, ScalarNode):
            with suppress(ValueError, LookupError, OverflowError):
                value = self._yaml.constructor.construct_object(node)
                if not isinstance(value, int | float) or math.isfinite(value):
                    return value
            fault = "this is not a value that JSON can hold. Put quotes around it to make it text."
        self._report.add(path, "error", fault, _position(node.start_mark))
        self._report.mute(path)
        if len(self._report.muted) > MAX_FAULTS:
            raise _Refused(node, TOO_MANY_FAULTS)
        return None

    def _count(self, node: Node, depth: int) -> None:
        # An alias is counted at each use, which stops both bombs and cycles.
        self._values += 1
        self._characters += len(node.value)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            raise _Refused(node, f"the file holds more than {limits} once aliases are expanded")
        if depth > MAX_DEPTH:
            raise _Refused(
                node, f"nested more than {MAX_DEPTH} levels deep, or an alias holds itself"
            )


def _text(node: ScalarNode) -> str:
    # JSON writers spell an emoji as two surrogate escapes, which the parser leaves apart.
    return clean_text(node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _explain(error: MarkedYAMLError) -> str:
    text = ", ".join(filter(None, (error.context, error.problem)))
    if "maximum depth" in text:
        return f"nested more than {MAX_DEPTH} levels deep"
    if "single document" in text:
        return "a file holds one document. Remove this `---`, or move the rest to another file."
    if "'`'" in text:
        return "not valid YAML. Remove the Markdown fence, or put quotes around text in backticks."
    if "undefined" in text:
        return "no such anchor or tag is defined. Put quotes around text that starts with * or !"
    hint = (
        "Check the indentation, and put quotes around text that holds `: ` or starts with a sign."
    )
    return f"not valid YAML: {text}. {'Indent with spaces.' if repr(chr(9)) in text else hint}"


def _position(mark: Any) -> Position:
    return Position(mark.line + 1, mark.column + 1) if mark else Position()


def _position_after(text: str) -> Position:
    return Position(text.count("\n") + 1, len(text.rpartition("\n")[2]) + 1)
