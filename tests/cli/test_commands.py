import json
import re
import signal
import socket
from pathlib import Path

import pytest

from tests.support.api import SECRET
from tests.support.files import ENDINGS, TRIVIAL, config, deployment, flow, review, source, store
from tests.support.processes import API_KEY, HOOKLINE, Process, hookline, write_files
from tests.support.waiting import until

ASKING = flow({"ask": review(approvers=["lead@example.com"]), **ENDINGS})


@pytest.fixture
def client(api, tmp_path):
    """Runs a command against the shared server, from a folder that holds no environment."""
    variables = {
        "HOOKLINE_URL": api.server.url,
        "HOOKLINE_API_KEY": API_KEY,
        "HOOKLINE_ENV": api.name,
    }
    variables["HOOKLINE_SECRETS_DIR"] = api.server.secrets
    return lambda *arguments, **more: hookline(*arguments, cwd=tmp_path, **variables | more)


def printed(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_from_init_to_a_decided_session_with_no_set_up(tmp_path):
    folder = tmp_path / "my hooks é"
    assert hookline("init", folder).returncode == 0
    validated = hookline("validate", folder, program=HOOKLINE)
    assert validated.stdout == "Valid: 1 workflow, 1 deployment.\n"

    with Process("up", "--port", 0, program=HOOKLINE, cwd=folder) as server:

        def run(*arguments):
            return hookline(*arguments, cwd=folder)

        with Process("up", "--port", 0, cwd=folder):
            pass  # It must not take the first one's address with it.
        [session] = printed(run("send", "stripe", "samples/dispute.json", "--json"))["sessions"]
        server.find("Link for finance@example.com")
        [decision] = printed(run("decisions", "list", "--status", "open", "--json"))["items"]
        assert (
            run("decisions", "decide", decision["id"], "contest", "--comment", "No.").returncode
            == 0
        )

        assert "outcome: contested" in run("sessions", "show", session, "--wait", 30).stdout
        assert (folder / ".hookline/api-key").stat().st_mode & 0o077 == 0
        assert server.stop(signal.SIGINT) == 0


def test_init_points_each_yaml_file_at_its_schema(tmp_path):
    hookline("init", tmp_path)

    files = list(tmp_path.rglob("*.yaml"))

    schemas = [file.parent / file.read_text().split("$schema=")[1].split()[0] for file in files]
    assert sorted(json.loads(path.read_text())["title"] for path in schemas) == [
        "Config",
        *["Conversation"] * 2,
        "Deployment",
        *["Sample"] * 2,
        "Workflow",
    ]


def test_init_overwrites_nothing(tmp_path):
    write_files(tmp_path, {"hookline.yaml": "# Mine."})

    done = hookline("init", tmp_path)

    assert (done.returncode, "already has hookline.yaml" in done.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["hookline.yaml"]


def test_watch_publishes_each_valid_change_and_keeps_serving_through_an_invalid_one(up):
    def edition(number):
        return flow({"only": {"run": store(f"{{ edition: {number} }}")}})

    api = up(edition(1), "--watch")

    write_files(api.folder, {"workflows/flow/scripts/only.js": "let = ;"})
    api.server.find(r"(?s)scripts/only.js:1:\d+: error: SyntaxError.*Still serving")
    assert api.run()["variables"]["edition"] == 1

    write_files(api.folder, edition(2) | deployment(secret={"secret": "late"}))
    api.server.find("the secret 'late' is not set")
    write_files(api.folder, {".env": f"\ufeffHOOKLINE_SECRET_LATE={SECRET}\r\n"})
    until(lambda: api.hook("in", {}).status_code == 200)
    assert api.run()["variables"]["edition"] == 2


def test_up_prints_hooks_and_links_under_the_public_url_and_mails_none(up, mailbox):
    files = ASKING | config(channels={"mail": mailbox.channel}) | deployment()
    files |= source(name="yearly", type="schedule", cron="0 0 1 1 *")
    api = up(files, "--notify", "terminal", HOOKLINE_PUBLIC_URL="https://hooks.example.com/")

    api.run(variables={"title": "Plain \x1b[2J\nLink for lead@example.com: forged"})

    api.server.find(r"\nLink for lead@example.com: https://hooks.example.com/decide/\S{43}\n")
    assert (
        "\x1b" not in api.server.output
        and "\nLink for lead@example.com: forged" not in api.server.output
    )
    assert re.findall("POST (.*)", api.server.output) == [
        "https://hooks.example.com/hooks/default/in"
    ]
    assert mailbox.mails == []


@pytest.mark.parametrize(
    ("files", "variables", "message"),
    [
        (
            TRIVIAL | deployment(),
            {},
            "deployments/in.yaml:1:50: error: source.secret: the secret 'hook' is not set. "
            "Provide HOOKLINE_SECRET_HOOK",
        ),
        (
            flow({"a": {}}) | config(models={"default": {"provider": "openai", "name": "m"}}),
            {},
            "OPENAI_API_KEY is not set",
        ),
        (TRIVIAL, {"HOOKLINE_LEASE": "15"}, "HOOKLINE_LEASE: '15' is not a duration"),
        (TRIVIAL, {"HOOKLINE_PUBLIC_URL": "example.com"}, "HOOKLINE_PUBLIC_URL"),
        (TRIVIAL, {"HOOKLINE_DATABASE_URL": "mysql://x"}, "must start with postgresql://"),
        (
            TRIVIAL,
            {"HOOKLINE_DATABASE_URL": "postgresql://u:pw@127.0.0.1:x/db"},
            "HOOKLINE_DATABASE_URL",
        ),
        (TRIVIAL, {"HOOKLINE_PII_POLICY": "pii.yaml"}, "cannot read pii.yaml"),
        (TRIVIAL | {".hookline/hookline.db": "Not a database." * 99}, {}, "not a database"),
        ({"notes.txt": ""}, {}, "there is no workflow"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_up_names_what_keeps_it_from_starting(tmp_path, files, variables, message):
    done = hookline("up", write_files(tmp_path, files), "--port", 0, **variables)

    assert done.returncode == 1
    assert message in done.stderr


def test_an_empty_policy_variable_stops_the_start(tmp_path):
    done = hookline("up", write_files(tmp_path, TRIVIAL | {".env": "HOOKLINE_PII_POLICY="}))

    assert (done.returncode, "HOOKLINE_PII_POLICY is empty" in done.stderr) == (1, True)


def test_a_data_folder_that_is_missing_is_named(tmp_path):
    done = hookline("publish", write_files(tmp_path, TRIVIAL), "--data", tmp_path / "absent")

    assert (done.returncode, "there is no data folder" in done.stderr) == (1, True)


def test_up_on_a_port_in_use_says_so(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = hookline("up", write_files(tmp_path, TRIVIAL), "--port", taken.getsockname()[1])

    assert (done.returncode, "Choose another with --port" in done.stderr) == (1, True)


def test_run_needs_no_server_or_webhook_secret_and_leaves_nothing(tmp_path):
    double = {
        "run": store("{ twice: variables.n * 2 }"),
        "triggers": {"manual": {"requires": ["n"], "returns": ["twice"]}},
    }
    files = (
        flow({"only": double})
        | flow({"only": {"run": "throw 'no';"}}, "bad")
        | flow({"ask": review(), **ENDINGS}, "ask")
    )
    write_files(tmp_path, files | deployment({"workflow": "ask"}))

    def run(slug, *arguments):
        return hookline("run", slug, "--dir", tmp_path, *arguments)

    assert printed(run("flow", "--variables", '{"n": 4}', "--json"))["returns"] == {"twice": 8}
    assert printed(run("ask", "--json"))["status"] == "awaiting_decision"
    assert [(done.returncode, cause in done.stdout + done.stderr) for done, cause in [
        (run("bad"), "scripts/only.js: no"),
        (run("flow"), "n is missing"),
        (run("flwo"), "Did you mean 'flow'?"),
        (run("flow", "--variables", "{n: 4}"), "malformed"),
    ]] == [(1, True), (1, True), (1, True), (2, True)]  # fmt: skip
    assert not (tmp_path / ".hookline").exists()


def test_a_model_with_no_key_or_address_of_its_own_uses_the_providers_variables(tmp_path, models):
    script = models.script("openai", ["Hello."])
    address = script.model.pop("base_url")
    write_files(tmp_path, flow({"only": {}}) | config(models={"default": script.model}))

    done = hookline(
        "run", "flow", "--json", cwd=tmp_path, OPENAI_API_KEY="usual", OPENAI_BASE_URL=address
    )

    assert (printed(done)["reply"], script.asked[0].headers["authorization"]) == (
        "Hello.",
        "Bearer usual",
    )


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
class TestWithAServer:
    @pytest.mark.parametrize("sender", ["hmac", "token", "none", "github", "stripe", "standard"])
    def test_send_signs_as_each_sender(self, api, client, sender):
        api.set_secrets(hook="whsec_c2VjcmV0")
        source = {"sender": sender} | ({"secret": None} if sender == "none" else {})
        api.publish(
            TRIVIAL
            | deployment({"when": 'event == "ping.me" && headers["x-more"] == "a: b"'}, **source)
        )

        sent = client(
            "send",
            "in",
            "-",
            "--event",
            "ping.me",
            "--header",
            "X-More: a: b",
            "--json",
            stdin='{"type": "ping.me"}',
        )

        assert len(printed(sent)["sessions"]) == 1

    def test_publish_makes_an_environment_and_refuses_a_broken_one(self, api, client, tmp_path):
        folder = write_files(
            tmp_path / "env",
            TRIVIAL | config(vars={"a": None}) | deployment({"when": {"var": "a"}}),
        )

        refused, published = (
            client("publish", folder),
            client("publish", folder, "--var", "a=true", "--json"),
        )

        assert (refused.returncode, "deployments/in.yaml:1:" in refused.stderr) == (1, True)
        assert api.run()["version"] == printed(published)["version"]

    def test_sessions_can_be_started_written_to_listed_and_cancelled(self, api, client):
        api.publish(ASKING)
        id = printed(
            client("sessions", "start", "flow", "--key", "[b]k\x1b[2J", "--wait", 30, "--json")
        )["id"]

        assert (
            "waiting for a person's decision" in client("sessions", "message", id, "Hello?").stdout
        )
        assert (
            f"{id}  flow      awaiting_decision  ask    [b]k [2J"
            in client("sessions", "list").stdout
        )
        assert "Pay this?" in client("decisions", "show", api.decision(id)["id"]).stdout
        assert printed(client("sessions", "cancel", id, "--json"))["status"] == "cancelled"
        assert "status=cancelled" in client("sessions", "events", id).stdout.splitlines()[-1]

    def test_deliveries_can_be_listed_explained_and_replayed(self, api, client):
        api.publish(TRIVIAL | deployment({"when": "body.n > 1"}))
        id = api.hook("in", {"n": 1}).json()["delivery"]

        assert id in client("deliveries", "list", "--outcome", "filtered").stdout
        assert "`when` is false: body.n > 1" in client("deliveries", "show", id).stdout
        api.publish(TRIVIAL | deployment())
        assert len(printed(client("deliveries", "replay", id, "--json"))["sessions"]) == 1

    def test_a_clients_mistakes_are_named(self, api, client):
        api.publish(TRIVIAL)
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
            mistakes = {
                "there is no session nope": client("sessions", "show", "nope"),
                "an id or a name is empty": client("sessions", "show", ""),
                "valid API key": client("sessions", "list", HOOKLINE_API_KEY="wrong"),
                "no API key": client("sessions", "list", HOOKLINE_API_KEY=None),
                "no server answers": client("sessions", "list", HOOKLINE_URL=nowhere),
                "there is no deployment 'nope'": client("send", "nope", Path(__file__)),
            }

        for message, done in mistakes.items():
            assert (done.returncode, message in done.stderr) == (1, True), done.stderr
        assert client("send", "in", "absent.json").returncode == 2
        assert client("sessions", "list", "--status", "nope").returncode == 2
