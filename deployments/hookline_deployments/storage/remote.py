"""Storage through fsspec. Only its methods for a single path are used: the others expand globs."""

import ftplib
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import fsspec

from hookline.core.actions import ActionFailed
from hookline_deployments.storage.base import MISSPELT, NOT_PLAIN, THROUGH_A_FILE, Attempt, Kind
from hookline_deployments.storage.locations import AMBIGUOUS, Location

_OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "oci", "oss")
"""Their keys are exact and they have no links, so no listing need vouch for a name."""
_KINDS: dict[str, Kind] = {"file": "file", "directory": "folder"}


@contextmanager
def connected(location: Location, options: Mapping[str, Any]) -> Iterator["Remote"]:
    # An asynchronous class is safe to share between threads, but its listings would grow stale.
    is_shared = fsspec.get_filesystem_class(location.protocol).async_impl
    caching = {"use_listings_cache": False} if is_shared else {"skip_instance_cache": True}
    try:
        system, root = fsspec.url_to_fs(str(location), **options, **caching)
        try:
            yield Remote(system, root, is_exact=location.protocol in _OBJECT_STORES)
        finally:
            # fsspec has no way to hang up. These are where FTP and SFTP keep their connections.
            for name in () if is_shared else ("ftp", "client"):
                with suppress(Exception):
                    getattr(system, name).close()
    except ftplib.error_perm as refusal:
        raise ActionFailed(f"the server refused, with the code {str(refusal)[:3]}") from None


class Remote:
    def __init__(self, system: Any, root: str, *, is_exact: bool) -> None:
        self._system = system
        self._root = root
        self._is_exact = is_exact

    def kind(self, path: str) -> Kind | None:
        if AMBIGUOUS.search(path):
            raise ActionFailed("on remote storage a name may hold no *, ?, #, :: or percent escape")
        if self._is_exact:
            with suppress(FileNotFoundError):
                return _kind(self._system.info(self._whole(path)))
            return None
        kind: Kind | None = "folder"
        names = path.split("/")
        for level, name in enumerate(names):
            if kind == "file":
                raise ActionFailed(THROUGH_A_FILE)
            siblings = self._listed("/".join(names[:level]))
            if name not in siblings:
                if _folded(name) in map(_folded, siblings):
                    raise ActionFailed(MISSPELT)
                return None
            if not (kind := siblings[name]):
                raise ActionFailed(NOT_PLAIN)
        return kind

    def entries(self, folder: str) -> Iterator[tuple[str, Kind]]:
        for name, kind in self._listed(folder).items():
            if kind and not AMBIGUOUS.search(name):
                yield name, kind

    def read(self, path: str, size: int) -> bytes:
        with self._system.open(self._whole(path), "rb") as file:
            return bytes(file.read(size))

    def write(self, path: str, content: bytes, attempt: Attempt) -> None:
        # On an object store this could make a bucket.
        if not self._is_exact:
            self._system.makedirs(self._whole(path.rpartition("/")[0]), exist_ok=True)
        attempt.begin_change()
        self._system.pipe_file(self._whole(path), content)

    def remove(self, path: str, attempt: Attempt) -> None:
        attempt.begin_change()
        with suppress(FileNotFoundError):
            self._system.rm_file(self._whole(path))

    def _whole(self, path: str) -> str:
        return f"{self._root.rstrip('/')}/{path}" if path else self._root

    def _listed(self, folder: str) -> dict[str, Kind | None]:
        try:
            entries = self._system.ls(whole := self._whole(folder), detail=True)
        except FileNotFoundError:
            return {}
        # An object store may list a folder's marker among its contents.
        inside = (each for each in entries if each["name"].strip("/") != whole.strip("/"))
        found = {each["name"].rstrip("/").rpartition("/")[2]: _kind(each) for each in inside}
        return {name: kind for name, kind in found.items() if name not in ("", ".", "..")}


def _kind(details: Mapping[str, Any]) -> Kind | None:
    is_link = details.get("islink") or str(details.get("unix.mode")).startswith("l")
    return None if is_link else _KINDS.get(details["type"])


def _folded(name: str) -> str:
    """As the most lenient of servers compares names."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(". ")
