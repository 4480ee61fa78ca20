"""Webhooks, Teams and mail: notices, workflows' own messages, and results for callers."""

import json
import socket

import pytest
from standardwebhooks import Webhook

from tests.approvals.support import (
    ANN,
    BOB,
    CFO,
    WEBHOOK_SECRET,
    asking,
    form_of,
    hook_channel,
    settled,
)
from tests.support.files import allow, config, flow, store
from tests.support.http_server import Answer
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.oidc import new_client
from tests.support.processes import API_KEY, hookline
from tests.support.waiting import until

ONLY_ANN = {"approvers": [ANN]}


def events(outside, count):
    until(lambda: len(outside.requests) >= count)
    return [Webhook(WEBHOOK_SECRET).verify(each.body, each.headers) for each in outside.requests]


def sending(channels, *calls, grant="channels__send"):
    attempts = f"{json.dumps(calls)}.map((each) => tools.channels__send(each).catch(String))"
    script = f"const said = await Promise.all({attempts});" + store("{ said }")
    return flow({"tell": {"run": script, **allow(grant)}}) | config(channels=channels)


def test_a_webhook_carries_the_link_and_then_the_outcome_signed(api, outside):
    api.publish(asking({"ops": hook_channel(api, outside)}, ONLY_ANN))
    id = api.start()
    [asked] = events(outside, 1)

    api.http.post(asked["data"]["link"], data={"choice": "paid"})

    closed = events(outside, 2)[1]
    assert (asked["type"], asked["data"]["to"]) == ("decision.requested", ANN)
    assert (closed["type"], closed["data"]["link"]) == ("decision.closed", None)
    assert [closed["data"]["decision"][key] for key in ("session", "choice")] == [id, "paid"]


@on_both_databases
def test_a_channel_that_is_down_delays_only_its_own_notices(api, outside, mailbox):
    outside.default = Answer(status=503)
    api.publish(asking({"ops": hook_channel(api, outside), "mail": mailbox.channel}, ONLY_ANN))
    api.start()
    mailbox.link(ANN)
    until(lambda: outside.requests)

    outside.default = Answer()

    assert api.http.get(events(outside, 2)[1]["data"]["link"]).status_code == 200
    assert len({each.headers["webhook-id"] for each in outside.requests}) == 1


@on_both_databases
def test_a_cancel_is_followed_up_in_the_same_mail_thread(api, mailbox):
    api.publish(asking({"mail": mailbox.channel}, ONLY_ANN))
    id = api.start()
    first = mailbox.to(ANN)

    api.post(f"/sessions/{id}/cancel")

    second = mailbox.to(ANN, 2)
    assert second["In-Reply-To"] == first["Message-ID"] != second["Message-ID"]
    assert "This request was cancelled." in second.get_body("html").get_content()


@on_sqlite
def test_the_command_lists_a_failed_notice_and_sends_it_again(api, mailbox):
    mailbox.refusals = {BOB: ["550 No such user"]}
    api.publish(asking({"mail": mailbox.channel}))
    api.start()
    [failed] = until(lambda: api.list("/notices", status="failed"))
    server = {"HOOKLINE_URL": api.server.url, "HOOKLINE_API_KEY": API_KEY, "HOOKLINE_ENV": api.name}

    listed = hookline("notices", "list", "--status", "failed", **server).stdout
    resent = hookline("notices", "resend", failed["id"], **server)

    assert (failed["id"] in listed, resent.returncode) == (True, 0)
    assert api.http.get(mailbox.link(BOB)).status_code == 200
    elsewhere = f"{api.server.url}/api/v1/default/notices/{failed['id']}/resend"
    assert (
        api.http.post(elsewhere, headers={"authorization": f"Bearer {API_KEY}"}).status_code == 404
    )


@on_sqlite
def test_a_teams_card_for_a_room_leads_an_approver_through_a_sign_in(api, outside, idp):
    api.set_secrets(teams=f"{outside.url}/flows/7?sig=hush")
    teams = {"type": "teams", "url": {"secret": "teams"}}
    api.publish(asking({"teams": teams}, {"instructions": "[Pay](https://evil.example)"}))
    id = api.start()
    [request] = until(lambda: outside.requests)
    card = request.json["attachments"][0]["content"]
    link = card["actions"][0]["url"]

    assert request.path == "/flows/7?sig=hush"
    assert {block["type"] for block in card["body"]} == {"RichTextBlock"}
    with new_client() as eve, new_client() as bob:
        assert idp.sign_in(eve, f"{link}/sign-in", "eve@example.com").status_code == 403
        page = idp.sign_in(bob, f"{link}/sign-in", BOB)
        bob.post(link, data={"choice": "paid"} | form_of(page))

    assert api.rested(id)["state"] == "paid"
    assert f"Decided by {BOB}" in until(lambda: outside.requests[1:])[0].body.decode()


