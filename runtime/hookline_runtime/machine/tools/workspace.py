"""A session's files as the file tools see them. Governance has already judged each path."""

from hookline.core.snapshots import File
from hookline.core.values import excerpt
from hookline.definitions import paths
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools.tool import Refusal

MAX_FILE_BYTES = 10_000_000
MAX_FILES = 500


class Workspace:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._files = context.session.snapshot.files
        prompt = context.bundle.shared_prompt
        self._shared = {} if prompt is None else {paths.SHARED_PROMPT: prompt.encode()}

    def under(self, written: str) -> list[str]:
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

    def exists(self, written: str) -> bool:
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

    def write(self, written: str, content: bytes) -> None:
        path = _normal(written)
        if len(content) > MAX_FILE_BYTES:
            raise Refusal(f"a file holds at most {MAX_FILE_BYTES // 1_000_000} MB")
        if path not in self._files:
            if len(self._files) >= MAX_FILES:
                raise Refusal(f"a workspace holds at most {MAX_FILES} files")
            if path in ("", paths.SCRATCHPAD) or any(
                paths.within(file, path) for file in self._files
            ):
                raise Refusal(f"{written} is a folder")
            if paths.within(path, *self._files):
                raise Refusal(f"a part of {written} is a file, not a folder")
        self._context.session.write_file(path, content)

    def remove(self, written: str) -> None:
        self._file(written)
        self._context.session.remove_file(_normal(written))

    def _file(self, written: str) -> File:
        if (path := _normal(written)) not in self._files:
            raise Refusal(f"there is no file {excerpt(written)}")
        return self._files[path]


def _normal(written: str) -> str:
    return paths.normalise(written) or ""
