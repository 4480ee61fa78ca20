"""Workspace paths and the globs that guard them."""

import re
import unicodedata
from collections.abc import Collection
from itertools import count
from pathlib import PurePosixPath

from wcmatch import glob

SCRATCHPAD = "scratchpad"
ATTACHMENTS = "scratchpad/attachments"
LARGE_RESULTS = "large_tool_results"
HISTORY = "conversation_history"
OFFLOAD_FOLDERS = (LARGE_RESULTS, HISTORY)
CLOSED_FOLDERS = ("checkpoints", "artifacts", "_specs", "workflows")
SHARED_PROMPT = "AGENTS.md"
SKILLS = "skills"
READ_ONLY = (*OFFLOAD_FOLDERS, SKILLS, SHARED_PROMPT)
MAX_PATH = 1024
MAX_FILE_BYTES = 10_000_000

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.EXTGLOB | glob.CASE | glob.FORCEUNIX
_INVISIBLE = ("Cc", "Cf", "Zl", "Zp")


def normalise(path: str) -> str | None:
    """`path` from the root, which is "". None when it climbs out."""
    segments: list[str] = []
    for segment in path.split("/"):
        if segment == "..":
            if not segments:
                return None
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    return "/".join(segments)


def composed(path: str) -> str:
    """With each accent and its letter as one character. macOS writes them apart."""
    return unicodedata.normalize("NFC", path)


def is_plain(path: str) -> bool:
    """Whether `path` names a file without dots, doubled slashes or backslashes."""
    return (
        bool(path.strip("/"))
        and normalise(path) == path.removeprefix("/")
        and not re.search(r"[\\\0]", path)
    )


def is_deceptive(path: str) -> bool:
    """Whether `path` could look like another to a person or to another system."""
    return (
        "\\" in path
        or any(unicodedata.category(character) in _INVISIBLE for character in path)
        or any(segment != segment.strip() for segment in path.split("/"))
    )


def within(path: str, *folders: str) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def free_attachment(source: str, taken: Collection[str]) -> str:
    """Where a file that is handed in lands. It never replaces one."""
    name = PurePosixPath(source)
    candidates = (f"{ATTACHMENTS}/{name.stem}{f'-{n}' if n else ''}{name.suffix}" for n in count())
    return next(path for path in candidates if not any(within(each, path) for each in taken))


def escape(text: str) -> str:
    # Commas and ranges too, since a reference may stand inside braces.
    return re.sub(r"[\\*?\[\]{}()!@+|,^-]|(?<=\.)\.", r"\\\g<0>", text)


def has_magic(pattern: str) -> bool:
    return pattern.startswith("!") or glob.is_magic(pattern, flags=_FLAGS)


def tidy(pattern: str) -> str:
    """A glob for normalised paths: without its empty and `.` segments."""
    return "/".join(segment for segment in pattern.split("/") if segment not in ("", "."))


def matches(value: str, pattern: str) -> bool:
    """Whether all of `value` matches. As in picomatch, `docs/**` covers `docs` itself."""
    negated, pattern = _split_negation(pattern)
    if not value or not pattern:
        return (value == pattern) != negated
    return glob.globmatch(_pin(value), _for_library(pattern), flags=_FLAGS) != negated


def matches_path(path: str, pattern: str) -> bool:
    """`matches` for a normalised path, however the pattern spells its slashes."""
    negated, pattern = _split_negation(pattern)
    pattern = tidy(pattern)
    return ((not path and pattern == "**") or matches(path, pattern)) != negated


def _split_negation(pattern: str) -> tuple[bool, str]:
    rest = re.sub(r"^(!(?!\())+", "", pattern)
    return (len(pattern) - len(rest)) % 2 == 1, rest


def _for_library(pattern: str) -> list[str]:
    """Patterns that mean to the library what `pattern` means to picomatch."""
    pattern = re.sub(r"(?<![\\?*+@!])\((?=[^()|]*\|)", "@(", pattern)
    pattern = re.sub(r"^\*\*(?=\.\w+$)", "**/*", pattern)
    pattern = re.sub(r"/\*$", "/[!\0]*", _pin(pattern))
    covers_folder = pattern.endswith("/**") and not pattern.endswith("*/**")
    return [pattern, pattern[:-3]] if covers_folder else [pattern]


def _pin(text: str) -> str:
    """Fills each empty segment, because the library takes `a//b/` and `a/b` for the same."""
    return "/".join(segment or "\0" for segment in text.split("/"))


def check_glob(pattern: str) -> str:
    try:
        glob.translate(_for_library(pattern), flags=_FLAGS)
    except Exception as error:
        raise ValueError(f"not a usable glob: {error}") from None
    return pattern
