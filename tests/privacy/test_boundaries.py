"""Who sees real values, and who sees tokens, on a server with a policy."""

import json
import re
import sqlite3
import uuid
from base64 import urlsafe_b64decode
from contextlib import closing

import pytest

from tests.approvals.support import ANN, hook_channel
from tests.pipelines.support import Cast, agent
from tests.scripts.support import Echo, resume
from tests.support.api import SECRET, Api
from tests.support.files import (
    BILLING,
    ENDINGS,
    TRIVIAL,
    allow,
    billing,
    config,
    deployment,
    flow,
    review,
    source,
)
from tests.support.http_server import Answer, RecordingServer
from tests.support.models import ModelServer, call, together
from tests.support.processes import API_KEY, Process, hookline, write_files
from tests.support.waiting import until

MAIL, IBAN, NAME = "jo+car@example.org", "DE89 3704 0044 0532 0130 00", 'Jo "Ace" Marsh'
EMAIL_1, IBAN_1, NAME_1 = "[PII_EMAIL_001]", "[PII_IBAN_001]", "[PII_NAME_001]"
RAW = re.compile("example.org|3704|Marsh")


@pytest.fixture(scope="module")
def local_models():
    with ModelServer() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory, local_models):
    folder = write_files(tmp_path_factory.mktemp("private"), TRIVIAL)
    policy = {
        "detectors": ["email", "iban"],
        "fields": {"full_name": "claimant"},
        "local_models": [f"{local_models.url}/v1"],
        "trusted_destinations": {"billing": ["email", "iban", "full_name"], "ops": ["email"]},
        "approvers_see": ["iban"],
    }
    write_files(folder, {".pii.yaml": json.dumps(policy)})
    variables = {"HOOKLINE_PII_POLICY": folder / ".pii.yaml", "HOOKLINE_SECRETS_DIR": folder / ".s"}
    with Process("up", folder, "--port", 0, HOOKLINE_API_KEY=API_KEY, **variables) as process:
        process.folder = folder
        yield process


@pytest.fixture
def api(server):
    api = Api(server, f"env-{uuid.uuid4().hex[:12]}")
    api.set_secrets = lambda **secrets: write_files(server.folder / ".s" / api.name, secrets)
    api.set_secrets(hook=SECRET)
    with api.http:
        yield api


def post(url="/pay", connection="billing", **body):
    return call("rest__request", method="POST", url=url, connection=connection, body=body)


def seen_by(*scripts):
    return json.dumps([asked.body for script in scripts for asked in script.asked])


def test_a_model_and_other_systems_get_tokens_and_a_trusted_one_the_values(api, models, outside):
    outside.default = Answer({"payee": NAME, "copy": "new@example.org"})
    fields = {"who": NAME_1, "to": f"{IBAN_1}!"}
    calls = together(post(f"/pay?to={EMAIL_1}", **fields), post(connection="stats", **fields))
    cast = Cast(models, a=[calls, f"Paid {NAME_1}."])
    grants = {"a": {"tools": [BILLING, BILLING | {"connection": "stats"}]}}
    with RecordingServer() as stats:
        connections = billing(outside) | {"stats": billing(stats)["billing"]}
        files = cast.files({"agent": "a"}, keys=grants, connections=connections)
        api.publish(files | deployment({"message": "body.text"}))
        text = f"{NAME} ({MAIL}) wants it on {IBAN}."
        session = api.finished(api.fire("in", {"claimant": NAME, "text": text}))

    assert cast.prompts("a")[0] == f"{NAME_1} ({EMAIL_1}) wants it on {IBAN_1}."
    assert not RAW.search(seen_by(cast.scripts["a"]))
    assert '"copy":"[PII_EMAIL_' in cast.asked("a")[1].results_of("rest__request")[0]
    [real] = outside.requests
    assert (real.path, real.json) == (
        "/pay?to=jo%2Bcar@example.org",
        {"who": NAME, "to": f"{IBAN}!"},
    )
    assert (stats.requests[0].json, session["output"]) == (fields, f"Paid {NAME_1}.")
    assert not RAW.search(str(api.events(f"{session['id']}~1", "outside_call")))


