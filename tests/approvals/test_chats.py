"""Decisions in Slack and Telegram: buttons vote as the person whom `people` names."""

import json

import pytest

from tests.approvals.support import ANN, BOB, CFO, asking, settled
from tests.support.api import SECRET
from tests.support.chats import Slack, Telegram
from tests.support.files import source
from tests.support.marks import on_sqlite
from tests.support.waiting import until

pytestmark = on_sqlite
IDS = {ANN: "71", BOB: "72", CFO: "73"}


@pytest.fixture(params=[Slack, Telegram])
def chat(request, api):
    with request.param() as server:
        api.set_secrets(bot=server.token)
        yield server


def publish(api, chat, state=None, channel=None, ids=IDS, more=None, **policy):
    keys = {"type": chat.sender, "token": {"secret": "bot"}, "api_url": chat.url}
    team = keys | {"secret": {"secret": "hook"}} | (channel or {})
    people = {name: {chat.sender: id} for name, id in ids.items()}
    api.publish(asking({"team": team}, state, {"people": people}, **policy) | (more or {}))


def test_buttons_make_a_quorum_and_every_message_is_updated(api, chat):
    publish(api, chat, quorum=2)
    id = api.start()
    buttons = chat.buttons(chat.card_for("71"))

    said = [chat.press(api, user, buttons["Approve"]) for user in ("71", "71", "73", "99", "72")]

    assert said[:2] == ["Your approval is recorded: 1 of 2."] * 2
    assert all("is not an approver" in text for text in said[2:4])
    votes = api.rested(id)["variables"]["last_decision"]["votes"]
    assert [(v["by"], v["via"]) for v in votes] == [(ANN, chat.sender), (BOB, chat.sender)]
    settled(api)
    assert len(chat.updates) == len(chat.posts) == 2
    for update in chat.updates:
        assert f"Decided by {ANN} and {BOB}" in json.dumps(update)
        assert not chat.buttons(update) and "/decide/" not in json.dumps(update)
    assert "already decided" in chat.press(api, "71", buttons["Reject"])
    assert {each["via"] for each in api.list("/audit", action="decided")} == {chat.sender}


def test_a_press_that_the_provider_did_not_sign_counts_for_nothing(api, chat):
    publish(api, chat)
    id = api.start()
    value = chat.buttons(chat.card_for("71"))["Approve"]

    assert chat.call_back(api, "71", value, secret="another").status_code == 401
    for made_up in (value[:-1] + "9", "dec_0:0", "\0"):
        assert "Nothing was recorded" in chat.press(api, "71", made_up)
    assert api.decision(id)["votes"] == []


def test_whoever_started_it_in_the_chat_cannot_approve_by_button(api, chat):
    speaker = "U1" if chat.sender == "slack" else "7"
    listening = source(type="chat", secret={"secret": "hook"}, **chat.keys)
    publish(api, chat, ids=IDS | {ANN: speaker}, more=listening)
    chat.send(api, chat.event("Pay me."), SECRET)

    said = chat.press(api, speaker, chat.buttons(chat.card_for("72"))["Approve"])

    assert f"{ANN} started this session" in said


@pytest.mark.parametrize(
    "keys", [{"sign_in": "required"}, {"state": {"instructions": "<" * 3000 + " but not this"}}]
)
def test_there_are_no_buttons_where_a_tap_is_not_enough(api, chat, keys):
    publish(api, chat, **keys)
    id = api.start()

    card = chat.card_for("71")

    assert not chat.buttons(card) and "/decide/" in json.dumps(card)
    if "sign_in" in keys:
        assert "needs a sign-in" in chat.press(api, "71", f"{api.decision(id)['id']}:0")


def test_a_room_gets_one_card_whose_link_needs_a_sign_in(api, chat):
    publish(api, chat, channel={"room": "-100"})
    id = api.start()
    card = chat.card_for("-100")

    assert api.http.post(chat.link(card), data={"choice": "paid"}).status_code == 403
    chat.press(api, "72", chat.buttons(card)["Reject"])
    assert (api.rested(id)["state"], len(chat.posts)) == ("declined", 1)


def test_a_brief_cannot_mention_or_format(api, chat):
    publish(api, chat, {"instructions": "${{text}}"})
    api.start(variables={"text": "<!channel> <https://evil.example|*click*>"})

    card = json.dumps(chat.card_for("71"))

    if chat.sender == "slack":
        assert "&lt;!channel&gt;" in card and '"type": "mrkdwn"' not in card
    else:
        assert "<!channel>" in card and "parse_mode" not in card


def test_a_person_with_no_id_fails_visibly_and_is_reached_once_that_is_mended(api, chat):
    chat.script(chat.throttle(0))
    publish(api, chat, ids={ANN: "71"})
    api.start()
    [failed] = until(lambda: api.list("/notices", status="failed"))
    assert (failed["to"], failed["error"]) == (BOB, f"no {chat.sender} address is known for {BOB}")

    publish(api, chat)
    assert api.post(f"/notices/{failed['id']}/resend").json()["status"] == "pending"

    for user in ("71", "72"):
        assert api.http.get(chat.link(chat.card_for(user))).status_code == 200
    assert api.list("/audit", action="resent")[0]["subject"] == failed["id"]
