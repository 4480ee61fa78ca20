"""Skills: folders of instructions, assets and scripts that a state may be granted."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from hookline.definitions.documents import read_document
from hookline.definitions.folders import Folder
from hookline.definitions.paths import SKILLS

FRONTMATTER = re.compile(r"---[ \t]*\n(.*?\n)?---[ \t]*(\n|$)", re.DOTALL)


class Skill(NamedTuple):
    description: str
    files: Mapping[str, bytes]
    """By their paths in a workspace."""


def read_skill(folder: Folder, slug: str) -> Skill:
    root = f"{SKILLS}/{slug}/"
    files = {path: content for path, content in folder.files.items() if path.startswith(root)}
    for path in files:
        if path.startswith(f"{root}scripts/") and path.endswith((".js", ".mjs")):
            folder.script(path)
    report = folder.report(f"{root}SKILL.md")
    if not (frontmatter := FRONTMATTER.match(folder.text(report.file) or "")):
        report.error((), f"a skill needs this file, with `name: {slug}` in its frontmatter")
        return Skill("", files)
    # The empty first line keeps the positions true.
    keys = read_document(f"\n{frontmatter[1] or ''}".encode(), report)
    if keys is not None and keys.get("name") != slug:
        report.error(("name",), f"a skill is named after its folder. Write `name: {slug}`.")
    description = keys.get("description") if keys else None
    if keys is not None and not (isinstance(description, str) and description.strip()):
        report.warning(("description",), "without one, a model cannot tell when to use the skill")
    return Skill(" ".join(str(description or "").split()), files)
