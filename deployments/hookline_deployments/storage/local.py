"""A folder on this machine's disks.

fsspec's class for this follows links and writes in place. Here each name is opened from its
folder's descriptor, so that not even a link that is swapped in meanwhile is followed.
"""

import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from hookline.core.actions import ActionFailed
from hookline_deployments.storage.base import MISSPELT, NOT_PLAIN, THROUGH_A_FILE, Attempt, Kind
from hookline_deployments.storage.locations import Location

_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_DRAFT = re.compile(r"\.hookline-[0-9a-f]{16}")


class Local:
    def __init__(self, location: Location, root: Location) -> None:
        """`root` is the operator's, and the only part of a path that may hold a link."""
        self._root = "/" + "/".join(root.segments)
        self._prefix = location.segments[len(root.segments) :]
        self._names: dict[tuple[int, int], set[str]] = {}

    def kind(self, path: str) -> Kind | None:
        folder, _, name = path.rpartition("/")
        with suppress(FileNotFoundError), self._opened(folder) as parent:
            return self._kind_in(parent, name)
        return None

    def entries(self, folder: str) -> Iterator[tuple[str, Kind]]:
        with suppress(FileNotFoundError), self._opened(folder) as opened, os.scandir(opened) as all:
            for entry in all:
                if entry.is_dir(follow_symlinks=False):
                    yield entry.name, "folder"
                elif entry.is_file(follow_symlinks=False) and not _DRAFT.fullmatch(entry.name):
                    yield entry.name, "file"

    def read(self, path: str, size: int) -> bytes:
        folder, _, name = path.rpartition("/")
        # Opening a pipe would otherwise wait for its writer.
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with (
            self._opened(folder) as parent,
            os.fdopen(os.open(name, flags, dir_fd=parent), "rb") as file,
        ):
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise ActionFailed(NOT_PLAIN)
            return file.read(size)

    def write(self, path: str, content: bytes, attempt: Attempt) -> None:
        folder, _, name = path.rpartition("/")
        draft = f".hookline-{secrets.token_hex(8)}"
        with self._opened(folder, create=True) as parent:
            created = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent)
            try:
                with os.fdopen(created, "wb") as file:
                    with suppress(FileNotFoundError):
                        os.fchmod(created, os.lstat(name, dir_fd=parent).st_mode & 0o777)
                    file.write(content)
                    file.flush()
                    os.fsync(created)
                attempt.begin_change()
                os.replace(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=parent)
            os.fsync(parent)

    def remove(self, path: str, attempt: Attempt) -> None:
        folder, _, name = path.rpartition("/")
        with suppress(FileNotFoundError), self._opened(folder) as parent:
            attempt.begin_change()
            os.unlink(name, dir_fd=parent)
            os.fsync(parent)

    @contextmanager
    def _opened(self, folder: str, *, create: bool = False) -> Iterator[int]:
        with ExitStack() as stack:
            try:
                opened = os.open(self._root, _FOLDER)
            except FileNotFoundError:
                # A volume that is not attached must not pass for an empty one.
                raise ActionFailed("its root in HOOKLINE_MOUNT_ROOTS does not exist") from None
            stack.callback(os.close, opened)
            for name in (*self._prefix, *filter(None, folder.split("/"))):
                if (kind := self._kind_in(opened, name)) == "file":
                    raise ActionFailed(THROUGH_A_FILE)
                if create and not kind:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=opened)
                    os.fsync(opened)
                opened = os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=opened)
                stack.callback(os.close, opened)
            yield opened

    def _kind_in(self, folder: int, name: str) -> Kind | None:
        if _DRAFT.fullmatch(name):
            raise ActionFailed("this name is kept for files that are being written")
        try:
            mode = os.lstat(name, dir_fd=folder).st_mode
        except FileNotFoundError:
            return None
        if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
            raise ActionFailed(NOT_PLAIN)
        if not self._is_listed(folder, name):
            raise ActionFailed(MISSPELT)
        return "folder" if stat.S_ISDIR(mode) else "file"

    def _is_listed(self, folder: int, name: str) -> bool:
        """Some disks find a file under another case or Unicode form than the one it has."""
        status = os.fstat(folder)
        if name not in self._names.get(key := (status.st_dev, status.st_ino), ()):
            self._names[key] = set(os.listdir(folder))
        return name in self._names[key]
