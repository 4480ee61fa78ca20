"""Skills: folders of instructions, assets and scripts that a state may be granted."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from hookline.definitions.governance.paths import SKILLS
from hookline.definitions.reading.documents import Keys, read_document, read_text
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import Report

FRONTMATTER = re.compile(r"(\s*)---[ \t]*\n(.*?\n)?---[ \t]*(\n|$)", re.DOTALL)


class Skill(NamedTuple):
    description: str
    files: Mapping[str, bytes]
    """By their paths in a workspace."""
    body: str = ""


def read_markdown(folder: Folder, path: str, kind: str) -> tuple[Keys | None, str]:
    """The frontmatter of the file that describes its folder, and the text below it."""
    report, text = folder.report(path), folder.text(path) or ""
    if not (frontmatter := FRONTMATTER.match(text)):
        name = path.split("/")[1]
        report.error((), f"{kind} needs this file, with `name: {name}` in its frontmatter")
        return None, ""
    # Empty lines above it keep the positions true.
    above = "\n" * (frontmatter[1].count("\n") + 1)
    keys = read_document((above + (frontmatter[2] or "")).encode(), report)
    return keys, text[frontmatter.end() :].strip()


def read_skill(folder: Folder, slug: str) -> Skill:
    root = f"{SKILLS}/{slug}/"
    files = {path: content for path, content in folder.files.items() if path.startswith(root)}
    for path in files:
        if path.startswith(f"{root}scripts/") and path.endswith((".js", ".mjs")):
            folder.script(path)
        # Or a checkout on Windows would make recordings stale. Other assets keep their bytes.
        if path.endswith((".md", ".js", ".mjs")) and (text := read_text(files[path], Report(path))):
            files[path] = text.encode(errors="replace")
    report = folder.report(f"{root}SKILL.md")
    keys, body = read_markdown(folder, report.file, "a skill")
    if keys is not None and keys.get("name") != slug:
        report.error(("name",), f"a skill is named after its folder. Write `name: {slug}`.")
    description = keys.get("description") if keys else None
    if keys is not None and not (isinstance(description, str) and description.strip()):
        report.warning(("description",), "without one, a model cannot tell when to use the skill")
    return Skill(" ".join(str(description or "").split()), files, body)
