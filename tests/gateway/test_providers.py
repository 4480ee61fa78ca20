"""Each provider's check, identity, handshake and answer. Official SDKs sign where there is one."""

import base64
import hashlib
import hmac
import json
import time
from urllib.parse import urlencode

import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent
from nacl.signing import SigningKey
from slack_sdk.signature import SignatureVerifier
from twilio.request_validator import RequestValidator

from tests.gateway.test_senders import EVENT, WHSEC, standard_headers
from tests.support.api import SECRET
from tests.support.files import TRIVIAL, deployment
from tests.support.marks import on_sqlite
from tests.support.waiting import until

FORM = {"content-type": "application/x-www-form-urlencoded"}
BEARER = {"authorization": f"Bearer {SECRET}"}
SEED = "07" * 32
PUBLIC_KEY = SigningKey(bytes.fromhex(SEED)).verify_key.encode().hex()
TEAMS = base64.b64encode(b"the security token").decode()


def mac(body, key=SECRET):
    return hmac.digest(key if isinstance(key, bytes) else key.encode(), body, "sha256")


def as_bytes(body):
    return body.encode() if isinstance(body, str) else json.dumps(body).encode()


def v0(body, secret, age):
    at = str(int(time.time()) - age)
    return at, SignatureVerifier(secret).generate_signature(timestamp=at, body=body)


def slack(body, secret=SECRET, age=0):
    at, signature = v0(as_bytes(body), secret, age)
    return as_bytes(body), {"x-slack-request-timestamp": at, "x-slack-signature": signature}


def zoom(body, secret=SECRET, age=0):
    at, signature = v0(as_bytes(body), secret, age)
    return as_bytes(body), {"x-zm-request-timestamp": at, "x-zm-signature": signature}


def discord(body, secret=PUBLIC_KEY, age=0):
    key = SigningKey(bytes.fromhex(SEED if secret == PUBLIC_KEY else "08" * 32))
    at = str(int(time.time()) - age)
    signature = key.sign(at.encode() + as_bytes(body)).signature.hex()
    return as_bytes(body), {"x-signature-timestamp": at, "x-signature-ed25519": signature}


def linear(body, secret=SECRET, age=0):
    body = as_bytes(body | {"webhookTimestamp": int(time.time() - age) * 1000})
    labels = {"linear-delivery": "d1", "linear-event": "Issue"}
    return body, labels | {"linear-signature": mac(body, secret).hex()}


def shopify(body, secret=SECRET):
    signature = base64.b64encode(mac(as_bytes(body), secret)).decode()
    labels = {"x-shopify-webhook-id": "w1", "shopify-topic": "orders/paid"}
    return as_bytes(body), labels | {"x-shopify-hmac-sha256": signature}


def meta(body, secret=SECRET):
    return as_bytes(body), {"x-hub-signature-256": "sha256=" + mac(as_bytes(body), secret).hex()}


def teams(body, secret=TEAMS):
    signature = base64.b64encode(mac(as_bytes(body), base64.b64decode(secret))).decode()
    return as_bytes(body), {"authorization": f"HMAC {signature}"}


def gitlab(body, secret=SECRET):
    labels = {"idempotency-key": "k1", "x-gitlab-event": "Push Hook"}
    return as_bytes(body), labels | {"x-gitlab-token": secret}


def telegram(body, secret=SECRET):
    return as_bytes(body), {"x-telegram-bot-api-secret-token": secret}


def graph(*items, secret=SECRET):
    items = [{"clientState": secret} | item for item in items]
    return as_bytes({"value": items, "validationTokens": ["a.b.c"]}), {}


def cloudevents(body, secret=SECRET):
    kind = "cloudevents-batch" if isinstance(body, list) else "cloudevents"
    headers = {"authorization": f"Bearer {secret}", "content-type": f"application/{kind}+json"}
    return as_bytes(body), headers


def whatsapp(*values):
    changes = [{"field": "messages", "value": value} for value in values]
    return {"object": "whatsapp_business_account", "entry": [{"id": "1", "changes": changes}]}


def change(etag):
    data = {"@odata.etag": etag} if etag else {}
    return {"subscriptionId": "s", "resource": "r", "changeType": "updated", "resourceData": data}


def cloud_event(id, source="/shop"):
    return {"specversion": "1.0", "id": id, "source": source, "type": "order.paid"}


