"""The file tools on mounts: of the environment, on a disk and over FTP."""

import json
import os
import signal
import threading

from tests.support.files import ENDINGS, config, flow, review, store
from tests.support.models import call, together
from tests.support.processes import write_files
from tests.workspace.support import (
    LOGIN,
    PASSWORD,
    answers,
    caller,
    failed,
    read,
    tree,
    use,
    write,
)


def test_every_file_tool_works_on_storage(desk, storage):
    large = bytes(range(256)) * 1000
    write_files(desk.folder, {"a.md": "one\ntwo\n", "old/b [1] é.md": "two", "large.bin": large})
    desk.publish(caller({"data": storage}))

    results = answers(
        desk,
        use("ls", path="/"),
        use("ls", path="data"),
        use("glob", pattern="**/*.md"),
        use("glob", pattern="data/*"),
        use("grep", pattern="two"),
        use("grep", pattern="two", max_count=1, output_mode="count"),
        read("/data/old/b [1] é.md"),
        write("data/new/deep/c.txt", "a long first draft"),
        use("edit_file", file_path="data/new/deep/c.txt", old_string="long first ", new_string=""),
        write("data/empty.txt", ""),
        use("move_file", source="data/large.bin", destination="scratchpad/large.bin"),
        use("copy_file", source="scratchpad/large.bin", destination="data/old/large.bin"),
        use("remove_file", file_path="data/old/b [1] é.md"),
    )

    assert results[:7] == [
        "/data/",
        "/data/a.md\n/data/large.bin\n/data/old/",
        "/data/a.md\n/data/old/b [1] é.md",
        "/data/a.md\n/data/large.bin",
        "/data/a.md:2:two\n/data/old/b [1] é.md:1:two",
        "/data/a.md:1",
        "two",
    ]
    assert not any(map(failed, results)), results
    assert tree(desk.folder) == {
        "a.md": b"one\ntwo\n",
        "new/deep/c.txt": b"a draft",
        "empty.txt": b"",
        "old/large.bin": large,
    }


def test_a_mistake_on_storage_is_named_and_changes_nothing(desk, storage):
    write_files(desk.folder, {"a.md": "A", "in/b.md": "B", "huge": b"x" * 10_000_001})
    before = tree(desk.folder)
    desk.publish(caller({"data": storage}))
    mistakes = [
        (read("data/none.md"), "no file"),
        (read("data/in"), "no file"),
        (read("data/huge"), "10 MB"),
        (use("ls", path="data/none"), "no file or folder"),
        (use("remove_file", file_path="data/none.md"), "no file"),
        (use("remove_file", file_path="data/in"), "no file"),
        (write("data"), "is a folder"),
        (write("data/in"), "is a folder"),
        (write("data/a.md/b"), "not a folder"),
        (use("copy_file", source="data/a.md", destination="data/in/b.md"), "Set overwrite"),
    ]

    results = answers(desk, *(mistake for mistake, _ in mistakes))

    for result, (_, reason) in zip(results, mistakes, strict=True):
        assert failed(result, reason), result
    assert tree(desk.folder) == before


def test_a_mount_whose_folder_is_not_there_yet_is_empty_and_can_be_written(desk, storage):
    desk.publish(caller({"data": storage | {"url": f"{storage['url']}/later"}}))

    assert answers(desk, use("ls", path="data"), write("data/a.md"))[0] == ""
    assert tree(desk.folder) == {"later/a.md": b"new"}


def test_a_folder_of_the_environment_is_read_from_the_pinned_version(desk):
    reads = store("{ text: await tools.read_file({ file_path: 'kb/a.md' }) }")
    states = {"ask": review(), "paid": {"run": reads}, "declined": {"run": ""}}
    files = flow(states, mounts={"allow_always": ["kb"]}) | config(mounts={"kb": {"path": "docs"}})
    desk.publish(files | {"docs/a.md": "first"})
    session = desk.run()["id"]
    desk.publish(files | {"docs/a.md": "second"})

    assert desk.decide(session, "paid")["variables"]["text"] == "first"


