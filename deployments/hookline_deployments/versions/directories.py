"""An environment's folder on disk."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from hookline.core.errors import Invalid, NotFound, TooLarge
from hookline.core.texts import clean_text, excerpt
from hookline.definitions.governance import paths
from hookline_deployments.packages.disk import explained, write_whole

MAX_FILES = 2000
MAX_BYTES = 15_000_000
WORK = ".hookline-install"
"""Where an install keeps what it needs to undo itself."""

TEMPLATES = ".archmax-templates"

_LITTER = re.compile(
    r"\..*|node_modules|__pycache__|__MACOSX|Icon\r|Thumbs\.db|[Dd]esktop\.ini"
    r"|.*:Zone\.Identifier|.*~|#.*#|~\$.*",
    re.DOTALL,
)
"""What tools, file managers and editors leave beside an author's files."""


def is_published(name: str) -> bool:
    """Whether a file or folder of this name belongs to the environment."""
    return name == TEMPLATES or not _LITTER.fullmatch(name)


def is_being_installed(directory: Path) -> bool:
    return (directory / WORK / "journal").exists()


def read_directory(directory: Path, skip: Path | None = None) -> dict[str, bytes]:
    """`skip` is the data folder, in case it lies inside."""
    if not directory.is_dir():
        raise NotFound(f"{directory} is not a folder. `hookline init {directory}` makes one.")
    if is_being_installed(directory):
        raise Invalid(
            f"an install into {directory} has not finished. "
            "If it was killed, run `hookline catalog install` again."
        )
    root = directory.resolve()
    found: dict[str, Path] = {}
    sizes: dict[str, int] = {}
    try:
        for path in _walk(root, (root,), skip.resolve() if skip else None):
            if (name := paths.composed(path.relative_to(root).as_posix())) in found:
                raise Invalid(f"two files are named {name}, with accents written in two ways")
            found[name], sizes[name] = path, path.stat().st_size
            check_sizes(sizes)
        return {name: path.read_bytes() for name, path in found.items()}
    except OSError as error:
        raise Invalid(f"cannot read {error.filename}: {error.strerror}") from None


def write_into(directory: Path, writes: Mapping[str, bytes | None]) -> None:
    """Each file whole or not at all. None removes one, and the folders that it leaves empty."""
    root = directory.resolve()
    spelt = {path: as_on_disk(root, path) for path in writes}
    real = {path: Path(os.path.realpath(root / spelt[path])) for path in writes}
    for path, file in real.items():
        if root not in file.parents or not all(map(is_published, file.relative_to(root).parts)):
            raise Invalid(f"{path} leads to something that is not the environment's")
    removed = [path for path, content in writes.items() if content is None]
    for path in (path for path in writes.keys() - removed if real[path].is_dir()):
        held = {each for each in real[path].rglob("*") if not each.is_dir()}
        if not held or held - {real[each] for each in removed}:
            raise Invalid(f"{path} is a folder, so it cannot be a file")
    with explained():
        for path in removed:
            (root / spelt[path]).unlink(missing_ok=True)
            with suppress(OSError):
                for folder in spelt[path].parents[:-1]:
                    (root / folder).rmdir()
        for path, content in writes.items():
            if content is not None:
                write_whole(real[path], content)


def as_on_disk(root: Path, path: str) -> PurePosixPath:
    """`path`, with the accents as the files and folders that exist have them."""
    found = PurePosixPath()
    for name in path.split("/"):
        if not name.isascii() and (root / found).is_dir():
            present = (each.name for each in (root / found).iterdir())
            name = next((each for each in present if paths.composed(each) == name), name)
        found /= name
    return found


def check_path(path: str) -> str:
    parts = path.split("/")
    is_plain = paths.normalise(path) == path and 0 < len(path.encode()) <= paths.MAX_PATH
    if not is_plain or not all(is_published(part) and len(part.encode()) < 256 for part in parts):
        raise Invalid(f"{excerpt(path)!r} is not the path of a file that can be published")
    return path


def check_nesting(files: Collection[str]) -> None:
    for path in files:
        for folder in map(str, PurePosixPath(path).parents):
            if folder in files:
                raise Invalid(f"{folder} is a file, so it cannot hold {path}")


def check_sizes(sizes: Mapping[str, int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes.values()) > MAX_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        raise TooLarge(
            f"an environment holds at most {MAX_FILES:,} files and {MAX_BYTES // 1_000_000} MB. "
            f"Move out what workflows do not need; the largest file is {largest}."
        )


def _walk(folder: Path, above: tuple[Path, ...], skip: Path | None) -> Iterator[Path]:
    """`above` has the real path of each folder from the root to this one."""
    for path in sorted(folder.iterdir()):
        real = Path(os.path.realpath(path))
        if not is_published(path.name) or real == skip:
            continue
        if path.name != clean_text(path.name):
            raise Invalid(f"the name of {clean_text(str(path))} is not UTF-8. Rename it.")
        if not real.is_relative_to(above[0]):
            raise Invalid(f"{path} links to something outside the environment. Copy it in.")
        # Kubernetes keeps a volume's files in a folder named `..<time>`, and links to them.
        parts = real.relative_to(above[0]).parts
        if not all(is_published(part) or part.startswith("..") for part in parts):
            raise Invalid(f"{path} links to something that is never published. Remove the link.")
        if real in above:
            raise Invalid(f"{path} links to a folder that holds it. Remove the link.")
        if path.is_dir():
            yield from _walk(path, (*above, real), skip)
        elif path.is_file():
            yield path
