"""The manual's examples are valid, what it names exists, and its links lead somewhere."""

import re

import pytest

from hookline_deployments.cases.finding import problems_in_cases
from hookline_deployments.versions.version import read_version, version_of
from tests.docs import names, syntax
from tests.docs.pages import PAGES, ROOT, blocks
from tests.support.processes import hookline, write_files

WALKS = ("tutorial.md", "promotion.md")
"""Each builds a folder of its own, which test_tutorial.py runs."""


def fenced(language, text):
    return f"```{language}\n{text}\n```\n"


MISTAKES = {
    names.commands: [
        (fenced("sh", "hookline upp"), "no command upp"),
        (fenced("sh", "cd a && A=b hookline up \\\n  --wach  # it's on"), "--wach"),
        (fenced("sh", "for p in *; do hookline package publsh $p; done"), "no command publsh"),
        (fenced("sh", "docker compose exec gateway hookline sned"), "no command sned"),
        (fenced("sh", "hookline send shop > out.txt"), "is missing"),
        (fenced("sh", "hookline validate a b"), "b is one argument too many"),
        (fenced("", "hookline validate [DIR] [--strictly]"), "--strictly"),
        ("Run `hookline sessions list\n--colour red`.", "--colour"),
        ("`hookline workflows drain|halt NAME`", "no command halt"),
    ],
    names.make_targets: [
        ("`make tests`", "make tests"),
        (fenced("sh", "make ARGS='-k a' serve"), "make serve"),
    ],
    names.variables: [
        ("`HOOKLINE_PUBLIC_URI`", "HOOKLINE_PUBLIC_URI"),
        (fenced("sh", "HOOKLINE_OIDC_CLIENT=a"), "HOOKLINE_OIDC_CLIENT"),
        ("`HOOKLINE_SAML_…`", "HOOKLINE_SAML_"),
    ],
    names.routes: [
        ("`GET /session/{id}`", "/session/"),
        ("`DELETE /sessions/{id}`", "DELETE"),
        ("`POST /hooks/default`", "/hooks/default"),
        ("`/sessions/{id}/nothing?a=b`", "nothing"),
        (fenced("sh", "curl http://127.0.0.1:8400/api/v2/default/sessions"), "v2"),
        (fenced("sh", 'curl "$api/session"'), "/session"),
    ],
    names.paths: [
        ("`hookline/nothing/`", "hookline/nothing/"),
        ("`deployments/hookline_deployments/nothing.py`", "nothing.py"),
        ("`store/nothing.py`", "store/nothing.py"),
        ("`hookline test examples/nothing`", "examples/nothing"),
    ],
    syntax.faults: [
        (fenced("yaml", "a: [b"), "flow sequence"),
        (fenced("yaml", "- a"), "not a mapping"),
        (fenced("yaml", "# hookline.yaml\nstates: {a: {}}"), "'states' was unexpected"),
        (fenced("yaml", "# deployments/a.yaml\nroutes: [{workflow: a}]"), "'source'"),
        (fenced("yaml", "# elsewhere.yaml\nvars: {}"), "fits no schema"),
        (fenced("yaml", "approvals: {default: {quorom: 2}}"), "quorom"),
        (fenced("yaml", "routes: [{workflow: a, wen: b}]"), "wen"),
        (fenced("yaml", "sign-off: {type: human, aprovers: [a]}"), "aprovers"),
        (fenced("yaml", "tools: {alow: [ls]}"), "fits no schema"),
        (fenced("yaml", "image: {repo: a}"), "'repo'"),
        (fenced("yaml", "detectors: [email]\nfeilds: []"), "as pii: $: Additional properties"),
        (fenced("yml", "vars: {}"), "nothing checks"),
        (fenced("", "# hookline.yaml\nvars: {}"), "nothing checks"),
        (fenced("json", '{"a": 1,}'), "line 1"),
        (fenced("toml", "a = b"), "Invalid value"),
        (fenced("python", "def a(:"), "line 1"),
        (fenced("js", "export default () => {"), "SyntaxError"),
        (fenced("js", "export const meta = {name: 'a', description: 'b'}\nreturn ("), "begins"),
    ],
}


@pytest.mark.parametrize("check", MISTAKES, ids=lambda check: check.__name__)
def test_no_page_has_a_mistake(check):
    found = [
        f"{page.relative_to(ROOT)}: {fault}" for page in PAGES for fault in check(page.read_text())
    ]

    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("check", "page", "words"),
    [(check, *mistake) for check, mistakes in MISTAKES.items() for mistake in mistakes],
)
def test_a_mistake_is_found(check, page, words):
    [fault] = check(page)

    assert words in fault


def shown_files():
    return {
        block.path: block.text.encode()
        for page in PAGES
        for block in blocks(page.read_text())
        if block.language == "yaml" and block.path and page.name not in WALKS
    }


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
