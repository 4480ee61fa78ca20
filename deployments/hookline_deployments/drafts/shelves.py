"""The two places where a draft is kept: the folder that `up` serves, and the database."""

import asyncio
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from hookline.core.errors import Conflict, Forbidden
from hookline.store.environments.draft_files import DraftFiles, Pending
from hookline.store.environments.versions import StoredVersion
from hookline_deployments.drafts.edits import Files, Writes, applied, digest
from hookline_deployments.versions.directories import as_on_disk, read_directory, write_into

_NAMES_A_PATH = re.compile(r"HOOKLINE_(?!SECRET_).*_(DIR|FILE|POLICY)")
"""Such a path is the operator's even before it exists."""

_SAVES = "draft-saves.json"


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
            return await asyncio.to_thread(self._write, current, seen, writes)

    def pending_saves(self, current: StoredVersion, files: Files) -> dict[str, str | None]:
        """The digests of the files that differ from `current` because of a save to the draft."""
        if not (record := self.data / _SAVES).is_file():
            return {}
        version, saves = json.loads(record.read_bytes())
        return {
            path: saved
            for path, saved in saves.items()
            if files.get(path) != current.files.get(path)
            # After a publish, a file that has changed again was edited by hand.
            and (version == current.id or saved == digest(files.get(path)))
        }

    def _write(self, current: StoredVersion, seen: Contents, writes: Writes) -> bool:
        root = self.directory.resolve()
        reserved = (Path(os.path.realpath(each)) for each in self._operators_paths())
        inside = [each for each in reserved if root in each.parents]
        for path in writes:
            if any(
                map(Path(os.path.realpath(root / as_on_disk(root, path))).is_relative_to, inside)
            ):
                raise Forbidden(f"{path} belongs to the server's own settings or data")
        if read_directory(self.directory, self.data) != seen.files:
            return False
        saves = self.pending_saves(current, seen.files)
        saves |= {p: digest(new) for p, new in writes.items() if new != current.files.get(p)}
        # First, so that no crash leaves a change that a restart would publish.
        write_into(self.data, {_SAVES: json.dumps([current.id, saves]).encode()})
        write_into(self.directory, writes)
        return True

    def _operators_paths(self) -> Iterator[str | Path]:
        yield self.data
        for name, value in self.variables.items():
            if _NAMES_A_PATH.fullmatch(name):
                yield value
            elif name.startswith("HOOKLINE_"):
                # Also within a list or a harness's command, which runs on the host.
                yield from filter(os.path.lexists, (value, *re.findall(r"[^\s,='\"]+", value)))
