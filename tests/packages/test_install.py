"""`catalog install`"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import count
from pathlib import Path
from threading import Thread

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hookline.core.errors import Invalid
from hookline.definitions.agents import id_of
from hookline_deployments.packages import transaction
from hookline_deployments.packages.install import install
from hookline_deployments.packages.manifest import Need
from hookline_deployments.packages.registry import Catalog
from hookline_deployments.packages.signing import public_of
from hookline_deployments.versions.directories import read_directory
from hookline_deployments.versions.version import read_version, version_of
from tests.scripts.support import META
from tests.support.packages import agent, files_of, markdown, ok, pipeline, refused, skill, tree
from tests.support.processes import hookline, write_files

OWN_ID = "0e9c1f0a-5d54-4b7e-8c55-0d1b6f3f7a11"


@contextmanager
def site(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_command_publishes_to_a_folder_and_installs_the_cascade_from_a_site(shelf):
    triage = {"COMPETENCY.md": markdown("triage", skills=["tone"])}
    shelf.publish(
        skill("tone", "1.0.0+build.5"),
        files_of("competency", "triage", triage),
        agent("sorter", front={"competency": "triage"}),
        agent("writer", front={"id": OWN_ID}),
    )
    steps = [{"agent": "sorter"}, {"agent": {"ById": OWN_ID}}]
    source = shelf.source(pipeline("tickets", ["sorter", "writer"], steps=steps))

    published = hookline("package", "publish", source, HOOKLINE_REGISTRY=shelf.registry)
    with site(shelf.root) as url:
        registries = f"{url}/nothing-here,{url}/registry/"
        installed = hookline(
            "catalog", "install", "tickets", "--dir", shelf.env, HOOKLINE_REGISTRY=registries
        )

    assert (published.returncode, installed.returncode) == (0, 0), installed.stderr
    assert {name: entry["id"] for name, entry in shelf.lock.items()} == {
        "tickets": id_of("workflow", "tickets"),
        "sorter": id_of("agent", "sorter"),
        "writer": OWN_ID,
        "triage": id_of("competency", "triage"),
        "tone": id_of("skill", "tone"),
    }
    assert "127.0.0.1" not in (shelf.env / "packages.lock").read_text()
    version = read_version(version_of("default", read_directory(shelf.env), {}))
    assert [str(each) for each in version.problems if each.severity == "error"] == []
    assert version.bundles["tickets"].cast == {0: "sorter", 1: "writer"}


def test_the_first_registry_with_the_name_is_its_source_and_a_failing_one_is_not_skipped(shelf):
    shelf.publish(agent("sorter", front={"skills": "tone"}))
    shelf.publish(agent("sorter", "9.0.0"), skill("tone"), to=shelf.root / "second")
    with site(shelf.root) as url:
        pass
    closed = url.replace("//", "//me:password@")

    said = shelf.refuses("sorter", "--registry", closed, "--registry", "second")
    assert f"cannot read the registry {url}" in said and "password" not in said
    shelf.install("sorter", "--registry", "second")
    assert shelf.versions == {"sorter": "1.0.0", "tone": "1.0.0"}


def test_the_newest_version_that_meets_all_ranges_wins(shelf):
    shelf.publish(*(agent("sorter", version) for version in ("1.2.0", "1.2.9", "1.10.0", "2.0.0")))
    shelf.publish(
        pipeline("first", ["sorter"], dependencies={"sorter": "^1.2.0"}),
        pipeline("first", ["sorter"], "2.0.0", dependencies={"sorter": "^3.0.0"}),
        pipeline("second", ["sorter"], dependencies={"sorter": ">=1.0.0, <1.3.0"}),
    )

    assert "first 2.0.0 is newer, but does not fit" in shelf.install("first")
    assert shelf.versions["sorter"] == "1.10.0"
    assert "downgraded" in shelf.install("second")
    assert "unchanged" in shelf.install("sorter")
    assert shelf.versions["sorter"] == "1.2.9"
    assert "first 1.0.0 needs sorter@^1.2.0" in shelf.refuses("sorter@^2")


def test_reinstalling_changes_nothing_and_an_upgrade_moves_only_its_own_cascade(shelf):
    shelf.publish(pipeline("flow", ["sorter", "writer"]), agent("sorter"), agent("writer"))
    shelf.publish(skill("tone"))
    for name in ("writer@~1.0", "tone", "flow"):
        shelf.install(name)
    shelf.publish(agent("sorter", "1.1.0"), agent("writer", "1.1.0"), skill("tone", "1.1.0"))
    before = {path: path.stat().st_mtime_ns for path in shelf.env.rglob("*")}

    shelf.install("flow")
    assert {path: path.stat().st_mtime_ns for path in shelf.env.rglob("*")} == before

    shelf.publish(pipeline("flow", ["sorter", "writer"], "1.1.0"))
    shelf.install("flow")
    assert shelf.versions == {
        "flow": "1.1.0",
        "sorter": "1.1.0",
        "writer": "1.0.0",
        "tone": "1.0.0",
    }


def test_peers_are_left_out_but_their_ranges_hold_and_optional_ones_come_if_they_can(shelf):
    optional = {"extra": "*", "absent": "*"}
    shelf.publish(skill("tone"), skill("tone", "2.0.0"), skill("extra"))
    shelf.publish(agent("sorter", peer_dependencies={"tone": "^1"}, optional_dependencies=optional))

    assert "tone@^1, a peer of sorter, is not installed" in shelf.install("sorter")
    assert shelf.versions.keys() == {"sorter", "extra"}
    shelf.install("tone")
    assert shelf.versions["tone"] == "1.0.0"


@pytest.mark.parametrize(
    ("others", "said"),
    [
        ([], "there is no package sorter"),
        ([skill("sorter")], "needs sorter as agent-template. Published as skill"),
        ([agent("sorter", dependencies={"flow": "*"})], "cycle: flow → sorter → flow"),
        ([agent("sorter")], "none in its agents_required has that id"),
        (
            [
                agent("sorter", front={"id": OWN_ID}, dependencies={"twin": "*"}),
                agent("twin", front={"id": OWN_ID}),
            ],
            "has the same id as twin",
        ),
    ],
)
def test_a_cascade_that_cannot_work_installs_nothing(shelf, others, said):
    shelf.publish(pipeline("flow", ["sorter"], steps=[{"agent_id": OWN_ID}]), *others)

    assert said in shelf.refuses("flow")


def test_an_upgrade_removes_the_old_files_and_keeps_the_id_and_the_users_own(shelf):
    shelf.publish(skill("tone", extra={"old/deep/a.md": "", "turns": "", "back/b.md": ""}))
    shelf.install("tone")
    id = shelf.lock["tone"]["id"]
    write_files(shelf.env, {"skills/tone/mine.md": "Mine"})
    shelf.publish(skill("tone", "1.1.0", {"turns/c.md": "", "back": ""}))

    shelf.install("tone")

    paths = {"SKILL.md", "mine.md", "turns", "turns/c.md", "back"}
    assert (tree(shelf.env / "skills/tone").keys(), shelf.lock["tone"]["id"]) == (paths, id)


def test_an_edited_file_is_replaced_only_by_force(shelf):
    file = shelf.env / "skills/tone/SKILL.md"
    shelf.publish(skill("tone"))
    shelf.install("tone")
    original = file.read_text()
    file.write_text("Mine")

    assert "was edited, and is kept" in shelf.install("tone")
    shelf.publish(skill("tone", "1.1.0"))
    assert "skills/tone/SKILL.md" in shelf.refuses("tone")
    assert "is now overwritten" in shelf.install("tone@1.0.0", "--force")
    assert file.read_text() == original


def test_a_checkout_on_windows_is_no_edit_and_missing_files_come_back_as_locked(shelf):
    shelf.publish(agent("sorter", front={"skills": "tone"}), skill("tone"))
    shelf.install("sorter")
    for file in (shelf.env / "packages.lock", shelf.env / "agents/sorter/AGENT.md"):
        file.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    shutil.rmtree(shelf.env / "skills")
    shelf.publish(skill("tone", "1.1.0"))

    assert "warning" not in shelf.install("sorter")
    assert (shelf.env / "skills/tone/SKILL.md").read_text().endswith("1.0.0")


def test_the_users_own_workflow_of_that_name_is_replaced_only_by_force(shelf):
    shelf.publish(files_of("workflow-template", "flow", {"workflow.mjs": META}))
    write_files(shelf.env, {"workflows/flow/workflow.yaml": "states: {}"})

    assert "workflows/flow/workflow.yaml" in shelf.refuses("flow")
    assert "is now removed" in shelf.install("flow", "--force")
    assert tree(shelf.env / "workflows/flow") == {"workflow.mjs": META.encode()}


def test_neither_a_link_nor_a_changed_lock_leads_out_of_the_environment(shelf):
    shelf.publish(skill("tone"), agent("sorter"))
    shelf.install("tone")
    (shelf.env / "agents").symlink_to(shelf.root / "source")
    assert "is a link" in shelf.refuses("sorter", "--force")

    lock = shelf.env / "packages.lock"
    lock.write_text(lock.read_text().replace("SKILL.md", "../../../out"))
    assert "is not a plain path" in shelf.refuses("tone", "--force")
    lock.write_text("<<<<<<< HEAD")
    assert "packages.lock cannot be read" in shelf.refuses("tone")


def test_a_version_that_changed_in_the_registry_is_noticed(shelf):
    shelf.publish(skill("tone"))
    shelf.install("tone")
    shutil.rmtree(shelf.registry)
    shelf.publish(skill("tone", extra={"more.md": ""}))

    assert "does not match its hash in packages.lock" in shelf.refuses("tone", "--force")


def test_trust_covers_the_whole_cascade_and_the_locked_key_holds(shelf):
    key, other = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
    shelf.publish(agent("sorter", front={"skills": "tone"}), key=key)
    shelf.publish(skill("tone"))
    assert "tone 1.0.0 is not signed" in shelf.refuses("sorter", "--trust", public_of(key))
    shelf.publish(skill("tone", "1.1.0"), key=key)
    shelf.install("sorter", "--trust", public_of(key))
    shelf.publish(skill("tone", "1.2.0"))
    shelf.publish(skill("tone", "1.3.0"), key=other)

    assert "has the publisher key" in shelf.refuses("tone@1.2.0", "--force")
    assert "has the publisher key" in shelf.refuses("tone", "--force")
    assert "has the publisher key" in shelf.refuses("tone", "--trust", public_of(other))
    shelf.install("tone", "--trust", public_of(other), "--force")
    assert shelf.lock["tone"]["publisher_key"] == public_of(other)


def test_an_agent_cannot_change_its_id_unnoticed(shelf):
    shelf.publish(agent("sorter"), agent("sorter", "2.0.0", {"id": OWN_ID}))
    shelf.install("sorter@1")

    assert f"has the id {OWN_ID}" in shelf.refuses("sorter")


@pytest.mark.parametrize("dies", [False, True])
def test_a_failure_at_any_move_leaves_the_environment_as_it_was(shelf, monkeypatch, dies):
    shelf.publish(skill("tone", extra={"old/a.md": ""}), agent("sorter"))
    shelf.install("tone")
    shelf.publish(skill("tone", "2.0.0", {"old": ""}, dependencies={"sorter": "*"}))
    before, replace = tree(shelf.env), Path.replace

    for fatal in count():
        moves = count()

        def failing(source, target, moves=moves, fatal=fatal):
            # A process that has died cannot move anything back either.
            if (move := next(moves)) == fatal or (dies and move > fatal):
                raise OSError(28, os.strerror(28), str(target))
            return replace(source, target)

        with monkeypatch.context() as patch, Catalog([str(shelf.registry)]) as catalog:
            patch.setattr(Path, "replace", failing)
            try:
                install(Need(name="tone"), shelf.env, catalog, [], False)
                break
            except OSError:
                pass
        if dies and tree(shelf.env).get("skills/tone/SKILL.md") != before["skills/tone/SKILL.md"]:
            with pytest.raises(Invalid, match="has not finished"):
                read_directory(shelf.env)
        if dies:
            assert "there is no package" in refused(*shelf.command("absent"))
        assert tree(shelf.env) == before

    assert fatal > 8 and shelf.versions == {"tone": "2.0.0", "sorter": "1.0.0"}
    assert not (shelf.env / transaction.WORK).exists()


def test_simultaneous_installs_all_reach_the_lock(shelf):
    names = [f"skill-{n}" for n in range(4)]
    shelf.publish(*map(skill, names))

    def one(name):
        install(Need(name=name), shelf.env, Catalog([str(shelf.registry)]), [], False)

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(one, names))

    assert list(shelf.lock) == names
    assert '"action": "unchanged"' in ok(*shelf.command(names[0], "--json"))
