"""What `validate` and the server say of a mount's declaration."""

import pytest

from tests.definitions.support import CONFIG, MODELS, errors, said
from tests.support.processes import hookline, write_files
from tests.workspace.support import answers, caller, failed, read


def declaring(mount, name="data"):
    return {CONFIG: {"models": MODELS, "mounts": {name: mount}}, "docs/a.md": "A"}


@pytest.mark.parametrize(
    "mount",
    [
        {"path": "docs"},
        {"path": "./docs/"},
        {"url": "/srv/my claims", "access": "read_write"},
        {"url": "s3://bucket/prefix"},
        {"url": "file:///srv/claims/"},
        {"url": "sftp://[::1]:2222/in", "auth": {"username": "a", "password": {"secret": "b"}}},
    ],
)
def test_a_sound_mount_needs_no_server_to_validate(mount):
    assert errors(declaring(mount)) == []


@pytest.mark.parametrize(
    ("mount", "advice"),
    [
        ({}, "either `path`"),
        ({"path": "docs", "url": "/srv"}, "either `path`"),
        ({"path": "docs", "access": "read_write"}, "use `url`"),
        ({"path": "doks"}, "Did you mean 'docs'"),
        ({"path": "docs/a.md"}, "no folder"),
        ({"path": "."}, "may not expose"),
        ({"path": "docs/../workflows/main"}, "may not expose"),
        ({"path": "hookline.yaml"}, "may not expose"),
        ({"path": "../docs"}, "leaves the environment"),
        ({"path": "/srv"}, "use `url`"),
        ({"path": "s3://bucket"}, "use `url`"),
        ({"url": "local:///srv"}, "with file://"),
        ({"url": "docs"}, "expected a URL"),
        ({"url": "zip::s3://bucket/a.zip"}, "chained"),
        ({"url": "s3://bucket/a::file:///srv"}, "chained"),
        ({"url": "ftp://clerk:hunter2@files.example/in"}, "never written"),
        ({"url": "ftp://clerk:hunter2/x@files.example/in"}, "never written"),
        ({"url": "s3://bucket/a?token=hunter2"}, "as they are"),
        ({"url": "s3://bucket/a/%2e%2e/b"}, "as they are"),
        ({"url": "/srv/a/../b"}, "without . and .."),
        ({"url": "file://srv/a"}, "three slashes"),
        ({"url": "s3://b", "auth": {"endpoint_url": "hunter2"}}, "fsspec's own"),
        ({"url": "ftp://b", "auth": {"host": "hunter2"}}, "fsspec's own"),
        ({"url": "gs://b", "auth": {"token": "/srv/hunter2.json"}}, "never written"),
        ({"url": "/srv", "auth": {"anon": True}}, "only remote"),
    ],
)
def test_a_faulty_mount_is_one_error_with_a_remedy(mount, advice):
    files = declaring(mount)

    assert len(errors(files)) == 1
    assert advice in said(files)
    assert "hunter2" not in said(files)


@pytest.mark.parametrize(
    "name", ["scratchpad", "skills/a", "AGENTS.md", "workflows", "large_tool_results/a", "a /b"]
)
def test_a_mount_cannot_take_a_name_that_has_a_use(name):
    assert errors(declaring({"path": "docs"}, name)) == [f"mounts.{name}"]


def test_the_server_refuses_what_it_may_not_or_cannot_mount(site, desk):
    refusals = {
        f"{site.disk}-beside": "HOOKLINE_MOUNT_ROOTS",
        str(site.disk.parent): "HOOKLINE_MOUNT_ROOTS",
        f"s{site.ftp.url}": "HOOKLINE_MOUNT_ROOTS",
        "lakefs://lake/main": "lacks the package for lakefs://",
        "nosuch://place": "knows no protocol",
    }
    for url, reason in refusals.items():
        assert reason in desk.try_publish(caller({"data": {"url": url}})).json()["detail"]

    unset = desk.ftp | {"auth": {"password": {"secret": "unset"}}}
    assert "'unset' is not set" in desk.try_publish(caller({"data": unset})).json()["detail"]


def test_the_roots_are_checked_again_at_each_use(up, tmp_path):
    disk = write_files(tmp_path / "disk", {"a.txt": "A"})
    first = up(caller(), HOOKLINE_MOUNT_ROOTS=disk)
    first.name = "other"
    first.publish(caller({"data": {"url": str(disk)}}))
    assert answers(first, read("data/a.txt")) == ["A"]
    first.server.stop()

    second = up({})
    second.name = "other"

    assert failed(answers(second, read("data/a.txt"))[0], "HOOKLINE_MOUNT_ROOTS")


def test_a_bad_root_stops_the_start(tmp_path):
    done = hookline("up", write_files(tmp_path, caller()), "--port", 0, HOOKLINE_MOUNT_ROOTS="data")

    assert done.returncode
    assert "HOOKLINE_MOUNT_ROOTS: expected a URL" in done.stderr
