"""Script files on this machine's disk, which need no environment around them."""

import os
from pathlib import Path

from hookline.core.errors import Invalid
from hookline.core.texts import clean_text
from hookline.definitions.javascript import MAX_SCRIPT_BYTES
from hookline.definitions.reading.documents import read_text
from hookline.definitions.reading.problems import Problem, Report
from hookline.definitions.script_files import SUFFIXES, BadScript, read_script


def read_file(path: Path, limit: int = 4 * MAX_SCRIPT_BYTES) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise Invalid(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > limit:
        raise Invalid(f"{path} is too large: a script has at most 1 MB, and its args 25 MB")
    if (text := read_text(content, Report(str(path)))) is None:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return clean_text(text)


def problems_in(path: Path) -> list[Problem]:
    try:
        read_script(read_file(path))
    except BadScript as fault:
        return [fault.in_file(str(path))]
    return []


def read_within(path: Path, *folders: Path) -> str:
    """For a path that a script or a model gives."""
    real = Path(os.path.realpath(path))
    if not any(real.is_relative_to(folder.resolve()) for folder in folders):
        raise Invalid(f"{path} lies outside {folders[0]}")
    if real.suffix not in SUFFIXES or not real.is_file():
        raise Invalid(f"there is no script {path}. Its name ends in .mjs or .js.")
    return read_file(real)
