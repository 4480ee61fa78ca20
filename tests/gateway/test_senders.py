"""Signatures come from each sender's own SDK or published vector, where it has one."""

import base64
import hashlib
import hmac
import json
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
import standardwebhooks
import stripe

from tests.support.api import SECRET, signed
from tests.support.files import TRIVIAL, deployment

WHSEC = "whsec_" + base64.b64encode(b"a key for standard webhooks").decode()
EVENT = json.dumps({"id": "evt_1", "type": "invoice.paid", "note": "naïve ✓"}, ensure_ascii=False)


def post(api, headers, body=EVENT):
    return api.hook("in", body.encode(), headers, sign=False)


def stripe_headers(secret=WHSEC, age=0):
    header = stripe.WebhookSignature.generate_signature_header(
        EVENT, secret, int(time.time()) - age
    )
    return {"stripe-signature": header}


def standard_headers(secret=WHSEC, age=0, prefix="webhook"):
    at = datetime.now(UTC) - timedelta(seconds=age)
    signature = standardwebhooks.Webhook(secret).sign("msg_1", at, EVENT)
    fields = {"id": "msg_1", "timestamp": str(int(at.timestamp())), "signature": signature}
    return {f"{prefix}-{name}": value for name, value in fields.items()}


def github_headers(body, event="issues", id="guid-1"):
    signature = "sha256=" + signed(body.encode())["x-signature"]
    return {"x-hub-signature-256": signature, "x-github-event": event, "x-github-delivery": id}


def delivery_of(api, response):
    assert response.status_code == 200, response.text
    return api.get(f"/deliveries/{response.json()['delivery']}")


@pytest.mark.parametrize(
    ("sender", "headers", "id"),
    [("stripe", stripe_headers, "evt_1"), ("standard", standard_headers, "msg_1")],
)
def test_a_timed_signature_holds_only_when_fresh_whole_and_made_with_the_secret(
    api, sender, headers, id
):
    api.set_secrets(hook=WHSEC)
    api.publish(TRIVIAL | deployment(sender=sender))

    assert post(api, headers(secret="whsec_b3RoZXI=")).status_code == 401
    assert post(api, headers(), EVENT.replace("paid", "void")).status_code == 401
    assert post(api, {}).status_code == 401
    for age in (400, -400):
        assert "300 s" in post(api, headers(age=age)).json()["detail"]
    assert api.list("/deliveries") == []

    delivery = delivery_of(api, post(api, headers(age=200)))
    assert (delivery["event"], delivery["sender_id"], delivery["outcome"]) == (
        "invoice.paid",
        id,
        "fired",
    )


def test_stripe_accepts_any_v1_of_several_and_no_other_scheme(api):
    api.set_secrets(hook=WHSEC)
    api.publish(TRIVIAL | deployment(sender="stripe"))
    timestamp, signature = stripe_headers()["stripe-signature"].split(",")[:2]

    assert (
        post(api, {"stripe-signature": f"{timestamp},{signature.replace('v1', 'v0')}"}).status_code
        == 401
    )
    assert (
        post(api, {"stripe-signature": f"{timestamp},v1=00,v0=11,{signature}"}).status_code == 200
    )


def test_standard_takes_svix_names_a_list_of_signatures_and_a_secret_without_padding(api):
    secret = "whsec_" + base64.b64encode(b"padded key").decode()
    api.set_secrets(hook=secret.rstrip("="))
    api.publish(TRIVIAL | deployment(sender="standard"))
    headers = standard_headers(secret, prefix="svix")
    headers["svix-signature"] = f"v1a,AAAA v1,AAAA {headers['svix-signature']}"

    assert delivery_of(api, post(api, headers))["sender_id"] == "msg_1"
    assert post(api, headers | {"svix-id": "msg_2"}).status_code == 401


def test_standard_answers_a_challenge_and_starts_nothing(api):
    api.set_secrets(hook=WHSEC)
    api.publish(TRIVIAL | deployment(sender="standard"))

    response = post(api, {"webhook-challenge": "abc"})

    key = hmac.digest(b"a key for standard webhooks", b"wev-v1", "sha256")
    proof = base64.b64encode(hmac.digest(key, b"abc", "sha256")).decode()
    assert (response.status_code, response.headers["webhook-challenge-response"]) == (
        204,
        f"v1,{proof}",
    )
    assert api.list("/sessions") == []


def test_a_standard_secret_that_is_not_base64_is_refused_at_publishing(api):
    api.set_secrets(hook="whsec_not base64!")

    detail = api.try_publish(TRIVIAL | deployment(sender="standard")).json()["detail"]

    assert "then base64" in detail
    assert "not base64!" not in detail