def test_a_local_model_sees_the_callers_values_but_the_next_agent_does_not(api, local_models):
    cast = Cast(local_models, a=[f"It is {MAIL}"], b=["Done."])
    steps = {"agent": "a", "output_var": "v"}, {"agent": "b", "prompt": "{{v}}/{{input}}"}
    api.publish(cast.files(*steps))

    api.run(message=MAIL)

    assert (cast.prompts("a"), cast.prompts("b")) == ([MAIL], [f"It is {EMAIL_1}/It is {EMAIL_1}"])


def test_members_of_a_group_share_one_token_for_a_value(api, models):
    names = "abcdef"
    cast = Cast(models, **{name: [lambda asked: asked.users[0]] for name in names})
    group = ({"agent": n, "mode": "FanOut", "prompt": f"{n}@example.org {MAIL}"} for n in names)
    api.publish(cast.files(*group, {"mode": "Collect"}))

    own, shared = zip(*(each.split() for each in api.run()["output"].split("---")), strict=True)

    assert (len(set(own)), len(set(shared) - set(own))) == (6, 1)


def test_a_token_keeps_its_person_through_a_memory_and_a_completion(api, models, outside):
    remember = call("memory__set", key="last", value=EMAIL_1)
    recall = call("memory__get", key="last")

    def forward(asked):
        return asked.results_of("memory__get")[0]

    cast = Cast(models, a=[remember, "Noted.", recall, forward])
    pay = "await tools.rest__request({ method: 'POST', url: '/', body: variables.got });"
    route = {"workflow": "pay", "when": "output != 'Noted.'", "inputs": {"got": "output"}}
    api.publish(
        cast.files({"agent": "a"}, connections=billing(outside))
        | flow({"pay": {"run": pay, **allow(BILLING)}}, "pay")
        | source(route, type="completion", workflow="flow")
    )

    api.run(message=MAIL)
    second = api.run(message="other@example.org")

    assert second["output"] == "[PII_EMAIL_002]"
    assert until(lambda: outside.requests)[0].body.decode() == MAIL
    assert not RAW.search(str(api.list("/agents/a/memory")) + seen_by(cast.scripts["a"]))


def test_an_agent_finds_what_an_operator_keeps_under_a_personal_value(api, models):
    uses = [call(f"memory__{use}", key=EMAIL_1) for use in ("get", "delete")]
    cast = Cast(models, a=[*uses, "Done."])
    api.publish(cast.files({"agent": "a"}))
    api.request("PUT", f"/agents/a/memory/{MAIL}", json={"value": "watched"})

    api.run(message=MAIL)

    assert cast.asked("a")[1].results_of("memory__get") == ["watched"]
    assert api.list("/agents/a/memory") == []


def test_a_field_is_known_in_any_piece_of_a_large_result(api, models, outside):
    record = {"pad": "x " * 50_000, "claimant": {"last": "Marsh"}}
    outside.default = Answer(json.dumps(record, indent=1))

    def search(asked):
        path = re.search(r"in the file (\S+)\. ", asked.results_of("rest__request")[0])[1]
        return call("grep", pattern="last", path=path)

    cast = Cast(models, a=[post(), search, "Done."])
    grants = {"a": {"tools": [BILLING]}}
    api.publish(cast.files({"agent": "a"}, keys=grants, connections=billing(outside)))

    api.run(message="go")

    assert NAME_1 in cast.asked("a")[-1].results_of("grep")[0]
    assert not RAW.search(seen_by(cast.scripts["a"]))


def test_a_call_keeps_its_method_and_its_encoding(api, outside):
    body = "'to=' + encodeURIComponent('[PII_NAME_001]')"
    pay = f"await tools.rest__request({{ method: 'POST', url: '/', body: {body} }});"
    files = flow({"pay": {"run": pay, **allow(BILLING)}})
    api.publish(files | config(connections=billing(outside)))

    api.run(variables={"claimant": ["Marsh & Co", "post"]})

    assert [each.body for each in outside.writes] == [b"to=Marsh%20%26%20Co"]


def test_a_machines_guards_and_approvers_judge_the_real_values(api, models, outside):
    read = call("archmax_get_variables")
    script = models.script("anthropic", [read, post(to=EMAIL_1), post(to=IBAN_1), "Done."])
    denial = {"tool": "rest__request", "args": {"body.to": "*@example.org"}}
    files = flow({"work": {"tools": {"allow": [BILLING], "forbid": [denial]}}})
    keys = {"connections": billing(outside), "tool_approvals": [{"tool": "rest__request"}]}
    api.publish(files | config(models={"default": script.model}, **keys))

    id = api.start(variables={"mail": MAIL, "iban": IBAN})
    assert api.decision(id)["call"]["arguments"]["body"] == {"to": IBAN}
    api.decide(id, "allow")

    assert "forbidden" in script.asked[-1].results_of("rest__request")[0]
    assert [each.json for each in outside.requests] == [{"to": IBAN}]
    assert not RAW.search(seen_by(script))