def test_what_is_lacking_or_denied_is_left_out_of_searches(desk):
    mounts = {name: {"path": name.replace("/", "-")} for name in ("kb", "kb/hr", "kb/it", "x/y")}
    files = ["kb/a.md", "kb/hr/hidden.md", "kb/it/hidden.md", "kb/keys/k.md", "kb-hr/pay.md"]
    files += ["kb-it/vpn.md", "x-y/z.md"]
    forbid = [{"tool": "*", "paths": "kb/keys/**"}]
    desk.publish(caller(mounts, ["kb", "kb/it"], forbid=forbid) | dict.fromkeys(files, "text"))

    *found, lacking, shadowed, read_only, below = answers(
        desk,
        use("ls"),
        use("ls", path="kb"),
        use("glob", pattern="**"),
        use("glob", pattern="kb/hr/*"),
        use("grep", pattern="text", output_mode="files_with_matches"),
        read("kb/hr/pay.md"),
        read("kb/it/hidden.md"),
        write("kb/a.md"),
        use("ls", path="x"),
    )

    visible = "/kb/a.md\n/kb/it/vpn.md"
    assert found == ["/kb/", "/kb/a.md\n/kb/it/", visible, "", visible]
    assert failed(lacking, "lacks the mount kb/hr")
    assert failed(shadowed, "no file")
    assert failed(read_only, "read-only")
    assert failed(below, "no file or folder")


def test_no_link_is_followed(desk):
    outside = write_files(desk.folder.parent / "outside", {"secret.md": "secret"})
    write_files(desk.folder, {"a.md": "A"})
    (desk.folder / "out").symlink_to(outside)
    (desk.folder / "leak.md").symlink_to(outside / "secret.md")
    (desk.folder / "alias.md").symlink_to("a.md")
    os.mkfifo(desk.folder / "pipe")
    desk.publish(caller({"data": desk.disk, "linked": {"url": f"{desk.folder}/out"}}))
    paths = ["data/out/secret.md", "data/leak.md", "data/alias.md", "data/pipe"]

    listed, *refused = answers(
        desk,
        use("glob", pattern="**", path="data"),
        *map(read, [*paths, "linked/secret.md"]),
        *map(write, [*paths, "data/out/new.md"]),
    )

    assert listed == "/data/a.md"
    assert all(failed(each, "link") for each in refused), refused
    assert tree(outside) == {"secret.md": b"secret"}


def test_only_as_much_is_listed_as_is_asked_for(desk):
    (desk.folder / "many").mkdir()
    for number in range(10_001):
        (desk.folder / "many" / str(number)).touch()
    desk.publish(caller({"data": desk.disk}))

    *shallow, deep = answers(
        desk, use("ls", path="data"), use("glob", pattern="data/*.md"), use("glob", pattern="**")
    )

    assert shallow == ["/data/many/", ""]
    assert failed(deep, "10,000", "narrower")


def test_a_long_line_is_cut_around_the_match(desk):
    line = f"{'a' * 5000}needle{'b' * 5000}"
    write_files(desk.folder, {"a.json": line})
    desk.publish(caller({"data": desk.disk}))

    _, found = answers(desk, write("own.json", line), use("grep", pattern="needle"))

    cut = f"…{'a' * 200}needle{'b' * 200}…"
    assert found == f"/data/a.json:1:{cut}\n/own.json:1:{cut}"


def test_storage_that_is_down_slow_or_refusing_is_a_tool_error(site, desk):
    wrong = desk.ftp | {"auth": LOGIN | {"password": {"secret": "wrong"}}}
    down, slow = ({"url": url, "access": "read_write"} for url in (site.down, site.silent))
    desk.publish(caller({"down": down, "slow": slow, "wrong": wrong}))

    root, own, *errors = answers(
        desk,
        use("ls"),
        use("glob", pattern="scratchpad/**"),
        read("down/a"),
        write("down/a"),
        write("slow/a"),
        write("wrong/a"),
    )

    assert (root, own) == ("/down/\n/slow/\n/wrong/", "")
    for error, reason in zip(errors, ["refused", "refused", "in time", "530"], strict=True):
        assert failed(error, reason), error
    assert "not-the-password" not in json.dumps(errors) + site.server.output


def test_a_model_is_told_which_mount_a_search_left_out(site, desk, models):
    write_files(desk.folder, {"a.md": "text"})
    script = models.script("openai", [call("grep", pattern="text"), "Done."])
    mounts = {"data": desk.disk, "down": {"url": site.down}}
    settings = config(models={"default": script.model}, mounts=mounts)
    desk.publish(flow({"work": {"mounts": {"allow": list(mounts)}}}) | settings)

    desk.run()

    [result] = script.asked[-1].results_of("grep")
    assert result.startswith("/data/a.md:1:text\n(Left out: down/: the storage failed")


