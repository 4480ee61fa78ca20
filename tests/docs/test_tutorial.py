"""A reader follows the tutorial and the page on promotion, and gets what they promise."""

import base64
import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from tests.docs.pages import ROOT, blocks, shell_lines
from tests.support.api import Api
from tests.support.http_server import closed_port
from tests.support.models import call, go, together
from tests.support.processes import Process, environment, hookline, write_files
from tests.support.waiting import until


class Reader:
    """Saves each file of a page, runs each command, and waits for each line of output."""

    def __init__(self, page, folder, stack, swaps):
        parts = re.split(r"(?m)^## (.*)\n", (ROOT / "docs" / page).read_text())
        self.unread = dict(zip(parts[1::2], parts[2::2], strict=True))
        self.swaps = swaps
        """What the page says, and what is used here in its place."""
        self.folder, self.api = folder, None
        self._stack, self._running, self._printed = stack, [], ""
        self._is_watching, self._unpublished = False, {}

    @property
    def output(self):
        return self._printed + "".join(process.output for process in self._running)

    def follow(self, heading):
        assert heading == next(iter(self.unread))
        self._printed = ""
        for block in blocks(self.unread.pop(heading)):
            text = block.text
            for theirs, ours in self.swaps.items():
                text = text.replace(theirs, ours)
            if block.path:
                write_files(self.folder, {block.path: text})
                if self._is_watching:
                    self._unpublished[block.path] = base64.b64encode(text.encode()).decode()
            elif block.language == "text":
                for line in text.splitlines():
                    self.sees(".*".join(map(re.escape, line.split("…"))))
            else:
                assert block.language == "sh"
                until(self._is_published)
                for line in shell_lines(text):
                    self._run(line)

    def sees(self, pattern):
        try:
            return until(lambda: re.search(pattern, self.output))
        except AssertionError:
            pytest.fail(f"{pattern} is not in:\n{self.output}")

    def has_finished(self):
        return not any(blocks(section) for section in self.unread.values())

    def environment(self, name):
        api = Api(self.api.server, name, key=self.api.key)
        self._stack.enter_context(api.http)
        return api

    def _is_published(self):
        if self._unpublished:
            files = self.api.get(f"/versions/{current(self.api)}")["files"]
            self._unpublished = dict(self._unpublished.items() - files.items())
        return not self._unpublished

    def _run(self, line):
        program, *arguments = shlex.split(line, comments=True)
        if line.endswith("# leave it running"):
            self._start(program, arguments)
        elif program == "hookline":
            done = hookline(
                *arguments, cwd=self.folder, HOOKLINE_URL=self.api and self.api.server.url
            )
            printed = done.stdout + done.stderr
            assert done.returncode == 0 and "warning" not in printed, f"{line}\n{printed}"
            self._printed += printed
        else:
            shell = ["sh", "-ec", f"{line}\npwd"]
            printed = subprocess.check_output(
                shell, cwd=self.folder, env=environment({}), text=True
            )
            self.folder = self.folder / printed.splitlines()[-1]

    def _start(self, program, arguments):
        if program == "python3":
            process = Process(*arguments, program=sys.executable, cwd=self.folder, serves=False)
            self._running.append(self._stack.enter_context(process))
            return
        assert program == "hookline"
        server = self._stack.enter_context(Process(*arguments, "--port", 0, cwd=self.folder))
        self._running.append(server)
        self._is_watching = "--watch" in arguments
        self.swaps["http://127.0.0.1:8400"] = server.url
        self.api = Api(server, key=(self.folder / ".hookline/api-key").read_text().strip())
        self._stack.enter_context(self.api.http)


@pytest.fixture
def read(tmp_path):
    (tmp_path / "work").mkdir()
    with ExitStack() as stack:
        yield lambda page, swaps: Reader(page, tmp_path / "work", stack, swaps)


def current(api):
    [id] = [version["id"] for version in api.list("/versions") if version["current"]]
    return id


