"""What Slack's and Telegram's events start, and how replies are posted."""

import signal
import threading
import time

import pytest

from tests.chat.support import ECHO, chat, settled, tell
from tests.support.awkward import LONG
from tests.support.cluster import metric
from tests.support.files import flow
from tests.support.http_server import Answer
from tests.support.marks import on_sqlite
from tests.support.waiting import until

PARAGRAPHS = [letter * 3000 for letter in "abc"]


def test_a_slack_thread_is_a_session_and_gets_its_replies(api, publish, slack):
    publish(slack)

    first = tell(api, slack, "<@U0BOT> Hello", ts="1.5", thread_ts=None)
    assert tell(api, slack, "a &lt; b <!channel> <https://x.test|y>", thread_ts="1.5") == first

    assert slack.texts(2) == ["Hello", "a &lt; b &lt;!channel&gt; &lt;https://x.test|y&gt;"]
    off = dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), False)
    assert slack.posts[0] == {"channel": "C1", "thread_ts": "1.5", "text": "Hello"} | off
    session = api.rested(first)
    assert session["key"] == "T1:C1:1.5"
    assert session["variables"]["triggers"][0]["user"] == {"id": "U1", "email": None}
    assert tell(api, slack, "Another", thread_ts=None) != first


def test_a_telegram_chat_or_topic_is_a_session_and_gets_its_replies(api, publish, telegram):
    publish(telegram)

    first = tell(api, telegram, "<b>Hello</b>")
    assert tell(api, telegram, "😀" * 2049, message_thread_id=3) == first
    assert telegram.texts(3) == ["<b>Hello</b>", "😀" * 2048, "😀"]
    assert tell(api, telegram, "Topic", message_thread_id=3, is_topic_message=True) != first

    telegram.texts(4)
    plain = {"chat_id": -100, "link_preview_options": {"is_disabled": True}}
    assert telegram.posts[0] == plain | {"text": "<b>Hello</b>"}
    assert telegram.posts[3] == plain | {"text": "Topic", "message_thread_id": 3}


@on_sqlite
def test_the_top_level_of_a_direct_conversation_is_one_session(api, publish, slack):
    publish(slack)

    sessions = {tell(api, slack, text, channel="D1", thread_ts=None) for text in "ab"}

    assert (len(sessions), slack.texts(2)) == (1, ["a", "b"])
    assert not any("thread_ts" in post for post in slack.posts)


@on_sqlite
@pytest.mark.parametrize("route", [{}, {"when": 'body.event.type == "app_mention"'}])
def test_a_mention_and_its_retries_are_answered_once_in_either_order(api, publish, slack, route):
    publish(slack, route=route)

    for ts, types in (("2.1", ["message", "app_mention"]), ("2.2", ["app_mention", "message"])):
        for event in [slack.event(ts, type=type, ts=ts) for type in types] * 2:
            assert slack.send(api, event).status_code == 200

    [session] = api.list("/sessions")
    assert [reply["text"] for reply in settled(api, session["id"])] == ["2.1", "2.2"]


@on_sqlite
def test_what_is_no_persons_message_is_stored_with_the_reason(api, publish, slack, telegram):
    cases = [
        (slack, slack.event("a", bot_id="B1"), "a bot's message"),
        (slack, slack.event("a", user=slack.bot), "a bot's message"),
        (slack, slack.event("", subtype="message_changed"), "an edit"),
        (slack, slack.event("a", type="app_mention", edited={"ts": "3.1"}), "an edit"),
        (slack, slack.event("", subtype="message_deleted"), "a deletion"),
        (slack, slack.event("a", subtype="channel_join"), "a join"),
        (slack, slack.event(" "), "no text"),
        (slack, slack.event("a", channel=[1]), "no user, channel"),
        (slack, [], "not a message"),
        (telegram, telegram.event("a", "edited_message"), "an edit"),
        (telegram, telegram.event("a", **{"from": {"is_bot": True}}), "a bot's message"),
        (telegram, telegram.event(None, new_chat_members=[]), "a join"),
        (telegram, {"update_id": 99, "message": 1}, "no message"),
    ]
    for bot, event, reason in cases:
        publish(bot)
        receipt = bot.send(api, event).json()
        assert receipt["sessions"] == []
        assert reason in api.request("GET", f"/deliveries/{receipt['delivery']}").text


@on_sqlite
def test_a_bot_needs_a_usable_token_and_events_need_the_secret(api, publish, bot):
    for keys, words in [({"token": None}, "this key is required"), ({}, "is not set")]:
        detail = api.try_publish(flow(ECHO) | chat(**bot.keys | keys)).json()["detail"]
        assert "source.token" in detail and words in detail
    publish(bot)

    assert bot.send(api, bot.event("Hello"), "another-secret").status_code == 401


@on_sqlite
def test_a_429_is_obeyed_and_repeats_no_earlier_part(api, publish, bot):
    publish(bot)
    times = []

    def timed(answer):
        return lambda request: times.append(time.monotonic()) or answer(request)

    bot.script(bot.accept, timed(lambda _: bot.throttle(2)), timed(bot.accept))
    tell(api, bot, "\n\n".join(PARAGRAPHS))

    assert (bot.texts(3), len(bot.requests)) == (PARAGRAPHS, 4)
    assert times[1] - times[0] >= 2


@on_sqlite
def test_an_outage_is_retried_and_a_refusal_is_final_and_shows_no_token(api, publish, bot):
    publish(bot)
    labels = {"kind": "reply", "fate": "abandoned"}
    before = metric(api.server, "hookline_outbox_failures_total", **labels)
    bot.script(Answer("Bad gateway", 502), bot.refusal(f"not_found {bot.token}"))

    tell(api, bot, "Lost")
    lost, sent = settled(api, tell(api, bot, "Next"))

    assert (lost["status"], lost["attempts"], sent["status"]) == ("failed", 2, "sent")
    assert "not_found" in lost["error"]
    assert "token-for-tests" not in lost["error"] + api.server.output
    assert metric(api.server, "hookline_outbox_failures_total", **labels) == before + 1


def test_a_reply_outlives_a_kill_between_its_commit_and_its_sending(up, slack):
    api = up(flow(ECHO) | chat(**slack.keys), HOOKLINE_SECRET_BOT=slack.token, HOOKLINE_LEASE="1s")
    slack.script(slack.accept, Answer(gate=threading.Event()))
    session = tell(api, slack, "\n\n".join(PARAGRAPHS))
    until(lambda: len(slack.requests) == 2)

    api.server.stop(signal.SIGKILL)
    api.server.start()

    assert [reply["status"] for reply in settled(api, session)] == ["sent"] * 3
    assert slack.texts(3) == PARAGRAPHS


@pytest.mark.parametrize("api", ["postgres"], indirect=True)
def test_a_thread_whose_id_is_too_long_for_a_key_is_rejected(api, publish, slack):
    publish(slack)

    answer = slack.send(api, slack.event("Hello", thread_ts=LONG))

    assert answer.status_code == 200
    assert "a key has at most 500 characters" in answer.json()["rejected"][0]["reason"]
