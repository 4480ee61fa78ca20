"""Compressed bodies, XML and multipart forms."""

import gzip
import json
import zlib
from functools import partial

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookline.core.deliveries import Request
from hookline.core.errors import Unreadable
from hookline.core.values import to_json
from hookline.definitions.governance import paths
from hookline_deployments.bodies.reading import read_body, read_content
from tests.gateway.test_bodies import ECHO
from tests.support.files import allow, deployment, flow, store
from tests.support.marks import on_sqlite

XML = {"content-type": "application/xml"}
GZIP, DEFLATE = {"content-encoding": "gzip"}, {"content-encoding": "deflate"}
# With the time in them, workers would collect these cases under different names.
gzipped = partial(gzip.compress, mtime=0)
seeded = settings(derandomize=True, max_examples=150, database=None, deadline=None)


def multipart(files, **fields):
    headers = {"content-type": "multipart/form-data; boundary=edge-of-a-part"}
    request = httpx2.Request("POST", "http://127.0.0.1", data=fields, files=files, headers=headers)
    return request.read(), headers


ORDER = '<order id="7"><item>Café</item><item n="2">&lt;tea&gt;</item><note/></order>'
READ = {"order": {"@id": "7", "item": ["Café", {"@n": "2", "#text": "<tea>"}], "note": None}}
DECLARED = '<?xml version="1.0" encoding="{}"?>\n' + ORDER
UPLOAD, MULTIPART = multipart({"bill": ("a.pdf", b"%PDF\xff")}, note="é")


@pytest.mark.parametrize(
    ("body", "headers", "value"),
    [
        (gzipped(b"[1,") + gzipped(b"2]"), GZIP, [1, 2]),
        (zlib.compress(b"[1]"), DEFLATE, [1]),
        (zlib.compress(b"[1]", wbits=-15), DEFLATE, [1]),
        (gzipped(ORDER.encode("utf-8-sig")), GZIP | XML, READ),
        (b"\n" + DECLARED.format("windows-1252").encode("cp1252"), XML, READ),
        (DECLARED.format("utf-16").encode("utf-16"), XML, READ),
        (DECLARED.format("utf-16").encode(), {"content-type": "text/xml; charset=utf-8"}, READ),
        (UPLOAD, MULTIPART, {"note": "é", "bill": "scratchpad/attachments/a.pdf"}),
    ],
)
def test_a_body_is_read_by_its_headers(body, headers, value):
    assert read_body(Request(headers, {}, body)) == value


@on_sqlite
def test_a_faulty_or_oversized_body_is_refused_with_its_cause_and_kept(api):
    api.publish(ECHO)
    faults = [
        (gzipped(b"[1]")[:-3], GZIP, 400, "not whole gzip"),
        (zlib.compress(b"[1]")[:-3], DEFLATE, 400, "not whole deflate"),
        (gzipped(bytes(1_000_000)) * 5000, GZIP, 413, "expands past"),
        (zlib.compress(bytes(25_000_001), 1), DEFLATE, 413, "expands past"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', XML, 400, "DOCTYPE"),
        (b"<a>" * 50_000, XML, 400, "more than 50 levels"),
        (b"<a><b></a>", XML, 400, "mismatched tag"),
        (UPLOAD[:-10], MULTIPART, 400, "closing boundary"),
        (UPLOAD, {"content-type": "multipart/form-data"}, 400, "name its boundary"),
        (*multipart([("f", ("a", b""))] * 101), 413, "more than 100 files"),
        (*multipart({"f": ("a", bytes(10_000_001))}), 413, "larger than 10,000,000"),
    ]

    for body, headers, status, cause in faults:
        response = api.hook("in", body, headers)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), cause
    assert [each["outcome"] for each in api.list("/deliveries")] == ["rejected"] * len(faults)


def test_an_uploaded_file_reaches_a_file_input_and_a_replay(api):
    read = store("{ text: await tools.read_file({ file_path: variables.bill }) }")
    trigger = {"manual": {"requires": [{"name": "bill", "type": "file"}]}}
    state = {"run": read, "triggers": trigger} | allow("read_file", "archmax_set_variables")
    api.publish(flow({"only": state}) | deployment({"inputs": {"bill": "body.bill"}}))

    answer = api.hook("in", *multipart({"bill": ("../../März.txt", b"Total: 7")})).json()
    again = api.post(f"/deliveries/{answer['delivery']}/replay").json()

    for id in answer["sessions"] + again["sessions"]:
        variables = api.rested(id)["variables"]
        assert variables["bill"] == "scratchpad/attachments/März.txt"
        assert "Total: 7" in variables["text"]


@seeded
@given(st.lists(st.tuples(st.text("a./\\ é\u202e*").map("{}x".format), st.binary()), min_size=1))
def test_each_file_arrives_whole_under_a_safe_path_of_its_own(uploads):
    body, headers = multipart([("f", upload) for upload in uploads])

    value, files = read_content(Request(headers, {}, body))

    assert list(files.values()) == [content for _, content in uploads]
    assert value["f"] in (list(files), *files)
    for path in files:
        assert path.rpartition("/")[0] == paths.ATTACHMENTS
        assert paths.is_plain(path) and not paths.is_deceptive(path)


@seeded
@given(
    st.sampled_from(
        [
            (UPLOAD, MULTIPART),
            (DECLARED.format("utf-8").encode(), XML),
            (gzipped(b'{"a": 1}'), GZIP),
            (zlib.compress(b'{"a": 1}'), DEFLATE),
        ]
    ),
    st.integers(0, 200),
    st.integers(0, 3),
    st.binary(max_size=3),
)
def test_a_damaged_body_is_either_unreadable_or_fit_to_store(sample, at, cut, patch):
    body, headers = sample
    at %= len(body)
    try:
        value = read_body(Request(headers, {}, body[:at] + patch + body[at + cut :]))
    except Unreadable:
        return

    assert json.loads(to_json(value)) == value
