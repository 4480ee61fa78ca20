"""A session's files, with skills and mounts laid over them. Governance has judged each path."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from hookline.core.actions import ActionFailed, MountUse, Result
from hookline.core.lines import Hit
from hookline.core.snapshots import File
from hookline.core.texts import excerpt
from hookline.definitions.governance import paths
from hookline.definitions.governance.judge import judge
from hookline.definitions.governance.scopes import Scope
from hookline.definitions.signatures import Parameter
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools.tool import Caller, Refusal

MAX_FILES = 500


class Listing(NamedTuple):
    paths: list[str]
    """In order. A mount's folders are among them, and end in a slash."""
    left_out: dict[str, str]
    """The mounts further down that could not be listed, and why."""


class Workspace:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._context = context = caller.context
        self._files = context.session.snapshot.files

    def mount_of(self, path: str) -> str | None:
        return self._scope.mount_of(path) if self._context.bundle.mounts else None

    async def kind(self, written: str) -> str:
        """`file`, `folder`, or empty when nothing is there."""
        path = _normal(written)
        if path in ("", paths.SCRATCHPAD) or self._mounts_under(path):
            return "folder"
        if mount := self.mount_of(path):
            return (await self._use(mount, "stat", path)).text
        held = self._held_under(path)
        return "file" if path in held else "folder" if held else ""

    async def under(self, written: str, depth: int | None = None) -> Listing:
        """What the caller has at or below a path. No mount is listed past `depth` levels."""
        folder = _normal(written)
        found, left_out = self._held_under(folder), {}
        if (own := self.mount_of(folder)) and not self._scope.path_fault(folder, "read"):
            found += await self._list(own, folder, depth)
        for mount in self._mounts_under(folder):
            levels = mount.count("/") - (folder.count("/") if folder else -1)
            if levels:
                found.append(f"{mount}/")
            if levels and (depth is None or levels < depth):
                try:
                    found += await self._list(mount, mount, depth and depth - levels)
                except ActionFailed as failure:
                    left_out[mount] = str(failure)
        return Listing(sorted(found), left_out)

    async def search(self, mount: str, files: list[str], text: str, limit: int) -> list[Hit]:
        """At the mount, or the step's journal would have to hold every file that was searched."""
        inside = [file.removeprefix(f"{mount}/") for file in files]
        result = await self._use(mount, "search", mount, files=inside, text=text, limit=limit)
        hits = msgspec.json.decode(result.text, type=list[Hit])
        return [(f"{mount}/{file}", number, line) for file, number, line in hits]

    async def read(self, written: str) -> bytes:
        if mount := self.mount_of(path := _normal(written)):
            if (result := await self._use(mount, "read", path)).text == "file":
                return result.content
        elif path in self._files:
            return await self._context.effects.read_file(self._files[path])
        elif path in self._shared:
            return self._shared[path]
        raise _no_file(written)

    async def read_text(self, written: str) -> str:
        try:
            return (await self.read(written)).decode()
        except UnicodeDecodeError:
            raise Refusal(f"{written} is not text") from None

    async def expect_room(self, written: Collection[str], *, overwrite: bool) -> None:
        """Refuses, before any of these files is written, what would stop one of them."""
        self._expect_places([_normal(each) for each in written])
        for each in written:
            if (kind := await self.kind(each)) == "folder":
                raise Refusal(f"{each} is a folder")
            if kind and not overwrite:
                raise Refusal(f"{each} exists. Set overwrite to replace it.")

    async def write(self, written: str, content: bytes) -> None:
        if len(content) > paths.MAX_FILE_BYTES:
            raise Refusal(f"a file holds at most {paths.MAX_FILE_BYTES // 1_000_000} MB")
        self._expect_places([path := _normal(written)])
        if mount := self.mount_of(path):
            await self._use(mount, "write", path, content=content)
        else:
            self._context.session.write_file(path, content)

    async def remove(self, written: str) -> None:
        mount = self.mount_of(path := _normal(written))
        if mount and await self.kind(path) == "file":
            await self._use(mount, "remove", path)
        elif not mount and path in self._files:
            self._context.session.remove_file(path)
        else:
            raise _no_file(written)

    @cached_property
    def _scope(self) -> Scope:
        return self._caller.scope

    @cached_property
    def _shared(self) -> dict[str, bytes]:
        bundle = self._context.bundle
        prompt = bundle.shared_prompt
        shared = {} if prompt is None else {paths.SHARED_PROMPT: prompt.encode()}
        for slug, skill in bundle.skills.items():
            if not self._scope.skill_fault(slug):
                shared |= skill.files
        return shared

    def _held_under(self, folder: str) -> list[str]:
        """A mount that a later version added hides what the session had in its place."""
        held = (path for path in (*self._shared, *self._files) if _is_under(path, folder))
        return [path for path in held if not self.mount_of(path)]

    def _mounts_under(self, folder: str) -> list[str]:
        below = (mount for mount in self._context.bundle.mounts if _is_under(mount, folder))
        return sorted(mount for mount in below if not self._scope.mount_fault(mount, "read"))

    def _expect_places(self, wanted: list[str]) -> None:
        files, mounts = self._files, self._context.bundle.mounts
        new = [path for path in wanted if path not in files and not self.mount_of(path)]
        for path in wanted:
            inside = (*mounts, *files) if path in new else mounts
            if path in ("", paths.SCRATCHPAD) or any(_is_under(each, path) for each in inside):
                raise Refusal(f"{path or '/'} is a folder")
            if path in new and any(_is_under(path, file) for file in files):
                raise Refusal(f"a part of {path} is a file, not a folder")
        if new and len(files) + len(new) > MAX_FILES:
            counted = sum(not paths.within(file, *paths.OFFLOAD_FOLDERS) for file in files)
            if counted + len(new) > MAX_FILES:
                raise Refusal(f"a workspace holds at most {MAX_FILES} files")

    async def _list(self, mount: str, folder: str, depth: int | None) -> list[str]:
        text, scope = (await self._use(mount, "list", folder, depth=depth)).text, self._scope

        def reachable() -> list[str]:
            found = (f"{mount}/{path}" for path in msgspec.json.decode(text, type=list[str]))
            # A mount hides what the one around it has in its place, from those who lack it too.
            own = (path for path in found if scope.mount_of(path) == mount)
            return [path for path in own if not scope.path_fault(path, "read")]

        return await asyncio.to_thread(reachable)

    async def _use(self, mount: str, operation: Any, path: str, **details: Any) -> Result:
        use = MountUse(mount, operation, path[len(mount) + 1 :], **details)
        return await self._context.effects.perform(use)


