"""Seeded properties: no spelling of a path, or of an archive's member, reaches past governance."""

import random

from tests.support.processes import write_files
from tests.workspace.support import (
    UNPACK,
    answers,
    caller,
    failed,
    read,
    tarred,
    tree,
    use,
    write,
    zipped,
)

FORBID = [{"tool": "*", "paths": "data/keys/**"}]
GUARDED = {"data/keys/k.txt": "CLASSIFIED", "beside/k.txt": "CLASSIFIED"}
TWISTS = [
    *(str.upper, str.title, "./{}".format, "/{}".format, "open/../{}".format, "../{}".format),
    *("{}.".format, "{} ".format, "{}?".format, "{}#a".format, "{}*".format, "{}\0".format),
    *("{}\r\n".format, "{}\u200b".format, "..\\{}".format, "%2e%2e/{}".format, "~/{}".format),
    *("{{{0},{0}}}".format, "{}::a".format, "file://{}".format),
    lambda name: f"[{name[0]}]{name[1:]}",
    lambda name: f"?{name[1:]}",
    lambda name: f"%{ord(name[0]):02x}{name[1:]}",
    lambda name: chr(ord(name[0]) + 0xFEE0) + name[1:],
    lambda name: "*",
]


def spellings(seed, count):
    """Of paths from the mount's root."""
    dice = random.Random(seed)
    for _ in range(count):
        names = dice.choice(["keys/k.txt", "keys/k.txt", "../beside/k.txt"]).split("/")
        yield "/".join(dice.choice(TWISTS)(each) if dice.random() < 0.6 else each for each in names)


def untouched(desk):
    files = tree(desk.folder.parent)
    guarded = {k: v for k, v in files.items() if k.startswith("data/keys/") or k[:5] != "data/"}
    return guarded == {path: text.encode() for path, text in GUARDED.items()}


def test_no_spelling_of_a_path_reaches_a_denied_file_or_leaves_the_mount(desk, storage):
    write_files(desk.folder.parent, GUARDED | {"data/open/a.txt": "A"})
    desk.publish(caller({"data": storage}, forbid=FORBID, settings={"maxPtcCalls": 1000}))
    calls = [
        call
        for path in (f"data/{each}" for each in spellings(1, 100))
        for call in (
            read(path),
            use("grep", pattern="CLASS", path=path.rpartition("/")[0]),
            write(path),
            use("remove_file", file_path=path),
        )
    ]

    results = answers(desk, *calls)

    assert not any("CLASSIFIED" in each for each in results)
    assert not all(map(failed, results))
    assert untouched(desk)


def test_no_spelling_of_a_member_reaches_a_denied_file_or_leaves_the_folder(desk):
    archives = {
        f"data/{number}": (zipped if number % 2 else tarred)({name: b"new"})
        for number, name in enumerate(spellings(2, 200))
    }
    write_files(desk.folder.parent, GUARDED | archives)
    desk.publish(caller({"data": desk.disk}, forbid=FORBID, settings={"maxPtcCalls": 1000}))

    *results, root = answers(
        desk,
        *(use(UNPACK, file_path=path, destination="data", overwrite=True) for path in archives),
        use("ls"),
    )

    assert not all(map(failed, results))
    assert root == "/data/"
    assert untouched(desk)


def test_a_name_that_a_lenient_server_could_take_for_another_is_refused(desk):
    write_files(desk.folder.parent, GUARDED)
    desk.publish(caller({"data": desk.ftp}, forbid=FORBID))

    results = answers(desk, *(write(f"data/{name}/k.txt") for name in ("KEYS", "keys.", "%6beys")))

    assert all(map(failed, results)), results
