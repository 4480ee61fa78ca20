"""From `init` to a signed archive in a registry."""

import codecs
import json
import os
import re
import tarfile
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from hookline.core.errors import Conflict
from hookline_deployments.packages.package import build
from hookline_deployments.packages.registry import FolderRegistry
from tests.support.files import flow
from tests.support.packages import agent, files_of, ok, pipeline, refused, run, skill, tree

ABOUT = '[package]\ntype = "skill"\nname = "tone"\nversion = "1.0.0"\n'


@pytest.mark.parametrize("type", ["workflow-template", "agent-template", "competency", "skill"])
def test_what_init_writes_has_no_problem_and_is_never_overwritten(shelf, type):
    ok("package", "init", "--type", type, "2027")

    assert ok("package", "lint", "2027") == "Valid: 2027 0.1.0.\n"
    assert "already has" in refused("package", "init", "--name", "2027")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("package", "init", "--type", "tool", "crm"), "has no tool packages"),
        (("package", "init", "../up"), "is not a package name"),
        (("package", "publish"), "HOOKLINE_REGISTRY"),
        (("catalog", "install", "tone@newest"), "is not a range"),
    ],
)
def test_bad_usage_is_explained(shelf, arguments, said):
    status, output = run(*arguments)

    assert (status, said in output, tree(shelf.root)) == (2, True, {})


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (ABOUT.replace("1.0.0", "v1.0.0"), 'MANIFEST.toml:4:1: error: package.version: "v1.0.0"'),
        (ABOUT.replace("skill", "integration"), "2:1: error: package.type: Hookline has no integ"),
        (ABOUT.replace('name = "tone"\n', ""), "package.name: this key is required"),
        (ABOUT + "description = 2027-01-05", "5:1: error: package.description: expected text"),
        (ABOUT + "license = MIT", "MANIFEST.toml:5:11: error: not valid TOML"),
        (ABOUT + "x = " + "[" * 5000, "nested too deeply"),
        (ABOUT + "a." * 20_000 + "a = 1", "dots"),
        (ABOUT + '[dependencies]\nother = "soon"', "6:1: error: dependencies.other:"),
        (ABOUT + '[dependencies]\n"../up" = "*"', "is not a package name"),
        (ABOUT + '[dependencies]\ntone = "*"', "cannot depend on itself"),
        (files_of("skill", "tone", {"skill.txt": ""}), "needs SKILL.md"),
        (skill("tone", extra={"A.md": "", "a.md": ""}), "collides with"),
        (skill("tone", extra={"k": "-----BEGIN PRIVATE KEY-----\n"}), "this is a private key"),
        (agent("sorter", front={"skills": ["No Name"]}), "payload/AGENT.md:2:"),
        (pipeline("flow", ["sorter"], steps=[{"agent": "writer"}]), "not in agents_required"),
        (pipeline("flow", ["sorter"], steps=[{"agent": "sorter", "mode": "x"}]), "steps.0.mode"),
        (files_of("workflow-template", "flow", {"workflow.mjs": "x" * 1_000_001}), "1 MB"),
        (files_of("workflow-template", "flow", {"workflow.mjs": "1", "workflow.json": ""}), "Keep"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_lint_names_the_fault(shelf, files, said):
    files = skill("tone") | {"MANIFEST.toml": files} if isinstance(files, str) else files

    assert said in refused("package", "lint", shelf.source(files))


def test_a_machine_is_checked_with_its_scripts_and_brings_its_skills(shelf):
    machine = flow({"only": {"run": "return {};"}}, skills={"allow_always": ["tone"]})
    payload = {path.removeprefix("workflows/flow/"): text for path, text in machine.items()}
    shelf.publish(files_of("workflow-template", "flow", payload), skill("tone"))
    shelf.install("flow")
    del payload["scripts/only.js"]
    broken = shelf.source(files_of("workflow-template", "flow", payload))

    assert shelf.versions.keys() == {"flow", "tone"}
    assert (shelf.env / "workflows/flow/scripts/only.js").is_file()
    assert "there is no file payload/scripts/only.js" in refused("package", "build", broken)


def test_unknown_keys_and_stray_files_only_draw_warnings(shelf):
    files = skill("tone") | {"MANIFEST.toml": ABOUT + 'licence = "MIT"', "notes.txt": ""}

    report = json.loads(ok("package", "lint", shelf.source(files), "--json"))

    assert [(each["file"], each["line"], each["severity"]) for each in report["problems"]] == [
        ("MANIFEST.toml", 5, "warning"),
        ("notes.txt", 1, "warning"),
    ]


def test_a_link_is_not_packed(shelf):
    source = shelf.source(skill("tone"))
    (source / "payload/more").symlink_to(shelf.root)

    assert "payload/more:1:1: error: a package holds no links" in refused(
        "package", "build", source
    )


def test_a_build_does_not_depend_on_times_modes_dotfiles_or_how_the_manifest_was_saved(shelf):
    files = skill("tone", extra={"assets/é.txt": "x"}) | {"LICENSE": "MIT"}
    ok("package", "build", shelf.source(files))
    saved = codecs.BOM_UTF8 + f"# Mine\n{ABOUT}".replace("\n", "\r\n").encode()
    source = shelf.source(files | {"MANIFEST.toml": saved, "payload/.DS_Store": ""})
    os.utime(source / "LICENSE", (5, 5))
    (source / "LICENSE").chmod(0o700)
    ok("package", "build", source, "-o", "again.hpkg")

    assert (shelf.root / "again.hpkg").read_bytes() == (shelf.root / "tone-1.0.0.hpkg").read_bytes()
    with tarfile.open("again.hpkg") as tar:
        paths = ["MANIFEST.toml", "LICENSE", "payload/SKILL.md", "payload/assets/é.txt"]
        assert [(each.name, each.mtime) for each in tar] == [(path, 1704067200) for path in paths]


def test_an_archive_is_signed_verified_and_inspected(shelf):
    said = ok("package", "keygen", "key") + ok("package", "keygen", "other")
    public, other = re.findall(r"ed25519:\w+", said)
    archive = ok(
        "package", "build", shelf.source(agent("sorter", front={"skills": "tone"}))
    ).strip()
    assert "is not signed" in refused("package", "verify", archive, "--trust", public)

    ok("package", "sign", archive, "--private-key", "key")

    assert f"signed by {public}" in ok("package", "verify", archive, "--trust", "key.pub")
    assert "--trust asks for" in refused("package", "verify", archive, "--trust", other)
    shown = json.loads(ok("package", "inspect", archive, "--json"))
    assert (shown["publisher_key"], shown["needs"][0]["name"]) == (public, "tone")
    assert (shelf.root / "key").stat().st_mode & 0o077 == 0
    assert "never replaced" in refused("package", "keygen", "key")
    assert "not an ed25519 private key" in refused(
        "package", "sign", archive, "--private-key", "key.pub"
    )
    assert "No such file" in refused("package", "inspect", "absent.hpkg")


def test_a_published_version_never_changes(shelf):
    def publish(files):
        return "package", "publish", shelf.source(files), "--registry", shelf.registry

    ok(*publish(skill("tone")))
    before = tree(shelf.registry)

    assert "already in" in ok(*publish(skill("tone")))
    assert "never changes" in refused(*publish(skill("tone", extra={"more.md": ""})))
    assert "never changes" in refused(*publish(skill("tone", "1.0.0+again")))
    assert "published as skill" in refused(*publish(agent("tone", "2.0.0")))
    assert tree(shelf.registry) == before


def test_of_simultaneous_publishers_one_wins_each_version_and_no_version_is_lost(shelf):
    packages = [
        build(shelf.source(skill("tone", f"1.0.{n % 3}", {"by.txt": str(n)})))[0] for n in range(9)
    ]
    registry, start = FolderRegistry(shelf.registry), Barrier(len(packages))

    def publish(package):
        start.wait()
        try:
            return registry.publish(package) and package.archive
        except Conflict:
            return None

    with ThreadPoolExecutor(len(packages)) as pool:
        won = sorted(filter(None, pool.map(publish, packages)))

    assert len(won) == 3
    assert sorted(registry.fetch("tone", each).archive for each in registry.releases("tone")) == won