def test_a_workflows_messages_arrive_in_order_through_an_outage(api, outside, mailbox):
    outside.script(Answer(status=429, headers={"retry-after": "0.1"}))
    to_ops = [{"channel": "ops", "text": f"Number {n}"} for n in range(3)]
    mail = {"channel": "mail", "to": ANN, "text": "<b>", "subject": "Hi\r\nBcc: x@example.com"}
    channels = {"ops": hook_channel(api, outside), "mail": mailbox.channel}
    api.publish(sending(channels, *to_ops, mail))

    api.run()

    assert [each["data"]["text"][-1] for each in events(outside, 4)] == ["0", "0", "1", "2"]
    sent = mailbox.to(ANN)
    assert (sent["Subject"], sent["Bcc"]) == ("Hi Bcc: x@example.com", None)
    assert "&lt;b&gt;" in sent.get_body("html").get_content()


@on_sqlite
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({"to": "eve@evil.example"}, "match no guard"),
        ({"to": "a@evil.example, b@example.com"}, "no smtp address is known"),
        ({"channel": "mali"}, "Did you mean 'mail'?"),
        ({"text": " "}, "invalid arguments"),
    ],
)
def test_a_message_is_governed_and_checked_before_it_is_queued(api, mailbox, call, cause):
    grant = {"tool": "channels__send", "args": {"to": "*@example.com"}}
    given = {"channel": "mail", "to": ANN, "text": "Hello"} | call
    api.publish(sending({"mail": mailbox.channel}, given, grant=grant))

    assert cause in api.run()["variables"]["said"][0]
    assert api.list("/notices") == []


def test_a_caller_is_told_the_result_once_by_the_channel_that_it_names(api, outside, mailbox):
    channels = {"ops": hook_channel(api, outside), "mail": mailbox.channel}
    api.publish(asking({}) | config(channels=channels, approvals={"default": {"notify": []}}))
    id = api.run(notify="ops", key="k")["id"]
    mine = api.as_role("caller", BOB).run(notify={"channel": "mail"})["id"]
    assert outside.requests == []

    api.decide(id, "paid"), api.post(f"/sessions/{mine}/cancel"), api.run(key="k")

    settled(api)
    [result] = events(outside, 1)
    assert (result["type"], result["data"]["session"]) == ("session.finished", id)
    assert (result["data"]["status"], mailbox.to(BOB)["Subject"]) == (
        "completed",
        "flow: cancelled",
    )


@on_sqlite
def test_a_caller_cannot_have_strangers_mailed(api, mailbox):
    api.publish(asking({"mail": mailbox.channel}))
    path, bob = "/workflows/flow/sessions", api.as_role("caller", BOB)

    assert bob.post(path, notify={"channel": "mail", "to": ANN}).status_code == 403
    assert bob.post(path, notify="pager").status_code == 422
    assert api.list("/sessions") == []


@on_sqlite
def test_a_refusal_that_quotes_the_link_does_not_give_it_away(api, mailbox):
    mailbox.verdict = lambda: f"554 blocked URL: {mailbox.link(ANN)}"
    api.publish(asking({"mail": mailbox.channel}, {"approvers": [ANN]}))
    api.start()

    [failed] = until(lambda: api.list("/notices", status="failed"))

    assert "blocked URL" in failed["error"]
    assert mailbox.link(ANN).rpartition("/")[2] not in failed["error"] + api.server.output
    assert api.http.get(mailbox.link(ANN)).status_code == 404


def test_a_mail_server_that_hangs_holds_up_no_other_channel(up, outside):
    with socket.create_server(("127.0.0.1", 0), backlog=128) as mute:
        url = f"smtp://127.0.0.1:{mute.getsockname()[1]}"
        channels = {
            "mail": {"type": "smtp", "url": url, "from": CFO},
            "ops": {"type": "webhook", "url": outside.url, "secret": {"secret": "ops"}},
        }
        api = up(asking(channels), HOOKLINE_SECRET_OPS=WEBHOOK_SECRET)
        for _ in range(25):
            api.start()

        until(lambda: len(outside.requests) == 50)

        assert {each["attempts"] for each in api.list("/notices") if each["channel"] == "mail"} == {
            0
        }
