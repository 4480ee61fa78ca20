"""Workspace paths and the globs that guard them."""

import re
import unicodedata

from wcmatch import glob

SCRATCHPAD = "scratchpad"
OFFLOAD_FOLDERS = ("large_tool_results", "conversation_history")
CLOSED_FOLDERS = ("checkpoints", "artifacts", "_specs", "workflows")
SHARED_PROMPT = "AGENTS.md"
MAX_PATH = 1024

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


def is_plain(path: str) -> bool:
    """Whether `path` names a file without dots, doubled slashes or backslashes."""
    return bool(path.strip("/")) and normalise(path) == path.removeprefix("/") and "\\" not in path


def is_deceptive(path: str) -> bool:
    """Whether `path` could look like another to a person or to another system."""
    return (
        "\\" in path
        or any(unicodedata.category(character) in _INVISIBLE for character in path)
        or any(segment != segment.strip() for segment in path.split("/"))
    )


def within(path: str, *folders: str) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def escape(text: str) -> str:
    # Commas too, since a reference may stand inside braces.
    return re.sub(r"[\\*?\[\]{}()!@+|,^-]", r"\\\g<0>", text)


def has_magic(pattern: str) -> bool:
    return pattern.startswith("!") or glob.is_magic(pattern, flags=_FLAGS)


def matches(value: str, pattern: str) -> bool:
    if pattern.startswith("!") and not pattern.startswith("!("):
        return not matches(value, pattern[1:])
    return value == pattern == "" or glob.globmatch(value, pattern, flags=_FLAGS)


def matches_path(path: str, pattern: str) -> bool:
    """`matches` for a normalised path. As in picomatch, `docs/**` covers `docs` itself."""
    if pattern.startswith("!") and not pattern.startswith("!("):
        return not matches_path(path, pattern[1:])
    pattern = re.sub(r"^(\.?/)+", "", pattern)
    if not path:
        return pattern in ("", ".", "**")
    return matches(path, pattern) or (pattern.endswith("/**") and matches(path, pattern[:-3]))


def check_glob(pattern: str) -> str:
    try:
        glob.translate(pattern, flags=_FLAGS)
    except Exception as error:
        raise ValueError(f"not a usable glob: {error}") from None
    return pattern
