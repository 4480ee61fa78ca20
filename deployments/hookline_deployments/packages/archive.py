"""The `.hpkg` file: a tar.gz that is made and read in memory, and never extracted."""

import gzip
import io
import re
import tarfile
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime

from hookline.core.errors import Invalid, Unreadable
from hookline.core.texts import excerpt
from hookline_deployments.packages import contents
from hookline_deployments.packages.contents import Files
from hookline_deployments.packages.manifest import MANIFEST
from hookline_deployments.versions.directories import MAX_FILES

SUFFIX = ".hpkg"

_TIME = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
_BLOCK = tarfile.BLOCKSIZE
_MAX_HEADERS = 4 * MAX_FILES
_MAX_TAR_BYTES = contents.MAX_BYTES + 2 * _BLOCK * _MAX_HEADERS
_CHANGES_A_FILE = re.compile(rb" (path=|size=|GNU\.sparse)")


def pack(files: Files) -> bytes:
    plain = io.BytesIO()
    with tarfile.open(
        fileobj=plain, mode="w", format=tarfile.USTAR_FORMAT, encoding="utf-8"
    ) as tar:
        for path in sorted(files, key=lambda path: (path != MANIFEST, path)):
            header = tarfile.TarInfo(path)
            header.size, header.mtime = len(files[path]), _TIME
            tar.addfile(header, io.BytesIO(files[path]))
    archive = gzip.compress(plain.getvalue(), mtime=_TIME)
    contents.check_size(len(files), max(len(archive), sum(map(len, files.values()))))
    return archive


def unpack(archive: bytes) -> dict[str, bytes]:
    members = list(_members(_expand(archive)))
    contents.check_size(len(members), sum(len(content) for _, content in members))
    if fault := next(contents.path_faults(path for path, _ in members), None):
        raise Invalid(fault)
    for path, _ in members:
        if path not in contents.TOP_LEVEL and not path.startswith(contents.PAYLOAD):
            raise Invalid(f"{path!r} lies outside {contents.PAYLOAD}")
    return dict(members)


def _expand(archive: bytes) -> bytes:
    stream = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
    try:
        plain = stream.decompress(archive, _MAX_TAR_BYTES)
    except zlib.error:
        raise Unreadable("it is damaged, or is not a package archive") from None
    if len(plain) == _MAX_TAR_BYTES:
        contents.check_size(0, len(plain))
    if not stream.eof or stream.unused_data:
        raise Unreadable("it is cut short, or has bytes after its end")
    return plain


def _members(plain: bytes) -> Iterator[tuple[str, bytes]]:
    """Header by header, since `TarFile` spends unbounded time on crafted extended headers."""
    offset = 0
    for _ in range(_MAX_HEADERS):
        if not any(block := plain[offset : offset + _BLOCK]):
            if plain.count(0, offset) < len(plain) - offset:
                raise Unreadable("it has bytes after its end")
            return
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
        except tarfile.HeaderError:
            raise Unreadable("it is damaged, or is not a package archive") from None
        content = plain[offset + _BLOCK : offset + _BLOCK + header.size]
        if len(content) != header.size:
            raise Unreadable("it is cut short")
        offset += _BLOCK + header.size + -header.size % _BLOCK
        if header.type in (tarfile.REGTYPE, tarfile.AREGTYPE):
            yield header.name, content
        elif header.type in (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME):
            if header.type == tarfile.GNUTYPE_LONGNAME or _CHANGES_A_FILE.search(content):
                raise Invalid("it renames or resizes a file by an extended header. Build it again.")
        elif not header.isdir():
            raise Invalid(f"{excerpt(header.name)!r} is a link or a device, not a plain file")
        elif header.size or contents.path_fault(header.name):
            raise Invalid(f"the folder {excerpt(header.name)!r} has no place in a package")
    contents.check_size(_MAX_HEADERS, 0)
