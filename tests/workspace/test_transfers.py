"""Downloads into a workspace, and links to its files."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.files import flow
from tests.support.http_server import Answer
from tests.support.processes import hookline, write_files
from tests.support.waiting import until
from tests.workspace.support import (
    DOWNLOAD,
    PRESIGN,
    answers,
    caller,
    failed,
    read,
    tree,
    use,
    write,
)


def test_a_download_gets_a_free_name_or_the_one_that_is_given(site, desk):
    site.web.script(*map(Answer, ["one", "two", "three", b"\xff\x00"]))
    desk.publish(caller({"data": desk.disk}))
    url = f"{site.web.url}/a/r%C3%A9sum%C3%A9.pdf?v=1/2"

    *saved, text, taken = answers(
        desk,
        use(DOWNLOAD, url=url),
        use(DOWNLOAD, url=url),
        use(DOWNLOAD, url=f"{site.web.url}/a%2Fb%0A"),
        use(DOWNLOAD, url=url, destination="/data/a.bin"),
        read("scratchpad/attachments/résumé-1.pdf"),
        use(DOWNLOAD, url=url, destination="data/a.bin"),
    )

    names = [json.loads(each)["path"].removeprefix("scratchpad/attachments/") for each in saved]
    assert names == ["résumé.pdf", "résumé-1.pdf", "a_b_", "data/a.bin"]
    assert (text, tree(desk.folder)) == ("two", {"a.bin": b"\xff\x00"})
    assert failed(taken, "Set overwrite")


def test_a_download_that_fails_leaves_no_file(site, desk):
    site.web.script(Answer("gone", 404), Answer(b"x" * 10_000_001))
    desk.publish(caller())

    missing, large, listed = answers(desk, *[use(DOWNLOAD, url=site.web.url)] * 2, use("ls"))

    assert (failed(missing, "404"), failed(large), listed) == (True, True, "")


def test_a_download_uses_the_granted_connection_and_its_own_destination_is_judged(site, desk):
    auth = {"bearer": {"secret": "ftp"}}
    desk.publish(
        caller(
            allow=[{"tool": DOWNLOAD, "connection": "shop"}],
            forbid=[{"tool": DOWNLOAD, "paths": "**/*.exe"}],
            connections={"shop": {"type": "http", "base_url": site.web.url, "auth": auth}},
        )
    )

    fetched, denied = answers(desk, use(DOWNLOAD, url="/a.pdf"), use(DOWNLOAD, url="/a.exe"))

    assert json.loads(fetched)["path"] == "scratchpad/attachments/a.pdf"
    assert failed(denied, "tools.forbid_always")
    last = site.web.requests[-1]
    assert (last.path, "authorization" in last.headers) == ("/a.pdf", True)


@pytest.mark.parametrize("api", ["sqlite", "postgres"], indirect=True)
def test_a_link_serves_the_file_as_it_was_until_it_expires(api):
    api.publish(caller())
    name = 'a "b" é.html'

    _, hour, brief, _ = answers(
        api,
        write(name, "<script>1</script>"),
        use(PRESIGN, file_path=name),
        use(PRESIGN, file_path=name, expires_in="200ms"),
        write(name, "changed"),
    )

    link = json.loads(hour)
    response = api.http.get(link["url"])
    assert response.text == "<script>1</script>"
    assert {
        "content-type": "application/octet-stream",
        "content-disposition": "attachment; filename*=UTF-8''a%20%22b%22%20%C3%A9.html",
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
    }.items() <= dict(response.headers).items()
    left = datetime.fromisoformat(link["expires_at"]) - datetime.now(UTC)
    assert timedelta(minutes=58) < left <= timedelta(hours=1)
    assert api.http.get(link["url"] + "x").status_code == 404
    until(lambda: api.http.get(json.loads(brief)["url"]).status_code == 404)


def test_a_link_works_before_its_step_commits_and_is_never_logged(site, desk):
    def fetch(request):
        return Answer(desk.http.get(request.body.decode()).text)

    site.web.script(fetch)
    code = f"""
        await tools.write_file({{ file_path: "a.txt", content: "shared" }});
        const {{ url }} = JSON.parse(await tools.{PRESIGN}({{ file_path: "a.txt" }}));
        const told = {{ method: "POST", url: "{site.web.url}", body: url }};
        const seen = JSON.parse(await tools.rest__request(told)).body;
        await tools.archmax_set_variables({{ variables: {{ seen, url }} }});
    """
    tools = {"allow_always": ["write_file", PRESIGN, "rest__request"]}
    desk.publish(flow({"work": {"run": code}}, tools=tools))

    variables = desk.run()["variables"]

    assert variables["seen"] == "shared"
    assert variables["url"].rpartition("/")[2] not in desk.server.output


def test_a_link_lasts_a_week_at_most(desk):
    desk.publish(caller())
    lifetimes = ["7d", 3600, "8d", "0s", -1, "soon"]

    _, *results = answers(
        desk, write("a"), *(use(PRESIGN, file_path="a", expires_in=each) for each in lifetimes)
    )

    assert [failed(each, "at most 7d") for each in results] == [False] * 2 + [True] * 4


def test_a_link_needs_a_public_url(tmp_path):
    calls = json.dumps({"calls": [write("a"), use(PRESIGN, file_path="a")]})

    done = hookline(
        "run", "flow", "--variables", calls, "--json", cwd=write_files(tmp_path, caller())
    )

    assert "Set HOOKLINE_PUBLIC_URL" in done.stdout
