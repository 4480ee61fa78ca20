"""What each kind of storage provides, and the operations built on that. All of it blocks."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, Protocol

from hookline.core.actions import ActionFailed, MountUse, Result
from hookline.core.lines import Hit, hits_in
from hookline.core.texts import clean_text
from hookline.core.values import to_json
from hookline.definitions.governance.paths import MAX_FILE_BYTES

MAX_LISTED = 10_000

Kind = Literal["file", "folder"]

MISSPELT = "the storage has this name in another spelling. Write it as `ls` shows it."
NOT_PLAIN = "this is, or leads through, a link or a special file. Mounts follow none."
THROUGH_A_FILE = "a part of this path is a file, not a folder"


class Attempt:
    """Settles whether an operation that is given up can have changed anything."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_over = False
        self._has_begun = False

    def go_on(self) -> None:
        if self._is_over:
            raise TimeoutError

    def begin_change(self) -> None:
        with self._lock:
            self.go_on()
            self._has_begun = True

    def end(self) -> bool:
        """Whether a change has begun. None will from now on."""
        with self._lock:
            self._is_over = True
            return self._has_begun


class Storage(Protocol):
    """Paths are from the mount's root. `ActionFailed` means that nothing was changed."""

    def kind(self, path: str) -> Kind | None: ...

    def entries(self, folder: str) -> Iterator[tuple[str, Kind]]:
        """By name, without links."""

    def read(self, path: str, size: int) -> bytes:
        """At most `size` bytes."""

    def write(self, path: str, content: bytes, attempt: Attempt) -> None: ...

    def remove(self, path: str, attempt: Attempt) -> None: ...


def carry_out(storage: Storage, use: MountUse, attempt: Attempt) -> Result:
    kind = storage.kind(use.path) if use.path else "folder"
    match use.operation, kind:
        case "list", "folder":
            return Result(to_json(_listing(storage, use, attempt)))
        case "list", _:
            return Result(to_json([use.path] if kind else []))
        case "search", _:
            return Result(to_json(list(islice(_hits(storage, use, attempt), use.limit))))
        case "read", "file":
            if len(content := storage.read(use.path, MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
                raise ActionFailed(f"a file may have at most {MAX_FILE_BYTES // 1_000_000} MB")
            return Result("file", content)
        case "write" | "remove", "folder":
            raise ActionFailed("this is a folder")
        case "write", _:
            storage.write(use.path, use.content, attempt)
        # A file that is gone is no failure, or a removal could not be repeated.
        case "remove", "file":
            storage.remove(use.path, attempt)
        case "stat" | "read", _:
            return Result(kind or "")
    return Result()


def _listing(storage: Storage, use: MountUse, attempt: Attempt) -> list[str]:
    found, folders = list[str](), [(use.path, 1)]
    while folders:
        attempt.go_on()
        folder, level = folders.pop()
        for name, kind in storage.entries(folder):
            if name != clean_text(name):
                continue
            path = f"{folder}/{name}" if folder else name
            found.append(f"{path}/" if kind == "folder" else path)
            if kind == "folder" and level != use.depth:
                folders.append((path, level + 1))
            if len(found) > MAX_LISTED:
                raise ActionFailed(
                    f"there are more than {MAX_LISTED:,} files and folders. Name a narrower path."
                )
    return sorted(found)


def _hits(storage: Storage, use: MountUse, attempt: Attempt) -> Iterator[Hit]:
    for path in use.files:
        attempt.go_on()
        # Others may have removed it since it was listed.
        with suppress(FileNotFoundError):
            if len(content := storage.read(path, MAX_FILE_BYTES + 1)) <= MAX_FILE_BYTES:
                yield from hits_in(path, content, use.text)
