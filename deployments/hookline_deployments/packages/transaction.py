"""Changes a set of files in a folder, all or none.

New files are staged under `new/`, and those that they displace are moved to `old/`. While the
journal exists, the change is undone by moving everything back, which is safe to repeat.
"""

import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from hookline.core.errors import Invalid
from hookline.definitions.reading.strict import Strict
from hookline_deployments.packages import disk
from hookline_deployments.packages.contents import Files
from hookline_deployments.versions.directories import WORK, is_being_installed


class _Journal(Strict):
    written: list[str]
    displaced: list[str]
    made: list[str]
    """The folders that did not exist."""


def check_inside(directory: Path, paths: Iterable[str]) -> None:
    """A link would let a write land anywhere."""
    for path in map(Path, paths):
        if path.is_absolute() or ".." in path.parts:
            raise Invalid(f"{str(path)!r} lies outside {directory}")
        for step in (path, *path.parents[:-1]):
            if (directory / step).is_symlink():
                raise Invalid(f"{directory / step} is a link, and nothing is installed through one")


def apply(directory: Path, writes: Files, removals: Collection[str]) -> None:
    """The caller holds the folder's lock."""
    work = directory / WORK
    folders = {folder.as_posix() for path in writes for folder in Path(path).parents[:-1]}
    journal = _Journal(
        written=list(writes),
        displaced=[path for path in (*removals, *writes) if (directory / path).is_file()],
        made=sorted(folder for folder in folders if not (directory / folder).is_dir()),
    )
    try:
        for path, content in writes.items():
            disk.write_whole(work / "new" / path, content)
        disk.write_whole(work / "journal", disk.record_bytes(journal))
        for path in journal.displaced:
            _move(directory / path, work / "old" / path)
        for path in removals:
            _remove_empty(directory, Path(path).parents[:-2])
        for path in writes:
            _move(work / "new" / path, directory / path)
        (work / "journal").unlink()
    finally:
        recover(directory)


def recover(directory: Path) -> bool:
    """Clears up after a change. True if that was unfinished, and has now been undone."""
    work = directory / WORK
    check_inside(directory, [WORK])
    if unfinished := is_being_installed(directory):
        journal = disk.read_record(_Journal, (work / "journal").read_bytes(), f"{work}/journal")
        paths = [*journal.written, *journal.displaced, *journal.made]
        check_inside(directory, paths)
        check_inside(work, (f"{side}/{path}" for side in ("new", "old") for path in paths))
        for path in journal.written:
            if not (work / "new" / path).exists() and (directory / path).is_file():
                _move(directory / path, work / "new" / path)
        _remove_empty(directory, map(Path, reversed(journal.made)))
        for path in journal.displaced:
            if (work / "old" / path).exists():
                _move(work / "old" / path, directory / path)
        (work / "journal").unlink()
    shutil.rmtree(work, ignore_errors=True)
    return unfinished


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _remove_empty(directory: Path, folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            (directory / folder).rmdir()
