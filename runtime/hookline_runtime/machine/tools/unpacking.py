"""Reads an archive that anyone may have made, in memory. No size that it declares is believed."""

import gzip
import re
import stat
import tarfile
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import PurePosixPath
from typing import IO, Any

from hookline.core.texts import clean_text, excerpt
from hookline.definitions.governance import paths
from hookline_runtime.machine.tools.packing import MAX_BYTES, MAX_MEMBERS
from hookline_runtime.machine.tools.tool import Refusal

MAX_ENTRIES = 4 * MAX_MEMBERS
"""With folders, and what macOS adds."""
MAX_HEADER_BYTES = 4_000_000
"""Of all the extended headers in a tar."""

_TOO_MANY = f"the archive has more than {MAX_MEMBERS} files, or {MAX_ENTRIES:,} entries"
_TOO_LARGE = f"the archive expands to more than {MAX_BYTES // 1_000_000} MB"
_EXTENDED = (b"x", b"X", b"g", b"L", b"K")
_APPLE_DOUBLE = b"\0\5\x16\7"
_ENCRYPTED, _UTF8 = 0x1, 0x800

Entry = tuple[str, IO[bytes] | None]
"""A name, and what a file holds."""


def unpack(archive: bytes) -> dict[str, bytes]:
    """The files by their normalised paths, none of which climbs out."""
    is_zip = archive.startswith((b"PK\3\4", b"PK\5\6"))
    try:
        return _collect(_zip_entries(archive) if is_zip else _tar_entries(archive))
    except Refusal:
        raise
    except Exception:
        # The libraries raise errors of a dozen kinds for bytes that they cannot read.
        raise Refusal("this is not a zip, tar or tar.gz archive, or it is damaged") from None


def _collect(entries: Iterator[Entry]) -> dict[str, bytes]:
    files, size = dict[str, bytes](), 0
    for count, (name, stream) in enumerate(entries, 1):
        if count > MAX_ENTRIES:
            raise Refusal(_TOO_MANY)
        path = _path_of(name)
        if stream is None:
            continue
        if len(content := stream.read(paths.MAX_FILE_BYTES + 1)) > paths.MAX_FILE_BYTES:
            raise _bad(name, f"expands to more than {paths.MAX_FILE_BYTES // 1_000_000} MB")
        if (size := size + len(content)) > MAX_BYTES:
            raise Refusal(_TOO_LARGE)
        if not path or path in files:
            raise _bad(name, "is there twice" if path else "has no name")
        if not _is_from_macos(path, content):
            files[path] = content
        if len(files) > MAX_MEMBERS:
            raise Refusal(_TOO_MANY)
    for folder in (str(parent) for path in files for parent in PurePosixPath(path).parents):
        if folder in files:
            raise _bad(folder, "is both a file and a folder")
    return files


def _path_of(name: str) -> str:
    if len(name) > paths.MAX_PATH:
        raise _bad(name, f"has a name of more than {paths.MAX_PATH} characters")
    # Windows writes backslashes, and macOS writes accents apart from their letters.
    path = unicodedata.normalize("NFC", name.replace("\\", "/"))
    if re.match(r"/|[A-Za-z]:/", path) or ".." in path.split("/"):
        raise _bad(name, "leads out of its folder")
    if paths.is_deceptive(path):
        raise _bad(name, "has an invisible character, or a space beside a slash")
    return paths.normalise(path) or ""


def _is_from_macos(path: str, content: bytes) -> bool:
    *folders, name = path.split("/")
    is_fork = name.startswith("._") and content.startswith(_APPLE_DOUBLE)
    return is_fork or name == ".DS_Store" or "__MACOSX" in folders


def _zip_entries(archive: bytes) -> Iterator[Entry]:
    with zipfile.ZipFile(BytesIO(archive)) as opened:
        for entry in opened.infolist():
            name = entry.filename
            if not entry.flag_bits & _UTF8:
                # macOS and Info-ZIP write UTF-8 without saying so.
                with suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
                raise _bad(name, "is a link or a device")
            if entry.flag_bits & _ENCRYPTED:
                raise _bad(name, "is encrypted")
            # zipfile expands the other methods with no limit, however little is asked for.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise _bad(name, "is compressed by another method than deflate")
            yield name, None if name.endswith(("/", "\\")) else opened.open(entry)


def _tar_entries(archive: bytes) -> Iterator[Entry]:
    if archive.startswith(b"\x1f\x8b"):
        most = MAX_BYTES + MAX_HEADER_BYTES + 4 * tarfile.BLOCKSIZE * MAX_ENTRIES
        if len(archive := gzip.GzipFile(fileobj=BytesIO(archive)).read(most + 1)) > most:
            raise Refusal(_TOO_LARGE)
    with _Tar(fileobj=BytesIO(archive), encoding="utf-8", errors="replace") as opened:
        for entry in opened:
            if not (entry.isfile() or entry.isdir()):
                raise _bad(entry.name, "is a link or a device")
            # Each later entry would get a copy of these.
            opened.pax_headers.clear()  # type: ignore[attr-defined]
            yield entry.name, opened.extractfile(entry)
        # tarfile takes a header that it cannot read for the end.
        if archive[opened.offset : opened.offset + tarfile.BLOCKSIZE].strip(b"\0"):
            raise tarfile.ReadError


class _Header(tarfile.TarInfo):
    def _proc_member(self, archive: Any) -> Any:
        """tarfile's hook for subclasses, which comes before it parses an extended header."""
        extension = b""
        if self.type in _EXTENDED:
            archive.header_bytes += tarfile.BLOCKSIZE + abs(self.size)
            if archive.header_bytes > MAX_HEADER_BYTES:
                raise Refusal("the archive's headers are too large")
            start = archive.fileobj.tell()
            extension = archive.fileobj.read(self.size + -self.size % tarfile.BLOCKSIZE)
            archive.fileobj.seek(start)
        if self.type == tarfile.GNUTYPE_SPARSE or b"GNU.sparse." in extension:
            raise Refusal("the archive holds a sparse file. Make it without --sparse.")
        # Some releases of Python go round for ever on the one, and take minutes over the other.
        if self.size < 0 or re.search(rb"(?<!\d)\d{256}", extension):
            raise tarfile.ReadError
        return super()._proc_member(archive)  # type: ignore[misc]


class _Tar(tarfile.TarFile):
    tarinfo = _Header
    header_bytes = 0


def _bad(name: str, fault: str) -> Refusal:
    return Refusal(f"the archive is refused: {clean_text(excerpt(name))!r} {fault}")
