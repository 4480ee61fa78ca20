"""Archives that must be refused, though the registry's index vouches for them."""

import gzip
import io
import json
import random
import tarfile
import zlib
from contextlib import suppress
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hookline.core.errors import HooklineError
from hookline_deployments.packages import archive, contents
from hookline_deployments.packages.package import open_archive
from tests.support.packages import skill

ARCHIVE = "tone/tone-1.0.0.hpkg"


@pytest.fixture
def files(shelf):
    shelf.publish(skill("tone"), key=Ed25519PrivateKey.generate())
    return archive.unpack((shelf.registry / ARCHIVE).read_bytes())


def refusal(shelf, content):
    (shelf.registry / ARCHIVE).write_bytes(content)
    index = json.loads((shelf.registry / "tone/index.json").read_text())
    index["versions"][-1]["archive_hash"] = contents.hash_of(content)
    (shelf.registry / "tone/index.json").write_text(json.dumps(index))
    return shelf.refuses("tone")


def with_members(files, *members):
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as tar:
        for name, keys in (*((name, {"size": len(files[name])}) for name in files), *members):
            header = tarfile.TarInfo(name)
            for key, value in keys.items():
                setattr(header, key, value)
            tar.addfile(header, io.BytesIO(files.get(name, b"")))
    return gzip.compress(plain.getvalue(), 1)


@pytest.mark.parametrize(
    ("name", "keys", "said"),
    [
        ("payload/../../../out", {}, "leaves the package"),
        ("/payload/out", {}, "leaves the package"),
        ("payload/..\\out", {}, "backslash"),
        ("payload/.env", {}, "is hidden"),
        ("payload/link", {"type": tarfile.SYMTYPE, "linkname": ".."}, "link or a device"),
        ("payload/link", {"type": tarfile.LNKTYPE, "linkname": "MANIFEST.toml"}, "link or a"),
        ("payload/device", {"type": tarfile.CHRTYPE}, "link or a device"),
        ("../out", {"type": tarfile.DIRTYPE}, "has no place"),
        ("payload/SKILL.md", {}, "collides"),
        ("payload/skill.MD", {}, "collides"),
        ("payload/SKILL.md/inner", {}, "collides"),
        ("payload/plain", {"pax_headers": {"path": "../out"}}, "extended header"),
        ("hookline.yaml", {}, "lies outside payload/"),
    ],
)
def test_a_member_that_could_land_elsewhere(shelf, files, name, keys, said):
    assert said in refusal(shelf, with_members(files, (name, keys)))


@pytest.mark.parametrize("path", ["MANIFEST.toml", "payload/SKILL.md", "README.md"])
def test_the_signature_covers_every_file(shelf, files, path):
    changed = files | {path: files.get(path, b"") + b"\n# More"}

    assert "changed after it was signed" in refusal(shelf, archive.pack(changed))


def test_a_signature_that_was_taken_off(shelf, files):
    del files["SIGNATURE.ed25519"]

    assert "SIGNATURE.ed25519 is gone" in refusal(shelf, archive.pack(files))


def test_an_unsigned_archive_is_still_held_to_its_hashes(shelf):
    shelf.publish(skill("tone"), skill("tone", "0.9.0"))
    files = archive.unpack((shelf.registry / ARCHIVE).read_bytes())
    changed = archive.pack(files | {"payload/more.md": b""})
    (shelf.registry / ARCHIVE).write_bytes(changed)
    older = (shelf.registry / "tone/tone-0.9.0.hpkg").read_bytes()

    assert "does not match the published hash" in shelf.refuses("tone")
    assert "does not match the content_hash" in refusal(shelf, changed)
    assert "not what the index describes" in refusal(shelf, older)


def test_bombs_and_damage(shelf, files):
    stream = zlib.compressobj(1, wbits=31)
    bomb = b"".join(stream.compress(bytes(1_000_000)) for _ in range(60)) + stream.flush()
    crowd = with_members(files, *((f"payload/{n}", {}) for n in range(2000)))

    assert "at most 2,000 files and 50 MB" in refusal(shelf, bomb)
    assert "at most 2,000 files and 50 MB" in refusal(shelf, crowd)
    assert "cut short" in refusal(shelf, archive.pack(files)[:-20])
    assert "not a package archive" in refusal(shelf, b"<html>")
    with (shelf.registry / ARCHIVE).open("wb") as file:
        file.truncate(10**9)
    assert "larger than 50 MB" in shelf.refuses("tone")


def test_a_changed_byte_is_refused_or_changes_no_file(files):
    chance, plain = random.Random(7), gzip.decompress(archive.pack(files))
    for _ in range(150):
        changed = bytearray(plain)
        changed[chance.randrange(3500)] = chance.randrange(256)
        with suppress(HooklineError):
            assert open_archive(gzip.compress(changed, 1), "it").files == files


def test_paths_that_pass_stay_inside_and_apart_and_survive_an_archive():
    chance, passed = random.Random(7), 0
    pieces = [*"aAb/a/b/", "..", ".", "\\", "é", "e\u0301", " ", "C:", "\n", "\0", "x" * 60]
    for _ in range(2000):
        paths = ["".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in range(2)]
        if not any(contents.path_faults(paths)):
            passed += 1
            one, other = (Path("root", path.lower()) for path in paths)
            assert one.parts[0] == "root" and ".." not in one.parts
            assert not one.is_relative_to(other) and not other.is_relative_to(one)
            files = {f"payload/{path}": b"x" for path in paths}
            assert archive.unpack(archive.pack(files)) == files
    assert passed > 50