def test_evaluations_and_hooks_reach_mounts_too(desk, models):
    write_files(desk.folder, {"a.md": "from the disk"})
    reads = "await tools.read_file({ file_path: 'data/a.md' })"
    script = models.script("openai", [together(call("archmax_eval", code=reads)), "Done."])
    copies = "await tools.copy_file({ source: 'data/a.md', destination: 'data/b.md' });"
    hook = f"export default async ({{ tools }}) => {{ {copies} return {{ verdict: 'ok' }}; }};"
    state = {
        "mounts": {"allow": [{"mount": "data", "access": "read_write"}]},
        "before": [{"script": "hooks/copy.js"}],
    }
    settings = config(models={"default": script.model}, mounts={"data": desk.disk})
    desk.publish(flow({"work": state}) | settings | {"workflows/flow/hooks/copy.js": hook})

    assert desk.run()["status"] == "completed"
    assert "from the disk" in script.asked[-1].results_of("archmax_eval")[0]
    assert tree(desk.folder)["b.md"] == b"from the disk"


def test_a_mounts_file_serves_as_an_input_and_as_a_return(desk):
    write_files(desk.folder, {"in.pdf": "in", "out.pdf": "out"})
    signature = {
        "requires": [{"name": "given", "type": "file"}],
        "returns": [{"name": "made", "type": "file"}],
    }
    state = {"run": store("{ made: 'data/out.pdf' }"), "triggers": {"manual": signature}}
    files = flow({"work": state}, mounts={"allow_always": ["data"]})
    desk.publish(files | config(mounts={"data": desk.disk}))

    assert desk.run(variables={"given": "data/in.pdf"})["returns"] == {"made": "data/out.pdf"}
    assert desk.run(variables={"given": "data/none.pdf"})["error"]["code"] == "invalid-input"


def test_an_approver_sees_evidence_from_a_mount_as_it_was(desk):
    write_files(desk.folder, {"claim.txt": "40 EUR", "photo.txt": "a dent"})
    moves = "await tools.archmax_advance({ to: 'ask', reason: 'R', evidence: ['data/photo.txt'] });"
    states = {"work": {"run": moves, "to": ["ask"]}, "ask": review(evidence=["data/claim.txt"])}
    files = flow(states | ENDINGS, mounts={"allow_always": ["data"]})
    desk.publish(files | config(mounts={"data": desk.disk}))
    before = len(desk.server.output)
    desk.run()
    write_files(desk.folder, {"claim.txt": "4000 EUR"})

    link = desk.server.find(rf"(?s)^.{{{before}}}.*?(http://\S+/decide/[\w-]+)")[1]

    assert [desk.http.get(f"{link}/evidence/{n}").text for n in (0, 1)] == ["40 EUR", "a dent"]


def test_a_write_whose_answer_is_lost_is_made_again(site, desk):
    dropped = []

    def drop_once(handler, line):
        if line.startswith("DELE") and not dropped:
            dropped.append((desk.folder / "a.md").unlink())
            handler.close()
            return True
        return False

    write_files(desk.folder, {"a.md": "A"})
    desk.publish(caller({"data": desk.ftp}))
    site.ftp.before_command = drop_once

    assert answers(desk, use("remove_file", file_path="data/a.md")) == ["Removed data/a.md."]
    assert dropped


def test_a_write_survives_a_kill_and_those_before_it_are_not_repeated(site, desk, up):
    stored, reached = [], threading.Event()

    def hold_the_second(handler, line):
        stored.extend([line.rpartition("/")[2]] if line.startswith("STOR") else [])
        if stored == ["a.md", "b.md"] and not reached.is_set():
            reached.set()
            return True
        return False

    site.ftp.before_command = hold_the_second
    api = up(
        caller({"data": desk.ftp}),
        HOOKLINE_MOUNT_ROOTS=site.ftp.url,
        HOOKLINE_SECRET_FTP=PASSWORD,
        HOOKLINE_LEASE="2s",
    )
    session = api.start(variables={"calls": [write("data/a.md", "A"), write("data/b.md", "B")]})
    assert reached.wait(60)

    api.server.stop(signal.SIGKILL)
    api.server.start()

    assert api.rested(session)["status"] == "completed"
    assert tree(desk.folder) == {"a.md": b"A", "b.md": b"B"}
    assert stored == ["a.md", "b.md", "b.md"]
