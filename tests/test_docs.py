"""The manual's examples are valid, and its links lead somewhere."""

import re
from pathlib import Path

from hookline_deployments.version import draft, read_version

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_files_that_the_manual_shows_make_an_environment_with_no_problem():
    blocks = (
        re.findall(r"```yaml\n# (\S+\.yaml)\n(.*?)```", page.read_text(), re.DOTALL)
        for page in PAGES
    )
    files = {path: text.encode() for found in blocks for path, text in found}

    version = read_version(draft("default", files, {}))

    assert [str(problem) for problem in version.problems] == []
    assert (sorted(version.bundles), sorted(version.deployments)) == (
        ["collect", "refund"],
        ["billing", "shop"],
    )


def test_each_link_leads_to_a_file_and_a_heading():
    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]

    assert links
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name}: {path}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], anchor
