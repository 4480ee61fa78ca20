"""Which of a session's words go to its thread."""

import threading

from hookline_runtime.chat_replies import APOLOGY
from hookline_runtime.machine.replies import STILL_WAITING
from tests.chat.support import APPROVAL, ECHO, say, settled, tell
from tests.support.files import allow, flow
from tests.support.marks import on_sqlite
from tests.support.models import Reply, call
from tests.support.waiting import until

pytestmark = on_sqlite


def texts(api, session):
    return [reply["text"] for reply in settled(api, session)]


def test_each_rest_sends_only_what_is_new(api, publish, slack):
    publish(slack, APPROVAL)

    session = tell(api, slack, "Pay me")
    api.rested(session)
    api.rested(tell(api, slack, "Well?"))
    api.decide(session, "paid")

    assert texts(api, session) == slack.texts(3) == ["I will ask.", STILL_WAITING, "Paid."]


def test_what_is_said_after_a_timer_reaches_the_thread(api, publish, slack):
    wait = "await tools.archmax_wait({ reason: 'Soon.', until: '50ms' });"
    publish(slack, {"a": {"run": f"if (trigger == 'timeout') {say('`Time.`')} else {wait}"}})

    tell(api, slack, "Remind me")

    assert slack.texts(1) == ["Time."]


def test_a_draft_that_was_sent_back_or_never_checked_is_not_sent(api, publish, slack):
    ok, again = '{"verdict": "ok"}', '{"verdict": "correct", "reason": "Be kind."}'
    never = Reply(ok, gate=threading.Event())
    states = {"a": {"after": {"rubric": {"instructions": "Is it kind?", "max_iterations": 1}}}}
    publish(slack, states, "Rude.", again, "Kind.", ok, "Unchecked.", never)

    session = tell(api, slack, "Hello")
    api.rested(session)
    tell(api, slack, "Again")
    until(lambda: "Unchecked." in [e["text"] for e in api.events(session, "assistant_message")])
    api.post(f"/sessions/{session}/cancel")
    never.gate.set()

    assert texts(api, session) == ["Kind."]


def test_only_a_messages_turn_apologises_but_any_turn_speaks(api, publish, slack):
    run = "if (!variables.news) throw Error('Internal detail.');" + say("variables.news")
    publish(slack, {"a": {"run": run}})

    session = tell(api, slack, "Hello")
    api.rested(session)
    assert api.say(session, message="From the API")["status"] == "rejected"
    api.say(session, variables={"news": "It has shipped."})

    assert texts(api, session) == [APOLOGY, "It has shipped."]


def test_a_child_speaks_only_through_its_parent(api, publish, slack):
    replies = call("archmax_workflow_child"), "It is with finance.", "Not yet.", "All paid."
    publish(slack, {"a": allow("archmax_workflow_child")}, *replies, files=flow(APPROVAL, "child"))

    session = tell(api, slack, "Pay me")
    api.rested(session)
    api.rested(tell(api, slack, "Well?"))
    api.decide(session, "paid")

    assert texts(api, session) == slack.texts(3) == list(replies[1:])


def test_a_route_may_ignore_messages_once_its_session_has_finished(api, publish, slack):
    publish(slack, ECHO, route={"on_finished": "ignore"})

    api.rested(tell(api, slack, "One"))
    session = tell(api, slack, "Two")

    until(lambda: api.events(session, "dropped"))
    assert texts(api, session) == ["One"]