def test_a_channel_carries_only_what_the_policy_names_for_it(api, outside, mailbox):
    text = f"`{MAIL} {IBAN}`"
    send = f"await tools.channels__send({{ channel: 'ops', text: {text} }});"
    send += f"await tools.channels__send({{ channel: 'mail', to: '{ANN}', text: {text} }});"
    channels = {"mail": mailbox.channel, "ops": hook_channel(api, outside)}
    api.publish(flow({"s": {"run": send, **allow("channels__send")}}) | config(channels=channels))

    api.run()

    assert until(lambda: outside.requests)[0].json["data"]["text"] == f"{MAIL} {IBAN_1}"
    assert f"{EMAIL_1} {IBAN_1}" in mailbox.to(ANN).get_body("plain").get_content()


def test_a_brief_with_personal_values_is_only_on_its_page(api, outside, mailbox):
    ask = review(approvers=[ANN], instructions="Pay ${{mail}}?")
    channels = {"mail": mailbox.channel, "ops": hook_channel(api, outside)}
    keys = {"channels": channels, "approvals": {"default": {"notify": list(channels)}}}
    api.publish(flow({"ask": ask, **ENDINGS}) | config(**keys))

    api.start(variables={"mail": MAIL})

    assert "only its page shows" in mailbox.to(ANN).get_body("plain").get_content()
    assert not RAW.search(mailbox.to(ANN).as_string())
    assert MAIL in api.http.get(mailbox.link(ANN)).text
    assert until(lambda: outside.requests)[0].json["data"]["decision"]["brief"] == f"Pay {MAIL}?"


def test_the_token_map_is_encrypted(api, models, server):
    api.publish(Cast(models, a=["Done."]).files({"agent": "a"}))
    id = api.run(message=f"{MAIL} {IBAN}")["id"]

    with closing(sqlite3.connect(server.folder / ".hookline/hookline.db")) as database:
        rows = database.execute("SELECT * FROM pii_tokens WHERE session = ?", [id]).fetchall()

    assert sorted(row[1] for row in rows) == ["EMAIL", "IBAN"]
    assert not any(b"example" in urlsafe_b64decode(row[3] + "==") for row in rows)
    assert (server.folder / ".hookline/pii-key").stat().st_mode & 0o777 == 0o600


def test_a_server_does_not_forget_its_policy_unless_told_to(up, tmp_path):
    write_files(tmp_path, {"on.yaml": "fields: {full_name: who}", "off.yaml": "enabled: false"})
    api = up(TRIVIAL, HOOKLINE_PII_POLICY=tmp_path / "on.yaml")
    api.server.find("PII policy is in force")
    api.run(variables={"who": NAME})
    api.server.stop()

    forgetful = hookline("up", api.folder, "--port", 0)

    assert (forgetful.returncode, "ran under a PII policy" in forgetful.stderr) == (1, True)
    assert up({}, HOOKLINE_PII_POLICY=tmp_path / "off.yaml").run()["status"] == "completed"


def test_a_scripts_agents_see_tokens_which_keep_their_meaning_when_it_is_resumed(
    api, models, outside
):
    model = Echo(
        models,
        lambda task: (
            post(to=task[4:]) if task.startswith("pay ") and not outside.requests else None
        ),
    )
    first = "const who = await agent(`${args.claimant} <${args.mail}>`)\n"
    files = model.files(first + "return who", connections=billing(outside))
    api.publish(files | agent("default", tools=[BILLING]))
    session = api.finished(api.start(variables={"claimant": NAME, "mail": MAIL}))
    assert session["output"] == f"<{NAME_1} <{EMAIL_1}>>"

    # Another address comes first this time, and would take the first token of a new family.
    other = "agent('other@example.org')\n"
    again = resume(api, session["id"], other + first + "return agent(`pay ${who}`)")

    assert again["status"] == "completed"
    assert outside.requests[0].json == {"to": f"<{NAME} <{MAIL}>>"}
    assert not RAW.search(seen_by(model.script))