async def named_files(
    context: Context, signature: list[Parameter], values: Mapping[str, Any]
) -> dict[str, bytes]:
    """By path, the files that `file` entries name and that the workflow may read."""
    found = {}
    for path in (values.get(entry.name) for entry in signature if entry.type == "file"):
        if isinstance(path, str):
            with suppress(Refusal, ActionFailed):
                found[path.removeprefix("/")] = await _read_as_workflow(context, path)
    return found


async def sizes_of_files(
    context: Context, signature: list[Parameter], values: Mapping[str, Any]
) -> dict[str, int]:
    contents = await named_files(context, signature, values)
    return {path: len(content) for path, content in contents.items()}


async def kept_file(context: Context, path: str) -> File | None:
    """The file as it is now, whatever becomes of a mount. Raises ActionFailed."""
    files = context.session.snapshot.files
    if path in files and not paths.within(path, *context.bundle.mounts):
        return files[path]
    with suppress(Refusal):
        return context.session.keep(await _read_as_workflow(context, path))
    return None


async def _read_as_workflow(context: Context, path: str) -> bytes:
    reader = Caller(context, "hook")
    if blocked := judge(reader.scope, "read_file", {"file_path": path}):
        raise Refusal(blocked.reason)
    return await Workspace(reader).read(path)


def _is_under(path: str, folder: str) -> bool:
    return not folder or (path.startswith(folder) and paths.within(path, folder))


def _no_file(written: str) -> Refusal:
    return Refusal(f"there is no file {excerpt(written)}")


def _normal(written: str) -> str:
    return paths.normalise(written) or ""
