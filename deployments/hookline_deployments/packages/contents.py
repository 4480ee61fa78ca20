"""The files of a package: which paths they may have, how many there may be, and their hashes."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from hookline.core.errors import NotFound, TooLarge
from hookline.core.texts import excerpt
from hookline.definitions.governance.paths import composed
from hookline.definitions.reading.folders import Folder
from hookline_deployments.packages.manifest import MANIFEST
from hookline_deployments.versions.directories import MAX_FILES, is_published

Files = Mapping[str, bytes]

PAYLOAD = "payload/"
SIGNATURE = "SIGNATURE.ed25519"
TOP_LEVEL = (MANIFEST, SIGNATURE, "README.md", "LICENSE", "sbom.json")
MAX_BYTES = 50_000_000

# What fits the two name fields of a plain tar header.
_MAX_FOLDER_BYTES = 150
_MAX_NAME_BYTES = 100


def path_fault(path: str) -> str | None:
    """Why a file could not be written at this path safely, on every system."""
    parts = path.split("/")
    folder, _, name = path.rpartition("/")
    if path.startswith("/") or ".." in parts:
        return "leaves the package"
    if "\\" in path or ":" in path or not path.isprintable():
        return "holds a backslash, a colon or a character that cannot be printed"
    if not all(part and is_published(part) and part == part.rstrip(". ") for part in parts):
        return "has a part that is empty, is hidden, or ends in a dot or a space"
    if len(folder.encode()) > _MAX_FOLDER_BYTES or len(name.encode()) > _MAX_NAME_BYTES:
        return f"is too long: {_MAX_FOLDER_BYTES} bytes for folders, {_MAX_NAME_BYTES} for the name"
    return None


def path_faults(paths: Iterable[str]) -> Iterator[str]:
    """Also those between paths, on a disk that ignores case and the form of accents."""
    taken: dict[str, str] = {}
    for path in paths:
        if fault := path_fault(path):
            yield f"the path {excerpt(path)!r} {fault}"
            continue
        folders = [path[: index + 1] for index, letter in enumerate(path) if letter == "/"]
        for each in (*folders, path):
            key = composed(each.rstrip("/").casefold())
            if key in taken and (taken[key] != each or each == path):
                yield f"the path {path!r} collides with {taken[key]!r}"
                break
            taken[key] = each


def check_size(count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        raise TooLarge(
            f"a package holds at most {MAX_FILES:,} files and {MAX_BYTES // 1_000_000} MB"
        )


def payload_of(files: Files) -> dict[str, bytes]:
    return {path.removeprefix(PAYLOAD): files[path] for path in files if path.startswith(PAYLOAD)}


def hash_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def hash_of_files(files: Files) -> str:
    """Of a listing as `sha256sum` prints it. No path holds a line break, so it reads one way."""
    lines = (f"{hashlib.sha256(files[path]).hexdigest()}  {path}\n" for path in sorted(files))
    return hash_of("".join(lines).encode())


def read_source(directory: Path) -> Folder:
    """A package's folder, with a problem for each thing that cannot go into an archive."""
    if not (directory / MANIFEST).is_file():
        raise NotFound(f"{directory} has no {MANIFEST}. `hookline package init` makes a package.")
    files: dict[str, bytes] = {}
    source, size = Folder(files), 0
    waiting = list(directory.iterdir())
    while waiting:
        path = waiting.pop()
        name = composed(path.relative_to(directory).as_posix())
        if not is_published(path.name):
            continue
        if name not in TOP_LEVEL and not f"{name}/".startswith(PAYLOAD):
            source.report(ascii(name)[1:-1]).warning(
                (), f"this is left out: it is not in {PAYLOAD}"
            )
        elif path.is_symlink() or not (path.is_dir() or path.is_file()):
            source.report(name).error((), "a package holds no links or devices. Copy the file in.")
        elif path.is_dir() and name not in TOP_LEVEL:
            waiting += path.iterdir()
        elif fault := "exists twice" if name in files else path_fault(name):
            source.report(PAYLOAD).error((), f"the path {name!r} {fault}")
        else:
            check_size(len(files) + 1, size := size + path.stat().st_size)
            files[name] = path.read_bytes()
    for fault in path_faults(sorted(files)):
        source.report(PAYLOAD).error((), fault)
    return source