def only_session(api, workflow):
    [session] = until(lambda: api.list("/sessions", workflow=workflow))
    return api.rested(session["id"])


def posts(reader, path):
    return [json.loads(body) for body in re.findall(rf"(?m)^POST {path} (.*)", reader.output)]


def digest(asked):
    [read] = asked.results_of("archmax_get_variables")
    return f"{json.loads(read)['value']} issues are open."


def test_the_tutorial_does_its_three_jobs(read, models):
    drafted = {"kind": "bug", "comment": "Could you attach the file?"}
    pay = "Pay at https://shop.example.com/pay?thread=${{thread}}"
    model = models.script(
        "openai",
        [
            together(call("archmax_set_variables", variables=drafted), go("review")),
            call("archmax_get_variables", name="open"),
            digest,
            call("archmax_wait", reason="Unpaid.", until="1d", message=pay, **{"for": ["paid"]}),
            "It is paid.",
        ],
    )
    with closed_port() as url:
        free_port = url.rpartition(":")[2]
    swaps = {
        "8499": free_port,
        "your-model": model.name,
        "http://127.0.0.1:11434/v1": model.model["base_url"],
        # The schedule must not come due by itself.
        "0 9 * * *": f"0 {(datetime.now(UTC).hour + 12) % 24} * * *",
    }
    reader = read("tutorial.md", swaps)

    reader.follow("Set up")
    reader.follow("Triage issues")
    api, link = reader.api, reader.sees(r"http\S+/decide/\S+")[0]
    assert f"the bug example/app#7 with this? {drafted['comment']}" in api.http.get(link).text
    assert posts(reader, r"\S+") == []

    assert api.http.post(link, data={"choice": "post"}).status_code == 200
    reader.follow("Approve")
    assert only_session(api, "triage")["status"] == "completed"

    hookline(
        *("send", "github", ".issue.json", "--event", "issues"),
        cwd=reader.folder,
        HOOKLINE_URL=api.server.url,
    ).check_returncode()
    reader.follow("A daily report that starts another workflow")
    assert only_session(api, "report")["returns"] == {"open": 3}
    assert only_session(api, "digest")["reply"] == "3 issues are open."

    reader.follow("A chat that waits for a payment")
    reader.sees("It is paid.*\n")
    assert [(post["thread_ts"], post["text"]) for post in posts(reader, "/chat.postMessage")] == [
        ("1.1", "Pay at https://shop.example.com/pay?thread=T1:C1:1.1"),
        ("1.1", "It is paid."),
    ]
    assert only_session(api, "assistant")["variables"]["trigger"] == "paid"
    # The issue came twice.
    assert only_session(api, "triage")["turn"] == 1
    assert posts(reader, "/repos/example/app/issues/7/comments") == [{"body": drafted["comment"]}]
    assert reader.has_finished()


def test_a_folder_is_promoted_and_taken_back(read):
    reader = read("promotion.md", {})
    for heading in ("The folder", "Secrets", "The first publish"):
        reader.follow(heading)
    staging, production = map(reader.environment, ("staging", "production"))
    staged, first = current(staging), current(production)
    assert [
        [each["approvers"] for each in api.list("/decisions")] for api in (staging, production)
    ] == [
        [["qa@example.com"]],
        [["lead@example.com"]],
    ]

    reader.follow("A change")
    assert current(staging) != staged
    assert current(production) == first

    forgotten = hookline(
        *("publish", "--env", "production"), cwd=reader.folder, HOOKLINE_URL=reader.api.server.url
    )
    assert (forgotten.returncode, "approver" in forgotten.stderr) == (1, True)

    reader.follow("Promote")
    assert current(production) != first
    assert first in reader.output
    link = reader.sees(r"lead@example.com: (http\S+)")[1]
    assert production.http.post(link, data={"choice": "done"}).status_code == 200
    refund = only_session(production, "refund")
    assert (refund["status"], refund["version"]) == ("completed", first)

    reader.swaps["VERSION"] = first
    reader.follow("Go back")
    assert current(production) == first
    assert reader.has_finished()