def test_github_verifies_its_published_vector(api):
    api.set_secrets(hook="It's a Secret to Everybody")
    api.publish(TRIVIAL | deployment(sender="github"))
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = {"x-hub-signature-256": f"sha256={digest}", "content-type": "text/plain"}

    assert post(api, headers, "Hello, World!").status_code == 200
    assert post(api, headers, "Hello, World?").status_code == 401


def test_github_ping_is_recorded_and_starts_nothing(api):
    api.publish(TRIVIAL | deployment(sender="github"))

    delivery = delivery_of(api, post(api, github_headers("{}", "ping"), "{}"))

    assert (delivery["outcome"], delivery["sessions"]) == ("filtered", [])


def test_github_form_gives_the_same_body_as_json(api):
    route = {
        "when": 'event == "issues" && body.action == "opened"',
        "inputs": {"n": "body.issue.number"},
    }
    api.publish(TRIVIAL | deployment(route, sender="github"))
    form = urlencode({"payload": json.dumps({"action": "opened", "issue": {"number": 7}})})
    headers = github_headers(form) | {"content-type": "application/x-www-form-urlencoded"}

    [session] = post(api, headers, form).json()["sessions"]

    assert api.rested(session)["variables"]["n"] == 7


@pytest.mark.parametrize(
    "spell", [str, str.upper, "sha256={}".format], ids=["plain", "upper", "prefixed"]
)
def test_hmac_takes_the_usual_spellings(api, spell):
    api.publish(TRIVIAL | deployment())

    assert (
        post(api, {"x-signature": spell(signed(EVENT.encode())["x-signature"])}).status_code == 200
    )


def test_hmac_follows_its_options(api):
    api.publish(TRIVIAL | deployment(header="X-Sig", algorithm="sha512", encoding="base64"))
    digest = hmac.new(SECRET.encode(), EVENT.encode(), hashlib.sha512).digest()

    assert post(api, {"x-sig": base64.b64encode(digest).decode()}).status_code == 200
    assert post(api, {"x-sig": digest.hex()}).status_code == 401
    assert "x-sig is missing" in post(api, signed(EVENT.encode())).json()["detail"]


def test_token_must_be_the_bearer_token(api):
    api.publish(TRIVIAL | deployment(sender="token"))

    for wrong in ("Bearer wrong", "Bearer", f"Basic {SECRET}", SECRET):
        assert post(api, {"authorization": wrong}).status_code == 401
    assert post(api, {"authorization": f"bearer {SECRET}"}).status_code == 200


def test_none_needs_no_secret(api):
    api.publish(TRIVIAL | deployment(sender="none", secret=None))

    assert delivery_of(api, post(api, {}))["outcome"] == "fired"


@pytest.mark.parametrize("sender", ["hmac", "token", "github", "stripe", "standard"])
def test_a_signature_that_is_not_ascii_is_refused_like_any_other(api, sender):
    api.set_secrets(hook=WHSEC)
    api.publish(TRIVIAL | deployment(sender=sender))
    names = (
        "x-signature",
        "x-hub-signature-256",
        "webhook-signature",
        "webhook-id",
        "webhook-timestamp",
    )
    headers = dict.fromkeys(names, b"\xe9\xb2")
    headers |= {"authorization": b"Bearer \xe9", "stripe-signature": b"t=\xb2,v1=\xe9"}

    assert post(api, headers).status_code == 401


def test_either_secret_holds_during_rotation_and_the_old_one_ends_with_its_file(api):
    api.set_secrets(old="the old one\n")
    api.publish(TRIVIAL | deployment(secret=[{"secret": "hook"}, {"secret": "old"}]))
    old, new = signed(EVENT.encode(), "the old one"), signed(EVENT.encode())
    assert [post(api, headers).status_code for headers in (old, new)] == [200, 200]

    (api.server.secrets / api.name / "old").unlink()
    assert [post(api, headers).status_code for headers in (old, new)] == [401, 200]

    (api.server.secrets / api.name / "hook").unlink()
    assert post(api, new).status_code == 503


@pytest.mark.parametrize("sender", ["hmac", "token"])
def test_credentials_reach_neither_the_log_nor_the_session(api, sender):
    api.publish(TRIVIAL | deployment(sender=sender))
    headers = {
        "authorization": f"Bearer {SECRET}",
        "cookie": "a=b",
        "x-copy": SECRET,
        "x-kept": "yes",
    }

    response = api.hook("in", b"{}", headers, params={"token": SECRET, "page": "2"})

    delivery = delivery_of(api, response)
    stored = json.dumps([delivery, api.rested(delivery["sessions"][0])])
    assert (delivery["headers"]["x-kept"], delivery["query"]) == ("yes", {"page": "2"})
    assert SECRET not in stored
    assert "a=b" not in stored
    assert ("x-signature" in delivery["headers"]) == (sender != "hmac")
