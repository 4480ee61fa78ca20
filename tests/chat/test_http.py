"""A team's own front end."""

import json
import threading
from contextlib import contextmanager

from tests.chat.support import APPROVAL, ECHO, chat
from tests.support.api import SECRET
from tests.support.cluster import Cluster
from tests.support.files import flow
from tests.support.marks import on_sqlite
from tests.support.models import Reply

BEARER = {"authorization": f"Bearer {SECRET}"}


def post(api, body, **options):
    return api.hook("in", body, BEARER, sign=False, **options)


@contextmanager
def stream(api, method, headers=None, **options):
    """Its events, each as a name, its data and its id."""

    def events(lines):
        fields = {}
        for line in lines:
            if line:
                fields.update([line.split(": ", 1)])
            elif "data" in fields:
                yield fields["event"], json.loads(fields.pop("data")), fields.get("id")

    url = f"{api.server.url}/hooks/{api.name}/in"
    headers = BEARER | {"accept": "text/event-stream"} | (headers or {})
    with api.http.stream(method, url, headers=headers, **options) as response:
        assert response.status_code == 200, response.read()
        yield events(response.iter_lines())


def ask(api, text, headers=None, **body):
    with stream(api, "POST", headers, json={"text": text} | body) as events:
        return list(events)


def gist(events):
    return [data.get("text") or data["status"] for name, data, _ in events if name != "receipt"]


def converse(api):
    first = ask(api, "Pay me")
    receipt = first[0][1]
    assert gist(first) == ["I will ask.", "awaiting_decision"]

    resumed, thread = {"last-event-id": first[-1][2]}, {"threadId": receipt["threadId"]}
    with stream(api, "GET", resumed, params=thread) as events:
        api.decide(receipt["sessions"][0], "paid")
        assert gist([next(events), next(events)]) == ["Paid.", "completed"]
    assert gist(ask(api, "Once more", **thread)) == ["I will ask.", "awaiting_decision"]


def test_a_post_streams_its_replies_and_a_get_brings_later_ones(api, publish):
    publish(None, APPROVAL)
    converse(api)


def test_streams_work_with_gateway_and_runtime_apart(tmp_path, postgres):
    with Cluster(tmp_path, {"HOOKLINE_DATABASE_URL": postgres.new_database()}) as cluster:
        cluster.publish(flow(APPROVAL) | chat(sender="http"))
        cluster.serve("runtime")
        converse(cluster.gateway())


@on_sqlite
def test_a_made_up_thread_is_the_same_for_a_repeat_and_a_replay(api, publish):
    publish(None)

    first, again = (post(api, {"text": "Hi"}, key="k").json() for _ in range(2))
    keyless = post(api, {"text": "Hi"}).json()

    assert first == again and first["threadId"] != keyless["threadId"]
    assert (
        api.post(f"/deliveries/{keyless['delivery']}/replay").json()["sessions"]
        == keyless["sessions"]
    )
    api.rested(post(api, {"text": "Later", "threadId": first["threadId"]}).json()["sessions"][0])
    assert gist(ask(api, "Hi", {"idempotency-key": "k"})) == ["Hi", "completed"]


@on_sqlite
def test_a_stream_holds_the_replies_to_its_own_message_alone(api, publish):
    slow = Reply("First.", gate=threading.Event())
    publish(None, {"a": {}}, slow, "Second.")

    with (
        stream(api, "POST", json={"text": "1", "threadId": "t"}) as one,
        stream(api, "POST", json={"text": "2", "threadId": "t"}) as two,
    ):
        slow.gate.set()
        assert (gist(one), gist(two)) == (["First.", "completed"], ["Second.", "completed"])


@on_sqlite
def test_a_stream_waits_for_flow_control_and_ends_when_no_route_fires(api, publish):
    publish(None, route={"when": 'text != "No"', "debounce": {"for": "200ms"}})

    assert gist(ask(api, "Yes", threadId="t")) == ["Yes", "completed"]
    assert gist(ask(api, "Again", threadId="t")) == ["Again", "completed"]
    assert [name for name, _, _ in ask(api, "No")] == ["receipt"]


@on_sqlite
def test_the_secret_reaches_no_other_sessions_text(api, publish):
    publish(None, ECHO, files=chat(name="other", sender="http"))
    body = {"text": "Private", "threadId": "t"}
    [session] = api.hook("other", body, BEARER, sign=False).json()["sessions"]
    api.rested(session)

    assert gist(ask(api, "Tell me", threadId="t")) == ["completed"]
    assert [event["text"] for event in api.events(session, "user_message")] == ["Private"]


@on_sqlite
def test_a_route_with_its_own_key_is_followed_by_session_and_thread(api, publish):
    publish(None, route={"key": "user.id"})
    ask(api, "Elsewhere", threadId="a", user="ann")
    [session] = ask(api, "Here", threadId="b", user={"id": "ann"})[0][1]["sessions"]

    with stream(api, "GET", params={"threadId": "b", "session": session}) as events:
        assert gist([next(events)]) == ["Here"]


@on_sqlite
def test_bad_requests_are_refused(api, publish):
    publish(None)
    url, thread = f"{api.server.url}/hooks/{api.name}/in", {"threadId": "t"}

    for body in ([], {"text": " "}, {"text": "a", "threadId": 1}, {"text": "a", "user": [1]}):
        assert post(api, body).status_code == 422
    assert api.hook("in", {"text": "a"}).status_code == 401
    assert api.http.get(url, params=thread).status_code == 401
    assert api.http.get(url, headers=BEARER).status_code == 422
    assert (
        api.http.get(url, params=thread, headers=BEARER | {"last-event-id": "?"}).status_code == 422
    )
