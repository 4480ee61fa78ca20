"""`multipart/form-data`: text fields, and files that stand in the fields as their paths."""

import re
import unicodedata
from dataclasses import dataclass, field

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from hookline.core.errors import Unreadable
from hookline.core.texts import excerpt
from hookline.definitions.governance import paths
from hookline_deployments.bodies.reading import (
    MAX_FORM_FIELDS,
    Content,
    PastLimit,
    as_mapping,
    decode,
)

MAX_FILES = 100


@dataclass(slots=True)
class _Part:
    headers: dict[bytes, bytes] = field(default_factory=dict)
    content: bytearray = field(default_factory=bytearray)


def read_multipart(body: bytes, content_type: str) -> Content:
    fields: dict[str, list[str]] = {}
    files: dict[str, bytes] = {}
    for part in _parts(body, content_type):
        _, options = parse_options_header(part.headers.get(b"content-disposition"))
        if b"name" not in options:
            raise Unreadable("a part of the form has no name in its Content-Disposition")
        name = options[b"name"].decode(errors="replace")
        encoding = part.headers.get(b"content-transfer-encoding", b"binary").strip().lower()
        if encoding not in (b"binary", b"8bit", b"7bit"):
            raise Unreadable(f"send the part {excerpt(name)!r} with no Content-Transfer-Encoding")
        filename = options.get(b"filename")
        # A browser sends a file input that was left empty as a file with no name and no content.
        if filename or (filename is not None and part.content):
            value = _attach(filename.decode(errors="replace"), bytes(part.content), files)
        else:
            _, options = parse_options_header(part.headers.get(b"content-type"))
            charset = options.get(b"charset", b"utf-8").decode("latin-1")
            value = decode(bytes(part.content), charset, f"the field {excerpt(name)!r}")
        fields.setdefault(name, []).append(value)
    return as_mapping(fields), files


def _attach(filename: str, content: bytes, files: dict[str, bytes]) -> str:
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", filename)[-1])
    name = re.sub(r"[^\w. -]", "_", name)[-100:].strip(". ") or "file"
    if len(content) > paths.MAX_FILE_BYTES:
        raise PastLimit(f"the file {name} is larger than {paths.MAX_FILE_BYTES:,} bytes")
    if len(files) == MAX_FILES:
        raise PastLimit(f"the form has more than {MAX_FILES} files")
    path = paths.free_attachment(name, files)
    files[path] = content
    return path


def _parts(body: bytes, content_type: str) -> list[_Part]:
    parts: list[_Part] = []
    name, value, is_whole = bytearray(), bytearray(), False

    def begin() -> None:
        if len(parts) == MAX_FORM_FIELDS:
            raise Unreadable(f"the form has more than {MAX_FORM_FIELDS:,} fields")
        parts.append(_Part())

    def end_header() -> None:
        parts[-1].headers[bytes(name).lower()] = bytes(value)
        name.clear()
        value.clear()

    def end() -> None:
        nonlocal is_whole
        is_whole = True

    try:
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise Unreadable("the Content-Type of a multipart form must name its boundary")
        MultipartParser(
            boundary,
            {
                "on_part_begin": begin,
                "on_header_field": lambda data, start, stop: name.extend(data[start:stop]),
                "on_header_value": lambda data, start, stop: value.extend(data[start:stop]),
                "on_header_end": end_header,
                "on_part_data": lambda data, start, stop: parts[-1].content.extend(
                    data[start:stop]
                ),
                "on_end": end,
            },
        ).write(body)
    except (FormParserError, UnicodeError) as error:
        raise Unreadable(f"the multipart form is malformed: {excerpt(str(error))}") from None
    if not is_whole:  # The parser itself takes a form that was cut short.
        raise Unreadable("the multipart form ends before its closing boundary")
    return parts
