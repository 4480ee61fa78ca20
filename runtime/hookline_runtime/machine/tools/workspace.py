"""A session's files as the file tools see them. Governance has already judged each path."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hookline.core.actions import ActionFailed
from hookline.core.snapshots import File
from hookline.core.values import excerpt
from hookline.definitions import paths
from hookline.definitions.governance import judge
from hookline.definitions.signatures import Parameter
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools.tool import Caller, Refusal

MAX_FILE_BYTES = 10_000_000
MAX_FILES = 500


class Workspace:
    def __init__(self, caller: Caller) -> None:
        self._context = context = caller.context
        self._files = context.session.snapshot.files
        prompt = context.bundle.shared_prompt
        self._shared = {} if prompt is None else {paths.SHARED_PROMPT: prompt.encode()}
        for slug, skill in context.bundle.skills.items():
            if not caller.scope.skill_fault(slug):
                self._shared |= skill.files

    async def under(self, written: str) -> list[str]:
        """The files at or below a path."""
        folder = _normal(written)
        found = sorted(
            path
            for path in (*self._shared, *self._files)
            if not folder or paths.within(path, folder)
        )
        if not found and folder not in ("", paths.SCRATCHPAD):
            raise Refusal(f"there is no file or folder {excerpt(written)}")
        return found

    async def exists(self, written: str) -> bool:
        return _normal(written) in self._files

    async def read(self, written: str) -> bytes:
        if (path := _normal(written)) in self._shared:
            return self._shared[path]
        return await self._context.effects.read_file(self._file(written))

    async def read_text(self, written: str) -> str:
        try:
            return (await self.read(written)).decode()
        except UnicodeDecodeError:
            raise Refusal(f"{written} is not text") from None

    async def write(self, written: str, content: bytes) -> None:
        path = _normal(written)
        if len(content) > MAX_FILE_BYTES:
            raise Refusal(f"a file holds at most {MAX_FILE_BYTES // 1_000_000} MB")
        if path not in self._files:
            if sum(not paths.within(f, *paths.OFFLOAD_FOLDERS) for f in self._files) >= MAX_FILES:
                raise Refusal(f"a workspace holds at most {MAX_FILES} files")
            if path in ("", paths.SCRATCHPAD) or any(
                paths.within(file, path) for file in self._files
            ):
                raise Refusal(f"{written} is a folder")
            if paths.within(path, *self._files):
                raise Refusal(f"a part of {written} is a file, not a folder")
        self._context.session.write_file(path, content)

    async def remove(self, written: str) -> None:
        self._file(written)
        self._context.session.remove_file(_normal(written))

    def _file(self, written: str) -> File:
        if (path := _normal(written)) not in self._files:
            raise Refusal(f"there is no file {excerpt(written)}")
        return self._files[path]


async def named_files(
    context: Context, signature: list[Parameter], values: Mapping[str, Any]
) -> dict[str, bytes]:
    """By path, the files that `file` entries name and that the workflow may read."""
    reader, found = Caller(context, "hook"), {}
    for path in (values.get(entry.name) for entry in signature if entry.type == "file"):
        if isinstance(path, str) and not judge(reader.scope, "read_file", {"file_path": path}):
            with suppress(Refusal, ActionFailed):
                found[path.removeprefix("/")] = await Workspace(reader).read(path)
    return found


async def sizes_of_files(
    context: Context, signature: list[Parameter], values: Mapping[str, Any]
) -> dict[str, int]:
    contents = await named_files(context, signature, values)
    return {path: len(content) for path, content in contents.items()}


def _normal(written: str) -> str:
    return paths.normalise(written) or ""
