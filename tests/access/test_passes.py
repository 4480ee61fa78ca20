"""The link that `up` prints, and whom `/auth/me` takes a key or a pass for."""

import re

from hookline.core import clock
from hookline_gateway.auth import passes
from tests.support.files import TRIVIAL
from tests.support.marks import on_sqlite
from tests.support.processes import API_KEY


def answer(api, token, path="/auth/me"):
    # An address of its own, so that these failures count against no other test.
    headers = {"authorization": f"Bearer {token}".encode(), "x-forwarded-for": "192.0.2.77"}
    return api.http.get(api.server.url + path, headers=headers)


def printed_pass(api):
    return api.server.find(rf"{re.escape(api.server.url)}/#key=(\S+)")[1]


@on_sqlite
def test_the_printed_link_stands_for_the_servers_key_without_showing_it(api):
    api.publish(TRIVIAL)
    token = printed_pass(api)

    for each in (token, API_KEY):
        me = answer(api, each).json()
        assert (me["address"], me["roles"]["default"], me["roles"][api.name]) == ("admin",) * 3
    assert answer(api, token, f"/api/v1/{api.name}/audit").status_code == 200
    assert API_KEY not in api.server.output


@on_sqlite
def test_a_stored_key_shows_its_owner_and_its_one_role_until_it_is_revoked(api):
    api.publish(TRIVIAL)
    viewer = api.as_role("viewer")

    me = answer(api, viewer.key).json()
    api.post(f"/keys/{viewer.key_id}/revoke")

    assert me == {"address": "ann@example.com", "roles": {api.name: "viewer"}}
    assert answer(api, viewer.key).status_code == 401


@on_sqlite
def test_a_pass_holds_for_a_day_and_only_as_it_was_issued(api, monkeypatch):
    def issued(minutes_ago, key=API_KEY):
        then = clock.now() - minutes_ago * clock.MINUTE
        with monkeypatch.context() as patch:
            patch.setattr(clock, "now", lambda: then)
            return passes.issue(key)

    good, expired = issued(24 * 60 - 5), issued(24 * 60 + 1)
    prolonged = f"{good.rpartition('_')[0]}_{expired.rpartition('_')[2]}"

    assert answer(api, good).status_code == 200
    for bad in (expired, prolonged, issued(0, "another-key"), f"{good[:-1]}é", "hlc_٣_é", "hlk_é"):
        for path in ("/auth/me", "/api/v1/default/workflows"):
            assert answer(api, bad, path).status_code == 401, bad


@on_sqlite
def test_a_stranger_is_told_that_there_is_a_provider_to_sign_in_at(api):
    response = api.http.get(f"{api.server.url}/auth/me")

    assert (response.status_code, response.json()["has_provider"]) == (401, True)
