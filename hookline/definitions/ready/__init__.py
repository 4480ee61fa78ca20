"""The scripts that come with Hookline."""

from importlib.resources import files

NAMES = ("understand", "design", "review", "research", "migrate")
_ALIASES = {"design-panel": "design", "review-changes": "review", "deep-research": "research"}


def source_of(name: str) -> str | None:
    name = _ALIASES.get(name, name)
    return files(__name__).joinpath(f"{name}.mjs").read_text("utf-8") if name in NAMES else None
