"""`hookline send` against the server. It runs in this process, to spare twenty start-ups."""

import gzip
import json

import pytest
import typer
from cryptography.hazmat.primitives import serialization
from discord_interactions import verify_key
from typer.testing import CliRunner

from hookline.core.errors import Invalid
from hookline_cli.commands.send import send as command
from hookline_deployments.senders import Discord
from hookline_deployments.senders.base import Incoming
from tests.gateway.test_providers import CASES, PUBLIC_KEY, SEED, stored
from tests.gateway.test_senders import WHSEC
from tests.gateway.test_tokens import KEYS, key_set, new_url
from tests.support.files import TRIVIAL, deployment
from tests.support.http_server import Answer
from tests.support.marks import on_sqlite
from tests.support.processes import API_KEY


@pytest.fixture
def send(api, tmp_path, monkeypatch):
    app = typer.Typer()
    app.command()(command)
    monkeypatch.chdir(tmp_path)
    variables = {"HOOKLINE_URL": api.server.url, "HOOKLINE_API_KEY": API_KEY}
    variables["HOOKLINE_SECRETS_DIR"] = str(api.server.secrets)

    def run(name, file, content, *flags):
        (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        arguments = [name, file, "--env", api.name, "--json", *flags]
        done = CliRunner().invoke(app, arguments, env=variables, catch_exceptions=False)
        return json.loads(done.stdout)

    return run


@on_sqlite
def test_it_signs_for_every_sender(api, send, tmp_path, outside):
    outside.default = Answer(key_set(*KEYS))
    keys = {"secret": None, "audience": "hooks", "jwks_url": new_url(outside)}
    sources = {name: {"secret": {"secret": name}} for name in CASES}
    sources |= {name: {} for name in ("hmac", "token", "github", "stripe", "standard", "twilio")}
    sources["jwt"] = keys | {"jwks_url": None, "jwks": key_set(*KEYS), "issuer": "us"}
    sources["pubsub"] = keys | {"email": "a@example.com"}
    api.set_secrets(hook=WHSEC, **{name: case[1] for name, case in CASES.items()})
    files = [deployment(name=name, sender=name, **keys) for name, keys in sources.items()]
    api.publish(TRIVIAL | {path: text for each in files for path, text in each.items()})
    pem = (
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    )
    (tmp_path / "jwt").write_bytes(KEYS["ES256"].private_bytes(*pem))
    (tmp_path / "pubsub").write_bytes(KEYS["RS256"].private_bytes(*pem))
    (tmp_path / "discord").write_text(SEED + "\n")
    bodies = {name: case[2] for name, case in CASES.items()} | {"graph": {"value": [{}]}}

    for name in sources:
        flags = ("--private-key", name) if (tmp_path / name).exists() else ()
        assert send(name, "a.json", json.dumps(bodies.get(name, {})), *flags)["sessions"], name
    assert send("cloudevents", "a.txt", "Hello", "--event", "greeted")["sessions"]
    (tmp_path / "b.request.json").write_text('{"query": {"to": "a b/é"}}')
    assert send("twilio", "b.form", "Body=Hello+you")["sessions"]
    assert send("discord", "a.json", '{"type": 0}', "--private-key", "discord") == {}
    with pytest.raises(Invalid, match="--private-key"):
        send("jwt", "a.json", "{}")
    with pytest.raises(Invalid, match="in the payload"):
        send("telegram", "a.json", '{"update_id": 1}', "--new-id")


def test_discords_own_library_accepts_the_signature():
    source = Discord(type="webhook", sender="discord", secret={"secret": "key"})

    headers = source.sign(Incoming({}, {}, b"{}"), SEED, 0)

    signature, timestamp = headers["x-signature-ed25519"], headers["x-signature-timestamp"]
    assert verify_key(b"{}", signature, timestamp, PUBLIC_KEY)


@on_sqlite
def test_it_reads_the_ending_and_the_request_beside_the_payload(api, send, tmp_path):
    api.publish(TRIVIAL | deployment(sender="github"))
    headers = {"X-GitHub-Delivery": "d1", "x-github-event": "push", "content-length": "1"}
    (tmp_path / "a.request.json").write_text(json.dumps({"headers": headers, "query": {"q": "1"}}))
    payload = ("in", "a.xml.gz", gzip.compress(b"<a>b</a>"))

    assert send(*payload) == send(*payload)

    [delivery] = stored(api)
    found = [delivery[name] for name in ("sender_id", "event", "query", "body")]
    assert found == ["d1", "push", {"q": "1"}, {"a": "b"}]
    assert send(*payload, "--new-id")["delivery"] != delivery["id"]
