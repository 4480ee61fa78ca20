"""The manual's examples are valid, and its links lead somewhere."""

import re
from pathlib import Path

from hookline_deployments.cases.finding import problems_in_cases
from hookline_deployments.versions.version import read_version, version_of
from tests.support.processes import hookline, write_files

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def shown_files():
    blocks = (
        re.findall(r"```yaml\n# (\S+\.yaml)\n(.*?)```", page.read_text(), re.DOTALL)
        for page in PAGES
    )
    return {path: text.encode() for found in blocks for path, text in found}


def test_the_files_that_the_manual_shows_make_an_environment_with_no_problem():
    version = read_version(version_of("default", shown_files(), {}))

    assert [str(problem) for problem in (*version.problems, *problems_in_cases(version))] == []
    assert (sorted(version.bundles), sorted(version.deployments)) == (
        ["collect", "refund"],
        ["billing", "shop"],
    )


def test_the_deployment_case_that_the_manual_shows_passes(tmp_path):
    write_files(tmp_path, shown_files())

    done = hookline("test", tmp_path, "--deployment", "shop")

    assert done.returncode == 0, done.stdout + done.stderr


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
