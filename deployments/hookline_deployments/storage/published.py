"""A folder of the environment, as the pinned version has it."""

from collections.abc import Iterator, Mapping

from hookline.core.actions import ActionFailed
from hookline_deployments.storage.base import Attempt, Kind

_READ_ONLY = "a folder of the environment is read-only"


class Published:
    def __init__(self, files: Mapping[str, bytes], folder: str) -> None:
        self._files = _below(files, folder)

    def kind(self, path: str) -> Kind | None:
        return "file" if path in self._files else "folder" if _below(self._files, path) else None

    def entries(self, folder: str) -> Iterator[tuple[str, Kind]]:
        parts = (path.partition("/") for path in _below(self._files, folder))
        for name, slash in {part[:2] for part in parts}:
            yield name, "folder" if slash else "file"

    def read(self, path: str, size: int) -> bytes:
        return self._files[path][:size]

    def write(self, path: str, content: bytes, attempt: Attempt) -> None:
        raise ActionFailed(_READ_ONLY)

    def remove(self, path: str, attempt: Attempt) -> None:
        raise ActionFailed(_READ_ONLY)


def _below(files: Mapping[str, bytes], folder: str) -> dict[str, bytes]:
    prefix = f"{folder}/" if folder else ""
    return {path.removeprefix(prefix): files[path] for path in files if path.startswith(prefix)}
