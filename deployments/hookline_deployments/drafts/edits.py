"""What a save does to a draft's files, worked out without I/O."""

import codecs
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hookline.core.errors import Conflict, HooklineError, Invalid
from hookline.definitions.governance import paths
from hookline.definitions.reading.documents import read_document, read_json_document, read_text
from hookline.definitions.reading.problems import Report
from hookline_deployments.versions import directories

Files = Mapping[str, bytes]
Writes = dict[str, bytes | None]
"""By path, a file's new content, or None to remove it."""

_DEFINITION = re.compile(
    r"(hookline|deployments/[^/]+|workflows/[^/]+/workflow|.+\.test)\.ya?ml"
    r"|workflows/[^/]+/workflow\.json"
)


class Edit(NamedTuple):
    path: str
    base: str | None
    """The digest of the file as its editor last saw it. None if there was no such file."""
    content: str | bytes | None


class NotSaved(HooklineError):
    def __init__(self, paths: list[str], cause: str) -> None:
        self.paths = paths
        super().__init__(f"not saved: {cause}")


class Overtaken(NotSaved, Conflict): ...


class Unparseable(NotSaved, Invalid): ...


def digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def as_text(content: bytes) -> str | None:
    """None for a file that is not text."""
    text = read_text(content, Report(""))
    return None if text is None or "\x00" in text else text


def writes_for(files: Files, edits: Sequence[Edit]) -> Writes:
    """Raises unless every edit can be made."""
    edits = [edit._replace(path=paths.composed(edit.path)) for edit in edits]
    if len({edit.path for edit in edits}) < len(edits):
        raise Invalid("a save has at most one edit for each file")
    writes: Writes = {}
    overtaken = []
    for path, base, content in edits:
        directories.check_path(path)
        old = files.get(path)
        new = _encoded(content, like=old) if isinstance(content, str) else content
        # A save whose answer was lost may be sent again.
        if new != old:
            writes[path] = new
            overtaken += [path] if digest(old) != base else []
    if overtaken:
        raise Overtaken(overtaken, f"someone else has changed {', '.join(overtaken)}")
    check_whole(result := applied(files, writes))
    for path in writes.keys() & result.keys():
        _check_readable(path, result[path])
    return writes


def check_whole(files: Files) -> None:
    """Raises unless they could be an environment's folder."""
    directories.check_sizes({path: len(content) for path, content in files.items()})
    directories.check_nesting(files)


def applied(files: Files, writes: Mapping[str, bytes | None]) -> dict[str, bytes]:
    return {path: content for path, content in {**files, **writes}.items() if content is not None}


def _encoded(text: str, like: bytes | None) -> bytes:
    """With the encoding and the line ends that the file had."""
    if like is None or (before := as_text(like)) is None:
        return text.encode()
    if text == before or text.encode() == like:
        return like
    # Python's own `utf-16` writes the machine's byte order, whatever the file's was.
    encoding = json.detect_encoding(like)
    if like.startswith(codecs.BOM_UTF16_BE):
        encoding, text = "utf-16-be", f"\ufeff{text}"
    ending = next((each for each in ("\r\n", "\r") if each in like.decode(encoding)), None)
    return (re.sub(r"\r?\n", ending, text) if ending else text).encode(encoding)


def _check_readable(path: str, content: bytes) -> None:
    read, report = read_json_document if path.endswith(".json") else read_document, Report(path)
    if _DEFINITION.fullmatch(path) and read(content, report) is None:
        raise Unparseable([path], str(report.problems[-1]))