MENTION = {"type": "event_callback", "event_id": "Ev1", "event": {"type": "app_mention"}}
# For each: how it signs, its secret, a payload, its event, and its id where that is no digest.
CASES = {
    "gitlab": (gitlab, SECRET, {"a": 1}, "Push Hook", "k1"),
    "slack": (slack, SECRET, MENTION, "app_mention", "Ev1"),
    "shopify": (shopify, SECRET, {"a": 1}, "orders/paid", "w1"),
    "linear": (linear, SECRET, {"a": 1}, "Issue", "d1"),
    "meta": (meta, SECRET, whatsapp({"messages": [{"id": "m1"}]}), "messages", "m1"),
    "zoom": (zoom, SECRET, {"event": "meeting.ended"}, "meeting.ended", None),
    "graph": (graph, SECRET, change("1"), "updated", None),
    "teams": (teams, TEAMS, {"type": "message", "id": "1"}, "message", "1"),
    "discord": (discord, PUBLIC_KEY, {"type": 2, "id": "i1"}, "2", "i1"),
    "telegram": (telegram, SECRET, {"update_id": 7, "message": {}}, "message", "7"),
    "cloudevents": (cloudevents, SECRET, cloud_event("e1"), "order.paid", "/shop e1"),
}


def serve(api, sender, *routes, **keys):
    api.set_secrets(hook=CASES.get(sender, (None, SECRET))[1])
    api.publish(TRIVIAL | deployment(*routes, sender=sender, **keys))


def url_of(api, name="in"):
    return f"{api.server.url}/hooks/{api.name}/{name}"


def post(api, body, headers, name="in", **query):
    headers = {"content-type": "application/json"} | headers
    return api.http.post(url_of(api, name), content=body, headers=headers, params=query)


def stored(api):
    """Oldest first."""
    return [api.get(f"/deliveries/{each['id']}") for each in reversed(api.list("/deliveries"))]


def seen(api, session):
    return api.rested(session)["variables"]["given"]


GIVEN = {"inputs": {"given": "body"}}


def test_each_provider_fires_once_with_either_secret_and_never_with_another(api):
    files = dict(TRIVIAL)
    for name, (_, secret, *_) in CASES.items():
        api.set_secrets(**{name: secret}, old="ab" * 32)
        files |= deployment(name=name, sender=name, secret=[{"secret": "old"}, {"secret": name}])
    api.publish(files)

    for name, (sign, secret, body, _, _) in CASES.items():
        request = sign(body, secret=secret)
        assert post(api, *sign(body, secret="d3Jvbmc="), name).status_code == 401, name
        assert post(api, b"{}", {}, name).status_code == 401, name
        assert [post(api, *request, name).status_code for _ in range(2)] == [200, 200], name

    until(lambda: len(api.list("/sessions")) >= len(CASES))
    deliveries = stored(api)
    assert sorted(each["deployment"] for each in deliveries) == sorted(CASES)
    for delivery in deliveries:
        sign, secret, body, event, id = CASES[delivery["deployment"]]
        assert (delivery["event"], delivery["outcome"]) == (event, "fired")
        assert delivery["sender_id"] == (id or delivery["sender_id"])
        assert secret not in json.dumps(delivery)
        assert not any("signature" in h or "hmac" in h for h in set(delivery["headers"]) - TIMES)


TIMES = {"x-signature-timestamp"}


@on_sqlite
@pytest.mark.parametrize("name", ["slack", "shopify", "linear", "meta", "zoom", "teams", "discord"])
def test_a_changed_body_or_a_garbled_signature_is_refused(api, name):
    serve(api, name)
    body, headers = CASES[name][0](CASES[name][2])

    assert post(api, body + b" ", headers).status_code == 401
    assert post(api, body, dict.fromkeys(headers, b"\xe9\xb2")).status_code == 401


@on_sqlite
@pytest.mark.parametrize(
    ("name", "limit"), [("slack", 300), ("linear", 60), ("zoom", 7200), ("discord", 900)]
)
def test_a_signature_has_an_age_limit(api, name, limit):
    serve(api, name)
    sign, _, body, *_ = CASES[name]

    for age in (limit + 30, -limit - 30):
        assert f"{limit} s" in post(api, *sign(body, age=age)).json()["detail"]
    assert post(api, *sign(body, age=limit - 30)).status_code == 200


@on_sqlite
def test_gitlab_takes_standard_signatures(api):
    api.set_secrets(hook=WHSEC)
    api.publish(TRIVIAL | deployment(sender="gitlab"))

    assert post(api, EVENT, standard_headers(age=400)).status_code == 401
    assert post(api, EVENT, standard_headers() | {"x-gitlab-token": "other"}).status_code == 200
    assert [(d["sender_id"], "x-gitlab-token" in d["headers"]) for d in stored(api)] == [
        ("msg_1", False)
    ]


