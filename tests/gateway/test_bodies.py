"""Whatever a sender posts is stored safely or refused clearly."""

import json
import socket
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookline.core.deliveries import Request
from hookline.core.errors import Unreadable
from hookline.core.values import to_json
from hookline_deployments.bodies.reading import read_body
from tests.support.files import deployment, flow, store

ECHO = flow({"only": {"run": store("{ seen: variables.given }")}}) | deployment(
    {"inputs": {"given": "body"}}
)
JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
CAFE = '{"name": "Café"}'


def nested(depth):
    return b"[" * depth + b"]" * depth


@pytest.mark.parametrize(
    ("content_type", "body", "seen"),
    [
        ("text/plain", CAFE.encode(), {"name": "Café"}),
        ("", CAFE.encode(), {"name": "Café"}),
        (FORM, CAFE.encode(), {"name": "Café"}),
        ("application/json; charset=UTF-8", CAFE.encode("utf-8-sig"), {"name": "Café"}),
        ('Application/JSON; charset="iso-8859-1"', CAFE.encode("latin-1"), {"name": "Café"}),
        ("application/vnd.api+json;charset=utf-16", CAFE.encode("utf-16"), {"name": "Café"}),
        (
            FORM,
            b"name=Caf%C3%A9+x&tag=a&tag=b&none=&nul=%00",
            {"name": "Café x", "tag": ["a", "b"], "none": "", "nul": "\ufffd"},
        ),
        ("text/plain", b"[INFO] disk\0 full", "[INFO] disk\ufffd full"),
        (JSON, b"", None),
        (
            JSON,
            rb'{"a\u0000": "x\u0000y", "b": "\ud800", "c": "\ud83d\ude00"}',
            {"a\ufffd": "x\ufffdy", "b": "\ufffd", "c": "😀"},
        ),
        (JSON, b'{"text": "line\\u2028\\nend"}', {"text": "line\u2028\nend"}),
    ],
)
def test_a_body_as_senders_really_write_it_reaches_the_script(api, content_type, body, seen):
    api.publish(ECHO)

    session = api.rested(api.fire("in", body, headers={"content-type": content_type}))

    assert (session["status"], session["variables"]["seen"]) == ("completed", seen)


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (b'{"a": ', {}, "malformed"),
        (b'{"a": "\0"}', {}, "malformed"),
        (b'{"a": 1e999}', {}, "1e999 is out of range"),
        (b'{"a": 1e999}', {"content-type": "text/plain"}, "1e999 is out of range"),
        (b'{"a": NaN}', {}, "NaN is out of range"),
        (b"9" * 5000, {}, "too many digits"),
        (nested(101), {}, "more than 100 levels"),
        (nested(200_000), {}, "more than 100 levels"),
        (b'"\xff\xfe"', {}, "not text in the charset 'utf-8'"),
        (b"{}", {"content-type": "text/plain; charset=klingon"}, "klingon"),
        (b"a-b", {"content-type": "text/plain; charset=punycode"}, "charset 'punycode'"),
        (b"{}", {"content-encoding": "br"}, "'br' is not supported"),
        (b"a&" * 20_000, {"content-type": FORM}, "more than 10,000 fields"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_body_gets_400_with_its_cause_and_is_kept(api, body, headers, cause):
    api.publish(ECHO)

    response = api.hook("in", body, headers)

    assert response.status_code == 400
    assert cause in response.json()["detail"]
    delivery = api.get(f"/deliveries/{response.json()['delivery']}")
    assert (delivery["outcome"], delivery["body"]) == ("rejected", body.decode(errors="replace"))


def test_values_at_the_limits_pass_through_whole(api):
    api.publish(ECHO)
    deep, large = api.fire("in", nested(100)), api.fire("in", {"n": 10**30})

    assert api.rested(deep)["variables"]["seen"] == json.loads(nested(100))
    assert api.rested(large)["variables"]["given"] == {"n": 10**30}
    assert len(api.events(deep)) == 3


def test_a_body_near_the_limit_runs(api):
    measure = store("{ length: variables.triggers[0].body.text.length }")
    api.publish(flow({"only": {"run": measure}}) | deployment())

    id = api.fire("in", {"text": "x" * 24_000_000})

    assert api.rested(id)["variables"]["length"] == 24_000_000


def test_a_body_declared_past_the_limit_is_refused_before_it_is_sent(api):
    api.publish(ECHO)
    with socket.create_connection(
        ("127.0.0.1", urlsplit(api.server.url).port), timeout=30
    ) as connection:
        connection.sendall(
            f"POST /hooks/{api.name}/in HTTP/1.1\r\n".encode() + b"Content-Length: 25000001\r\n\r\n"
        )

        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_chunked_body_past_the_limit_is_refused(api):
    api.publish(ECHO)

    response = api.http.post(
        f"{api.server.url}/hooks/{api.name}/in", content=iter([b" " * 1_000_000] * 26)
    )

    assert response.status_code == 413
    assert "25,000,000 bytes" in response.json()["detail"]


_FRAGMENTS = [
    *'{}[]",:\\ 1e9-.u=&%',
    "\\u0000",
    "\\ud800",
    "\\udc00",
    "é",
    "\0",
    "null",
    "%ff",
    "+AGE-",
    "+2AA-",
]


@settings(derandomize=True, max_examples=500, database=None)
@given(
    st.lists(st.sampled_from(_FRAGMENTS)).map(lambda parts: "".join(parts).encode()) | st.binary(),
    st.sampled_from([JSON, FORM, "text/plain"]),
    st.sampled_from(["utf-8", "utf-16", "utf-7", "latin-1", "unicode_escape", "hex", "idna", "\0"]),
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_any_body_is_either_unreadable_or_fit_to_store(body, media_type, charset):
    try:
        value = read_body(Request({"content-type": f"{media_type}; charset={charset}"}, {}, body))
    except Unreadable as refusal:
        value = str(refusal)

    assert json.loads(to_json(value)) == value
    assert "\0" not in json.dumps(value).replace("\\\\", "").replace("\\u0000", "\0")
