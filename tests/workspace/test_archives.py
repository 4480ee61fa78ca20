"""Packing and unpacking."""

import io
import json
import stat
import tarfile
import zipfile

import pytest

from tests.support.processes import write_files
from tests.workspace.support import (
    PACK,
    UNPACK,
    answers,
    caller,
    failed,
    tarred,
    tree,
    use,
    write,
    zipped,
)

FILES = {"a.txt": b"A", "in/é.bin": b"\xff\x00"}
GOOD = {"good.txt": b"good"}


def unpacking(name, destination="data/out", **more):
    return use(UNPACK, file_path=f"data/{name}", destination=destination, **more)


@pytest.mark.parametrize("name", ["all.zip", "all.tar.gz", "all.tar"])
def test_what_is_packed_is_the_same_each_time_and_can_be_unpacked(desk, name):
    write_files(desk.folder / "case", FILES)
    desk.publish(caller({"data": desk.disk}))

    packed, _, unpacked, again = answers(
        desk,
        use(PACK, paths=["data/case"], destination=f"data/{name}"),
        use(PACK, paths=["/data/case/", "data/case/a.txt"], destination=f"data/2-{name}"),
        unpacking(name),
        unpacking(name),
    )

    archive = (desk.folder / name).read_bytes()
    assert json.loads(packed) == {"path": f"data/{name}", "size": len(archive), "count": 2}
    assert archive == (desk.folder / f"2-{name}").read_bytes()
    assert zipfile.is_zipfile(io.BytesIO(archive)) == name.endswith(".zip")
    assert tarfile.is_tarfile(io.BytesIO(archive)) == (".tar" in name)
    assert json.loads(unpacked)["files"] == [f"data/out/case/{path}" for path in FILES]
    assert tree(desk.folder / "out/case") == FILES
    assert failed(again, "Set overwrite")


def test_archives_from_other_systems_are_unpacked(desk):
    fork = b"\0\5\x16\7 and so on"
    finder = {"in/": b"", "in/e??.bin": b"\xff\x00", "a.txt": b"A", "__MACOSX/._a.txt": fork}
    archives = {
        # UTF-8 that is not declared, with the accent apart from its letter.
        "finder": zipped(finder | {".DS_Store": b""}).replace(b"e??", "e\u0301".encode()),
        "windows": zipped({"in\\": b"", "in\\?.bin": b"\xff\x00", "a.txt": b"A"}).replace(
            b"?.bin", "é.bin".encode("cp437")
        ),
        "bsdtar": tarred({f"./{k}": v for k, v in (FILES | {"._a.txt": fork}).items()}),
        "plain": tarred(FILES, "w"),
    }
    write_files(desk.folder, archives)
    desk.publish(caller({"data": desk.disk}))

    results = answers(desk, *(unpacking(name, f"data/out/{name}") for name in archives))

    for name, result in zip(archives, results, strict=True):
        assert tree(desk.folder / "out" / name) == FILES, result


def _patched(archive, offset, value):
    """A zip with a field of its last central header replaced."""
    at = archive.rindex(b"PK\1\2") + offset
    return archive[:at] + value + archive[at + len(value) :]


def test_a_bad_archive_is_refused_with_nothing_written(desk):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    bomb, nine = zipped(GOOD | {"bomb": bytes(11_000_000)}), bytes(9_000_000)
    plain = tarred(GOOD | {"b": b"B"}, "w")
    bad = [
        (zipped(GOOD | {"../up": b""}), "leads out"),
        (zipped(GOOD | {"a\\..\\..\\up": b""}), "leads out"),
        (zipped(GOOD | {"C:\\up": b""}), "leads out"),
        (tarred(GOOD | {"/up": b""}), "leads out"),
        (zipped(GOOD | {link: b"good.txt"}), "link"),
        (tarred({"a": b""}, type=tarfile.SYMTYPE, linkname="b"), "link"),
        (tarred({"a": b""}, type=tarfile.LNKTYPE, linkname="b"), "link"),
        (tarred({"a": b""}, type=tarfile.CHRTYPE), "device"),
        (_patched(zipped(GOOD), 8, b"\1"), "encrypted"),
        (zipped(GOOD, zipfile.ZIP_BZIP2), "deflate"),
        (bomb, "10 MB"),
        (_patched(bomb, 24, b"\1\0\0\0"), "damaged"),
        (zipped({str(n): nine for n in range(6)}), "50 MB"),
        (tarred({str(n): nine for n in range(8)}), "50 MB"),
        (zipped({str(n): b"" for n in range(501)}), "500 files"),
        (zipped({f"{n}/": b"" for n in range(2001)}), "2,000 entries"),
        (tarred(GOOD, pax_headers={"comment": "1" * 1_000_000}), "damaged"),
        (tarred(GOOD, pax_headers={"comment": "a" * 5_000_000}), "headers"),
        (tarred(GOOD, pax_headers={"GNU.sparse.size": "9"}), "sparse"),
        (zipped(GOOD | {"./good.txt": b""}), "twice"),
        (zipped(GOOD | {"good.txt/a": b""}), "both a file and a folder"),
        (zipped(GOOD | {"a\u202etxt.exe": b""}), "invisible"),
        (tarred(GOOD)[:-10], "damaged"),
        (plain[:1024] + b"noise" + plain[1029:], "damaged"),
        (b"Dear Sir", "not a zip"),
        (b"", "not a zip"),
    ]
    write_files(desk.folder, {str(n): archive for n, (archive, _) in enumerate(bad)})
    desk.publish(caller({"data": desk.disk}))

    results = answers(desk, *map(unpacking, range(len(bad))))

    for result, (_, reason) in zip(results, bad, strict=True):
        assert failed(result, reason), (reason, result)
    assert not (desk.folder / "out").exists()


def test_no_folder_argument_gets_round_a_denial_or_a_read_only_mount(desk):
    members = ["data/keys/k", "data/law/a", "skills/a/b", "workflows/a", "AGENTS.md", "data/hr/a"]
    write_files(desk.folder, {str(n): zipped({"a": b"", m: b""}) for n, m in enumerate(members)})
    write_files(desk.folder, {"keys/hidden.pem": "key"})
    mounts = {"data": desk.disk, "data/law": {"path": "docs"}, "data/hr": {"path": "docs"}}
    granted = [{"mount": "data", "access": "read_write"}, "data/law"]
    forbid = [{"tool": "*", "paths": "data/keys/*"}]
    desk.publish(caller(mounts, granted, forbid=forbid) | {"docs/a": "A"})

    *unpacked, packed, listed = answers(
        desk,
        *(unpacking(n, "/") for n in range(len(members))),
        use(PACK, paths=["/"], destination="scratchpad/all.zip"),
        use("ls"),
    )

    assert all(failed(each, "blocked") for each in unpacked), unpacked
    assert failed(packed, "tools.forbid_always")
    assert "hidden" not in packed
    assert listed == "/data/"


def test_an_archive_that_does_not_fit_the_workspace_is_not_begun(desk):
    write_files(desk.folder, {"full": zipped({str(n): b"" for n in range(500)})})
    desk.publish(caller({"data": desk.disk}))

    _, refused, listed, _, fitted = answers(
        desk,
        write("own"),
        unpacking("full", "scratchpad"),
        use("glob", pattern="scratchpad/*"),
        use("remove_file", file_path="own"),
        unpacking("full", "scratchpad"),
    )

    assert (failed(refused, "at most 500 files"), listed) == (True, "")
    assert (json.loads(fitted)["count"], len(fitted) < 1500) == (500, True)