@on_sqlite
def test_slack_handshakes_store_nothing_and_an_event_cannot_pass_for_one(api):
    serve(api, "slack")
    body, headers = slack({"type": "url_verification", "challenge": "<b>c"})

    assert post(api, body, {}).status_code == 401
    assert post(api, body, headers).json() == {"challenge": "<b>c"}
    assert post(api, b"ssl_check=1&token=t", FORM).status_code == 200
    assert stored(api) == []
    assert post(api, *slack(MENTION | {"text": "&ssl_check=1&"})).json()["sessions"]


@on_sqlite
@pytest.mark.parametrize(
    ("fields", "event"),
    [
        ({"command": "/pay", "trigger_id": "t1", "token": "legacy"}, "/pay"),
        ({"payload": '{"type": "shortcut", "trigger_id": "t1", "token": "legacy"}'}, "shortcut"),
    ],
)
def test_a_slack_form_gets_an_empty_answer_and_replays_without_its_token(api, fields, event):
    serve(api, "slack", GIVEN)
    body, headers = slack(urlencode(fields))

    response = post(api, body, headers | FORM)

    [delivery] = stored(api)
    assert (response.status_code, response.text, delivery["event"]) == (200, "", event)
    [again] = api.post(f"/deliveries/{delivery['id']}/replay").json()["sessions"]
    assert seen(api, again) == seen(api, delivery["sessions"][0]) == delivery["body"]
    assert "legacy" not in json.dumps(delivery)


@on_sqlite
def test_twilio_signs_the_url_and_every_field(api):
    serve(api, "twilio", GIVEN)
    sign, url = RequestValidator(SECRET).compute_signature, url_of(api) + "?a=b%20c"
    fields = {"MessageSid": "SM1", "MessageStatus": "sent", "Body": "é + ü", "Empty": ""}

    def send(fields, signature, **headers):
        headers = {"x-twilio-signature": signature} | headers
        return api.http.post(url, data=fields, headers=headers)

    assert "HOOKLINE_PUBLIC_URL" in send(fields, sign(url_of(api), fields)).json()["detail"]
    assert send(fields | {"More": ""}, sign(url, fields)).status_code == 401
    response = send(fields, sign(url, fields))
    assert (response.text, response.headers["content-type"][:8]) == ("<Response/>", "text/xml")
    later = fields | {"MessageStatus": "delivered"}
    settings = {"x-twilio-webhooks-signature-settings": "key=k1,algorithm=HMAC_SHA256"}
    no_port = url.replace(api.server.url, "http://127.0.0.1")
    assert send(later, sign(no_port, later, "HMAC_SHA256"), **settings).status_code == 200
    url = url_of(api) + "?MessageSid=SM2&SmsStatus=received"
    assert api.http.get(url, headers={"x-twilio-signature": sign(url, {})}).status_code == 200

    ids = [delivery["sender_id"] for delivery in stored(api)]
    assert sorted(ids) == ["SM1:delivered", "SM1:sent", "SM2:received"]


@on_sqlite
def test_twilio_takes_json_only_under_its_hash(api):
    serve(api, "twilio")
    sign, hash = RequestValidator(SECRET).compute_signature, hashlib.sha256(b"{}").hexdigest()
    headers = {"x-twilio-signature": sign(f"{url_of(api)}?bodySHA256={hash}", {})}

    assert post(api, b"{}", {"x-twilio-signature": sign(url_of(api), {})}).status_code == 401
    assert post(api, b"[]", headers, bodySHA256=hash).status_code == 401
    assert post(api, b"{}", headers, bodySHA256=hash).status_code == 200


@on_sqlite
def test_metas_verify_token_opens_the_handshake_and_signs_nothing(api):
    api.set_secrets(verify="open sesame")
    serve(api, "meta", verify_token={"secret": "verify"})

    def ask(token):
        query = {"hub.mode": "subscribe", "hub.verify_token": token, "hub.challenge": "<b>1"}
        return api.http.get(url_of(api), params=query)

    response = ask("open sesame")
    assert (response.text, response.headers["content-type"][:10]) == ("<b>1", "text/plain")
    assert [ask(token).status_code for token in ("", SECRET)] == [401, 401]
    assert post(api, *meta({}, "open sesame")).status_code == 401
    assert api.http.get(url_of(api)).status_code == 405
    assert stored(api) == []


