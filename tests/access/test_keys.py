"""A key's life, and the limit on wrong ones."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import Request

from hookline.core import clock
from hookline.core.errors import TooOften
from hookline_gateway.auth import guesses
from tests.support.api import Api
from tests.support.files import ENDINGS, TRIVIAL, flow, review
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.processes import API_KEY, hookline
from tests.support.waiting import until


def status(api, **headers):
    return api.request("GET", "/sessions", headers).status_code


@on_both_databases
def test_a_key_acts_as_its_owner_until_it_is_revoked(api):
    api.publish(TRIVIAL)
    ann = api.as_role("operator", "Ann@Example.com", label="Laptop")
    assert api.list("/keys")[0]["last_used_at"] is None

    assert ann.run()["started_by"] == "ann@example.com"
    first, again = (api.post(f"/keys/{ann.key_id}/revoke").json() for _ in range(2))

    assert status(ann) == 401
    assert api.list("/keys", owner="ANN@example.com") == [first] == [again]
    assert first["last_used_at"] and first["revoked_at"] and first["label"] == "Laptop"


@on_sqlite
def test_a_key_is_shown_once_and_kept_nowhere(api):
    api.publish(TRIVIAL)
    ann = api.as_role("admin")
    secret = re.fullmatch(f"hlk_{ann.key_id.removeprefix('key_')}_([0-9a-f]{{64}})", ann.key)[1]

    said = [ann.list("/keys"), ann.list("/audit"), ann.post(f"/keys/{ann.key}/revoke").text]

    assert secret not in json.dumps(said) + api.server.output
    assert not any(secret.encode() in f.read_bytes() for f in api.server.data.glob("hookline.db*"))


@on_sqlite
def test_a_key_expires(api):
    api.publish(TRIVIAL)
    brief = api.as_role("viewer", expires_at=clock.rfc3339(clock.now() + 1000))

    assert status(brief) == 200
    until(lambda: time.sleep(0.1) or status(brief) == 401)


@on_sqlite
def test_an_order_that_makes_no_sense_is_refused(api):
    api.publish(TRIVIAL)
    owners = ["admin", "ADMIN", "admin ", "deployment:in", "session:ses_1@example.com", ""]
    owners += ["command line", "\N{KELVIN SIGN}im@example.com", "ann@example.com\n", "a" * 101]
    orders = [{"owner": owner} for owner in owners] + [{"role": "root"}, {"label": "x" * 201}]
    orders += [{"expires_at": f"{year}-01-01T00:00:00Z"} for year in (2001, 9999)]

    for order in orders:
        assert api.post("/keys", **{"owner": "shop", "role": "viewer"} | order).status_code == 422

    assert api.list("/keys") == []


@on_sqlite
def test_an_admin_cannot_reach_the_keys_or_the_audit_of_another_environment(api):
    api.publish(TRIVIAL)
    foreign, admin = Api(api.server).as_role("viewer"), api.as_role("admin")

    assert admin.post(f"/keys/{foreign.key_id}/revoke").status_code == 404
    assert foreign.key_id not in json.dumps([admin.list("/keys"), admin.list("/audit")])
    assert status(foreign) == 200


@on_sqlite
def test_a_revocation_ends_open_streams_and_waits(api):
    api.publish(flow({"ask": review(), **ENDINGS}))
    id, waiter, follower = api.run()["id"], api.as_role("viewer"), api.as_role("viewer")

    with ThreadPoolExecutor() as pool:
        wait = pool.submit(waiter.request, "GET", f"/sessions/{id}?wait=60&until=finished")
        streamed = {"accept": "text/event-stream"}
        stream = pool.submit(follower.request, "GET", f"/sessions/{id}/events", streamed)
        for key in until(
            lambda: all(k["last_used_at"] for k in api.list("/keys")) and api.list("/keys")
        ):
            api.post(f"/keys/{key['id']}/revoke")

        assert (wait.result(10).status_code, stream.result(10).status_code) == (401, 200)


@on_sqlite
def test_a_body_that_ends_after_the_revocation_starts_nothing(api):
    api.publish(TRIVIAL)
    slow = api.as_role("operator")

    def body():
        yield b"{"
        until(lambda: api.list("/keys")[0]["last_used_at"])
        api.post(f"/keys/{slow.key_id}/revoke")
        time.sleep(1)  # A check is good for this long.
        yield b"}"

    assert slow.request("POST", "/workflows/flow/sessions", content=body()).status_code == 401


@on_sqlite
def test_wrong_keys_are_limited_by_address_and_lock_no_valid_key_out(api):
    api.publish(TRIVIAL)
    # Only the last is the proxy's word. A client can write those before it.
    sent = [{"x-forwarded-for": f"192.0.2.{n}, 198.51.100.7"} for n in range(guesses.ALLOWED + 1)]
    wrong = {"authorization": "Bearer wrong"}

    *first, last = (api.request("GET", "/sessions", wrong | each) for each in sent)

    assert ({each.status_code for each in first}, last.status_code) == ({401}, 429)
    assert 0 < int(last.headers["retry-after"]) <= 60
    assert status(api, **sent[0]) == status(api.as_role("viewer"), **sent[0]) == 200
    assert status(api, **wrong, **{"x-forwarded-for": "198.51.100.8"}) == 401


def test_failures_count_by_network_are_forgotten_and_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(guesses, "ALLOWED", 1)
    monkeypatch.setattr(guesses, "MAX_ADDRESSES", 3)
    counted = guesses.Guesses()

    def is_limited(address):
        try:
            counted.note(Request({"type": "http", "client": (address, 1)}))
        except TooOften:
            return True
        return False

    assert [*map(is_limited, ["2001:db8::1", "2001:db8::2"])] == [False, True]
    assert [*map(is_limited, ["192.0.2.1", "::ffff:192.0.2.1"])] == [False, True]
    assert not any(map(is_limited, ["::ffff:192.0.2.2", "no address", "2001:db8::1"]))
    later = time.monotonic() + guesses.WINDOW_SECONDS
    monkeypatch.setattr(guesses.time, "monotonic", lambda: later)
    assert not is_limited("2001:db8::1")


@on_sqlite
def test_keys_are_managed_from_the_command_line(api):
    api.publish(TRIVIAL)
    server = {"HOOKLINE_URL": api.server.url, "HOOKLINE_ENV": api.name}

    def keys(*arguments, key=API_KEY):
        return hookline("keys", *arguments, HOOKLINE_API_KEY=key, **server)

    key = keys("create", "--owner", "ops", "--role", "admin", "--expires-in", "90d").stdout.strip()
    [listed] = json.loads(keys("list", "--json", key=key).stdout)["items"]
    assert listed["owner"] == "ops" and listed["expires_at"]

    assert "revoked_at" in keys("revoke", listed["id"]).stdout
    assert status(api, authorization=f"Bearer {key}") == 401
