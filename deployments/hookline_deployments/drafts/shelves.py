"""The two places where a draft is kept: the folder that `up` serves, and the database."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from hookline.core.errors import Conflict, Forbidden
from hookline.store.draft_files import DraftFiles, Pending
from hookline.store.versions import StoredVersion
from hookline_deployments.directories import read_directory, write_into
from hookline_deployments.drafts.edits import Files, Writes, applied, digest
from hookline_deployments.version import version_of

_NAMES_A_PATH = re.compile(r"HOOKLINE_(?!SECRET_).*_(DIR|FILE|POLICY)")
"""Such a path is the operator's even before it exists."""

_LAST_SAVED = "draft"


class Contents(NamedTuple):
    files: Files
    pending: Mapping[str, Pending] = {}
    """What the database holds of them."""


class Shelf(Protocol):
    @property
    def kind(self) -> Literal["folder", "database"]: ...

    @property
    def is_read_only(self) -> bool: ...

    async def read(self, current: StoredVersion) -> Contents: ...

    async def write(self, current: StoredVersion, seen: Contents, writes: Writes) -> bool:
        """False, with nothing written, if the draft is no longer as it was seen."""


@dataclass(frozen=True)
class DatabaseShelf:
    store: DraftFiles
    kind: Literal["database"] = "database"
    is_read_only: bool = False

    async def read(self, current: StoredVersion) -> Contents:
        pending = await self.store.pending(current.environment)
        changes = {path: change.content for path, change in pending.items()}
        return Contents(applied(current.files, changes), pending)

    async def write(self, current: StoredVersion, seen: Contents, writes: Writes) -> bool:
        changes: dict[str, Pending | None] = {}
        for path, content in writes.items():
            published = current.files.get(path)
            base = seen.pending[path].base if path in seen.pending else digest(published)
            changes[path] = None if content == published else Pending(content, base)
        return await self.store.change(current.environment, (current.id, seen.pending), changes)


@dataclass(frozen=True)
class FolderShelf:
    directory: Path
    data: Path
    variables: Mapping[str, str]
    """The server's. What they name is the operator's, even if it lies in the folder."""
    reload: Callable[[], None]
    """Reads the folder's `.env` again, so that a new secret needs no restart."""
    is_read_only: bool = False
    kind: Literal["folder"] = "folder"
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def read(self, current: StoredVersion) -> Contents:
        self.reload()
        async with self._turn:
            return Contents(await asyncio.to_thread(read_directory, self.directory, self.data))

    async def write(self, current: StoredVersion, seen: Contents, writes: Writes) -> bool:
        if self.is_read_only:
            raise Conflict("this server runs with --watch. Edit the files in its folder.")
        async with self._turn:
            return await asyncio.to_thread(self._write, seen, writes)

    def is_as_saved(self, files: Files) -> bool:
        """Whether nothing but saves to the draft has last changed the folder."""
        mark = self.data / _LAST_SAVED
        return mark.is_file() and mark.read_bytes() == _fingerprint(files)

    def _write(self, seen: Contents, writes: Writes) -> bool:
        root = self.directory.resolve()
        reserved = (Path(os.path.realpath(each)) for each in self._operators_paths())
        inside = [each for each in reserved if root in each.parents]
        for path in writes:
            if any(map(Path(os.path.realpath(root / path)).is_relative_to, inside)):
                raise Forbidden(f"{path} belongs to the server's own settings or data")
        if read_directory(self.directory, self.data) != seen.files:
            return False
        write_into(self.directory, writes)
        write_into(self.data, {_LAST_SAVED: _fingerprint(applied(seen.files, writes))})
        return True

    def _operators_paths(self) -> Iterator[str | Path]:
        yield self.data
        for name, value in self.variables.items():
            if _NAMES_A_PATH.fullmatch(name):
                yield value
            elif name.startswith("HOOKLINE_"):
                # Also within a list or a harness's command, which runs on the host.
                yield from filter(os.path.lexists, (value, *re.findall(r"[^\s,='\"]+", value)))


def _fingerprint(files: Files) -> bytes:
    return version_of("", files, {}).id.encode()