@on_sqlite
def test_a_meta_batch_is_one_delivery_for_each_message_and_status(api):
    serve(api, "meta")
    first, second = {"id": "m1", "from": "1"}, {"id": "m2", "from": "2"}
    both = {"contacts": [{"wa_id": "1"}, {"wa_id": "2"}], "messages": [first, second]}
    statuses = {"statuses": [{"id": "m0", "status": each} for each in ("sent", "read")]}
    post(api, *meta(whatsapp({"messages": [first]})))

    answer = post(api, *meta(whatsapp(both, statuses, {"errors": []}))).json()

    deliveries = [api.get(f"/deliveries/{id}") for id in answer["deliveries"]]
    assert [each["sender_id"] for each in deliveries] == ["m1", "m2", "m0:sent:", "m0:read:", None]
    assert deliveries[1]["body"] == whatsapp({"contacts": [{"wa_id": "2"}], "messages": [second]})
    assert len(stored(api)) == len(answer["sessions"]) == 5
    assert post(api, *meta(whatsapp({"messages": [first] * 1001}))).status_code == 413


@on_sqlite
def test_zoom_proves_the_secret_only_to_one_who_has_it(api):
    api.set_secrets(old="old")
    serve(api, "zoom", secret=[{"secret": "old"}, {"secret": "hook"}])
    body, headers = zoom({"event": "endpoint.url_validation", "payload": {"plainToken": "p"}})

    assert post(api, body, {}).status_code == 401
    assert post(api, body, headers).json() == {"plainToken": "p", "encryptedToken": mac(b"p").hex()}
    assert stored(api) == []


@on_sqlite
def test_graph_checks_each_item_and_stores_none_of_its_credentials(api):
    serve(api, "graph", GIVEN)

    echo = post(api, b"", {"content-type": "text/plain"}, validationToken="<b> a+b")
    assert (echo.text, echo.headers["content-type"][:10]) == ("<b> a+b", "text/plain")
    for other in ({"clientState": "wrong"}, {"clientState": None}):
        assert post(api, *graph(change("1"), other)).status_code == 401
    assert stored(api) == []

    answer = post(api, *graph(*map(change, ["1", "2", "1", None, None]))).json()

    assert len(answer["sessions"]) == 4
    [again] = api.post(f"/deliveries/{answer['delivery']}/replay").json()["sessions"]
    assert seen(api, again) == {"value": [change("1")]}


@on_sqlite
def test_teams_is_answered_with_a_message(api):
    serve(api, "teams", reply="On it.")

    assert post(api, *teams({"type": "message"})).json() == {"type": "message", "text": "On it."}


@on_sqlite
def test_discord_gets_the_answer_for_each_kind_of_request(api):
    serve(api, "discord")

    assert post(api, *discord({"type": 1})).json() == {"type": 1}
    assert post(api, *discord({"type": 0})).status_code == 204
    assert stored(api) == []
    assert post(api, *discord({"type": 2, "id": "1"})).json() == {"type": 5}
    assert post(api, *discord({"type": 1, "event": {"type": "QUEST"}})).status_code == 204
    assert sorted(delivery["event"] for delivery in stored(api)) == ["2", "QUEST"]


@on_sqlite
@pytest.mark.parametrize("mode", [to_binary_event, to_structured_event])
def test_a_cloud_event_reads_the_same_in_either_mode(api, mode):
    serve(api, "cloudevents", GIVEN)
    attributes = cloud_event("é 100%") | {"datacontenttype": "application/json"}
    message = mode(CloudEvent(dict(attributes), {"total": 7}))

    [session] = post(api, message.body, message.headers, access_token=SECRET).json()["sessions"]

    assert seen(api, session).items() >= (attributes | {"data": {"total": 7}}).items()
    assert SECRET not in json.dumps(stored(api))


@on_sqlite
def test_cloudevents_consents_splits_batches_and_keeps_what_is_faulty(api):
    serve(api, "cloudevents", GIVEN)

    consent = api.http.options(url_of(api), headers={"webhook-request-origin": "a.example"})
    assert consent.headers["webhook-allowed-origin"] == "a.example"
    assert post(api, *cloudevents([])).json()["deliveries"] == []
    assert "lacks specversion" in post(api, b"{}", BEARER).json()["detail"]

    answer = post(api, *cloudevents([cloud_event("1"), 7, cloud_event("1", "/other")])).json()
    outcomes = [api.get(f"/deliveries/{id}")["outcome"] for id in answer["deliveries"]]
    assert outcomes == ["fired", "rejected", "fired"]

    headers = {f"ce-{name}": value for name, value in cloud_event("2").items()}
    response = post(api, b"\0\xff", headers | BEARER | {"content-type": "image/png"})
    assert seen(api, response.json()["sessions"][0])["data_base64"] == "AP8="
