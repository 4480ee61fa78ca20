"""Makes an archive. The same files give the same bytes, since a step may be run again."""

import gzip
import stat
import tarfile
import zipfile
from collections.abc import Mapping
from io import BytesIO

MAX_MEMBERS = 500
MAX_BYTES = 50_000_000
"""Of all the files in an archive, unpacked."""

_MODE = 0o644
_DATE = (2000, 1, 1, 0, 0, 0)
_SAME_DATE_IN_SECONDS = 946_684_800


def pack(members: Mapping[str, bytes], name: str) -> bytes:
    if name.lower().endswith((".tar.gz", ".tgz")):
        return _gzip(_tar(members))
    return _tar(members) if name.lower().endswith(".tar") else _zip(members)


def _zip(members: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name, _DATE)
            entry.external_attr = (stat.S_IFREG | _MODE) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _tar(members: Mapping[str, bytes]) -> bytes:
    with tarfile.open(fileobj=(buffer := BytesIO()), mode="w", encoding="utf-8") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(content), _MODE, _SAME_DATE_IN_SECONDS
            archive.addfile(entry, BytesIO(content))
    return buffer.getvalue()


def _gzip(content: bytes) -> bytes:
    # The header that `gzip.compress` writes differs between versions of Python.
    with gzip.GzipFile(fileobj=(buffer := BytesIO()), mode="wb", compresslevel=6, mtime=0) as file:
        file.write(content)
    return buffer.getvalue()
