"""The names of an environment's files and folders."""

import re

from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import Report
from hookline.definitions.reading.strict import SLUG, SLUG_ADVICE

_OPTIONAL = {
    "hookline.yaml": r"hookline\.ya?ml",
    "AGENTS.md": r"AGENTS\.md",
    "deployments/<name>.yaml": r"deployments/[^/]+\.ya?ml",
    "workflows/<slug>/WORKFLOW.md": r"workflows/[^/]+/WORKFLOW\.md",
    "tests/<name>.test.yaml": r"(workflows|deployments)/[^/]+/tests/.+\.test\.ya?ml",
}
"""The files that nothing else would miss."""


def check_name(name: str, report: Report) -> None:
    if not SLUG.fullmatch(name) or len(name) > 100:
        report.error((), f"the name {name!r} {SLUG_ADVICE}")


def check_spellings(folder: Folder) -> None:
    """Windows and macOS pay no heed to case, and their editors add `.txt` unseen."""
    for form, exact in _OPTIONAL.items():
        near = re.compile(rf"{exact}(\.txt)?", re.IGNORECASE)
        for path in filter(near.fullmatch, folder.files):
            if not re.fullmatch(exact, path):
                report = folder.report(path)
                # Without its hookline.yaml, an environment would run with no quorum and no cap.
                say = report.error if form == "hookline.yaml" else report.warning
                say((), f"this is passed over. Name it {form}, with the same capitals.")
