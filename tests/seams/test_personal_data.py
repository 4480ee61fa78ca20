"""Personal data, against everything that tells the outside about a session."""

import json
import re

import pytest

from tests.approvals.support import ANN, CFO, hook_channel, settled
from tests.chat.support import chat, say, tell
from tests.seams.support import payments, strictly_on_sqlite, told
from tests.support.chats import Slack, Telegram
from tests.support.files import (
    BILLING,
    ENDINGS,
    advance,
    allow,
    billing,
    config,
    deployment,
    flow,
    review,
    source,
)
from tests.support.http_server import Answer, RecordingServer

MAIL, IBAN = "jo+car@example.org", "DE89 3704 0044 0532 0130 00"
RAW = re.compile(r"example\.org|DE89")


def paying(arguments):
    order = f"method: 'POST', url: '/pay', {arguments}"
    return {"run": f"await tools.rest__request({{ {order} }});", **allow(BILLING)}


def raw_values_sent_to(*servers):
    sent = (each for server in servers for each in server.requests if each not in payments(server))
    return RAW.findall("".join(each.body.decode() for each in sent))


def test_from_a_chat_to_a_payment_only_the_pages_and_the_trusted_system_get_values(
    strict, outside, mailbox, request
):
    text = "variables.triggers[0].text"
    ask = review(approvers=[ANN], instructions="Pay ${{triggers.0.text}}?")
    paid = paying(f"body: {{ to: {text} }}")
    paid["run"] += say(f"'Paid ' + {text}")
    states = {"greet": {"run": say(text) + advance("ask"), "to": ["ask"]}, "ask": ask}
    send = "await tools.channels__send({ channel: 'ops', text: variables.said });"
    route = {"workflow": "after", "inputs": {"said": "reply"}}
    files = flow(states | ENDINGS | {"paid": paid})
    files |= flow({"tell": {"run": send, **allow("channels__send")}}, "after")
    files |= source(route, name="done", type="completion", workflow="flow")
    with Slack() as slack, Telegram() as telegram, RecordingServer() as teams:
        strict.set_secrets(bot=slack.token, phone=telegram.token, teams=teams.url)
        channels = {
            "ops": hook_channel(strict, outside),
            "mail": mailbox.channel,
            "team": {"type": "slack", "token": {"secret": "bot"}, "api_url": slack.url},
            "phone": {"type": "telegram", "token": {"secret": "phone"}, "api_url": telegram.url},
            "finance": {"type": "teams", "url": {"secret": "teams"}, "personal": True},
        }
        later = {"remind_after": "50ms", "escalate": {"after": "100ms", "to": [CFO]}}
        files |= chat(**slack.keys) | config(
            channels=channels,
            connections=billing(outside),
            people={ANN: {"slack": "U7", "telegram": "7"}},
            approvals={"default": {"notify": list(channels)}, "flow/ask": later},
            tool_approvals=[{"tool": "rest__request", "approvers": [ANN]}],
        )
        strict.publish(files)

        tell(strict, slack, private := f"{MAIL} {IBAN}")

        told(outside, "decision.reminder")
        for type, number, choice in [("escalated", 1, "paid"), ("requested", 2, "allow")]:
            link = told(outside, f"decision.{type}", number)[-1]["link"]
            assert private in strict.http.get(link).text
            assert strict.http.post(link, data={"choice": choice}).status_code == 200
        [message] = told(outside, "message")
        settled(strict)

    assert [each.json for each in payments(outside)] == [{"to": private}]
    for said in (message["text"], *(post["text"] for post in slack.posts if "thread_ts" in post)):
        assert said.endswith("[PII_EMAIL_001] [PII_IBAN_001]")
    assert all([slack.updates, telegram.updates, teams.requests, mailbox.mails])
    assert raw_values_sent_to(outside, slack, telegram, teams) == []
    assert not RAW.search("".join(mail.as_string() for _, mail in mailbox.mails))
    assert not RAW.search(strict.server.output)
    if prefix := strict.server.variables.get("HOOKLINE_KAFKA_PREFIX"):
        events = request.getfixturevalue("kafka").read(f"{prefix}sessions")
        assert events and not RAW.search(str([each.value for each in events]))


@strictly_on_sqlite
def test_a_notice_gives_away_no_starter_comment_or_name_of_a_file(strict, outside):
    plain, with_file = review(approvers=[ANN]), review(evidence=[f"scratchpad/{MAIL}.txt"])
    files = flow({"ask": plain, **ENDINGS}) | flow({"ask": with_file, **ENDINGS}, "filed")
    files |= deployment({"started_by": "body.by"}, {"workflow": "filed"})
    strict.publish(files | config(channels={"ops": hook_channel(strict, outside)}))

    strict.hook("in", {"by": MAIL})

    for asked in told(outside, "decision.requested", 2):
        strict.http.post(asked["link"], data={"choice": "paid", "comment": f"Use {IBAN}"})
    told(outside, "decision.closed", 2)
    assert raw_values_sent_to(outside) == []


@strictly_on_sqlite
@pytest.mark.parametrize("how", ["form: { to: variables.iban }", "url: `/pay?${variables.iban}`"])
def test_a_write_in_doubt_gives_away_no_value_that_its_form_or_url_encodes(strict, outside, how):
    outside.default = lambda request: Answer(drop=request.path.startswith("/pay"))
    keys = {"channels": {"ops": hook_channel(strict, outside)}, "connections": billing(outside)}
    pay = paying(how) | {"to": ["ask"]}
    pay["run"] += advance("ask")
    strict.publish(flow({"pay": pay, "ask": review(), **ENDINGS}) | config(**keys))

    id = strict.start(variables={"iban": IBAN})

    [asked] = told(outside, "decision.requested")
    assert raw_values_sent_to(outside) == []
    assert "DE89" in strict.http.get(asked["link"]).text
    strict.decide(id, "done")
    [logged] = strict.events(id, "outside_call")
    assert ("[PII_IBAN_001]" in logged["call"], RAW.findall(json.dumps(logged))) == (True, [])
