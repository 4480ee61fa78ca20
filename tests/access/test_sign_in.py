"""Signing in, against a real provider."""

import base64
import hashlib
import re
import time

import httpx2
import pytest
from joserfc.jwk import RSAKey

from hookline.core.errors import Invalid
from hookline.process.settings import read_settings
from hookline.services import oidc
from hookline_gateway.auth import guesses
from tests.support.api import Api
from tests.support.browsers import chromium
from tests.support.cluster import ready
from tests.support.files import TRIVIAL
from tests.support.marks import on_sqlite
from tests.support.oidc import new_client
from tests.support.processes import Process
from tests.support.waiting import until

ANN = "ann@example.com"
SECRET_PLACE = "/decide/a-token-that-nobody-may-learn"
SETTINGS = {"ISSUER": "https://id.example.com", "CLIENT_ID": "id", "CLIENT_SECRET": "secret"}


@pytest.fixture
def http(api):
    with new_client() as client:
        client.base_url = api.server.url
        yield client


def begin(http, **query):
    return http.get("/auth/sign-in", params=query).headers["location"]


def me(http):
    return http.get("/auth/me").json().get("address")


def settings(**given):
    return read_settings(oidc.OidcSettings, SETTINGS | given, prefix="")


@on_sqlite
def test_a_person_signs_in_acts_under_their_address_and_signs_out(api, http, idp):
    api.publish(TRIVIAL)
    assert http.get("/auth/me").status_code == 401

    page = idp.sign_in(http, "/auth/sign-in", "Ann@Example.com", groups=["viewer", "admin", "x"])

    assert "You are signed in" in page.text
    assert page.headers["content-security-policy"].startswith("default-src 'none'")
    person, cookies = http.get("/auth/me").json(), dict(http.cookies)
    assert (person["address"], person["roles"][api.name], [*cookies]) == (
        ANN,
        "admin",
        ["hookline"],
    )
    csrf, root = {"x-csrf-token": person["csrf_token"]}, f"/api/v1/{api.name}"
    started = http.post(f"{root}/workflows/flow/sessions", headers=csrf)
    assert (started.json()["started_by"], started.headers["cache-control"]) == (ANN, "no-store")
    http.post(f"{root}/keys", headers=csrf, json={"owner": "shop", "role": "caller"})
    assert [entry["actor"] for entry in api.list("/audit", via="sign_in")] == [ANN]

    assert (http.post("/auth/sign-out").status_code, me(http)) == (403, ANN)
    assert http.post("/auth/sign-out", headers=csrf).status_code == 200
    assert not http.cookies
    http.cookies.update(cookies)
    assert (me(http), http.get(f"{root}/sessions").status_code) == (None, 401)


@on_sqlite
def test_a_listed_role_holds_in_its_environment_and_no_person_creates_one(api, http, idp):
    api.publish(TRIVIAL)
    idp.sign_in(http, "/auth/sign-in", "root@example.com")
    assert http.get("/auth/me").json()["roles"] == {"default": "admin"}
    assert http.get(f"/api/v1/{api.name}/sessions").status_code == 403

    idp.sign_in(http, "/auth/sign-in", ANN, groups=["admin"])
    csrf = {"x-csrf-token": http.get("/auth/me").json()["csrf_token"]}
    assert http.post("/api/v1/new/versions", headers=csrf, json={"files": {}}).status_code == 403


@on_sqlite
def test_changing_accounts_has_the_provider_ask_again_and_ends_the_first_sign_in(http, idp):
    assert "prompt" not in begin(http)
    idp.sign_in(http, "/auth/sign-in", ANN)
    first = http.cookies["hookline"]

    assert "prompt=login" in begin(http)
    idp.sign_in(http, "/auth/sign-in", "bob@example.com")

    assert me(http) == "bob@example.com"
    assert http.get("/auth/me", headers={"cookie": f"hookline={first}"}).status_code == 401


@on_sqlite
def test_an_address_counts_only_if_the_provider_has_verified_it(http, idp):
    doubtful = [{"email_verified": value} for value in (False, "false", None)]
    doubtful += [{"email": value} for value in (None, "admin", "\N{KELVIN SIGN}im@example.com")]

    for claims in doubtful:
        page = idp.sign_in(http, "/auth/sign-in", ANN, **claims)

        assert (page.status_code, me(http)) == (401, None), claims
        assert "no verified mail address" in page.text


@on_sqlite
def test_userinfo_supplies_a_missing_address_if_it_is_about_the_same_person(http, idp, monkeypatch):
    for subject, address in (("someone else", None), ("person", ANN)):
        info = {"sub": subject, "email": ANN, "email_verified": True}
        monkeypatch.setattr(idp, "answers", {"/userinfo": info})

        idp.sign_in(http, "/auth/sign-in", None, email_verified=None)

        assert me(http) == address


@on_sqlite
def test_a_token_from_another_issuer_or_for_another_client_or_time_is_refused(
    http, idp, monkeypatch
):
    for claims in ({"iss": "https://example.com"}, {"aud": "another"}, {"exp": 1_000_000}):
        monkeypatch.setattr(idp, "token_claims", claims)

        assert (idp.sign_in(http, "/auth/sign-in", ANN).status_code, me(http)) == (401, None)


@on_sqlite
def test_an_answer_counts_once_and_only_for_the_attempt_and_browser_that_asked(http, idp):
    def answered(url):
        return httpx2.URL(idp.authorize(url, ANN))

    one, other = answered(begin(http)), answered(begin(http))
    with new_client() as stranger:
        assert stranger.get(one).status_code == 401
    wrong = [
        one.copy_set_param("state", "another"),
        one.copy_set_param("code", "another"),
        one.copy_remove_param("code").copy_set_param("error", "access_denied"),
        answered(begin(http)).copy_set_param("state", one.params["state"]),
        answered(httpx2.URL(begin(http)).copy_remove_param("nonce").copy_add_param("nonce", "x")),
    ]
    assert ([http.get(url).status_code for url in wrong], me(http)) == ([401] * 5, None)

    assert [http.get(url).status_code for url in (other, one, one)] == [303, 303, 401]


@on_sqlite
def test_the_code_is_bound_by_pkce(http, idp):
    url = httpx2.URL(begin(http))
    http.get(idp.authorize(url, ANN))

    *_, exchange = (each for each in idp.requests if each.path == "/oauth2/token")
    digest = hashlib.sha256(exchange.values["code_verifier"].encode()).digest()
    assert url.params["code_challenge"] == base64.urlsafe_b64encode(digest).decode().rstrip("=")
    assert url.params["code_challenge_method"] == "S256"


@on_sqlite
def test_a_provider_that_fails_or_cannot_prove_its_token_signs_nobody_in(http, idp, monkeypatch):
    [key] = http.get(f"{idp.url}/jwks").json()["keys"]
    unrelated = key | RSAKey.generate_key(2048).as_dict(private=False)
    faults = [
        ("/jwks", {"keys": [unrelated]}, 401),
        ("/oauth2/token", {"access_token": "x", "token_type": "Bearer"}, 401),
        ("/oauth2/token", ("Down", 502), 503),
        ("/jwks", "No JSON", 503),
    ]

    for path, answer, status in faults:
        monkeypatch.setattr(idp, "answers", {path: answer})
        assert (idp.sign_in(http, "/auth/sign-in", ANN).status_code, me(http)) == (status, None)


@on_sqlite
def test_the_place_to_return_to_is_on_this_server(http):
    for place in ("https://example.com", "//example.com", "/\\example.com", "@example.com", "/\n"):
        assert http.get("/auth/sign-in", params={"return_to": place}).status_code == 422, place


@on_sqlite
def test_failed_sign_ins_are_limited_and_lock_nobody_out(http, idp):
    http.headers["x-forwarded-for"] = "198.51.100.20"

    *first, last = (http.get("/auth/callback") for _ in range(guesses.ALLOWED + 1))

    assert ({each.status_code for each in first}, last.status_code) == ({401}, 429)
    assert int(last.headers["retry-after"]) > 0
    assert idp.sign_in(http, "/auth/sign-in", ANN).status_code == 200


@on_sqlite
def test_in_a_browser_a_secret_place_is_returned_to_and_told_to_nobody(api, idp):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 740}, java_script_enabled=False)
        page.goto(f"{api.server.url}/auth/sign-in?return_to={SECRET_PLACE}")
        cookies = page.context.cookies()
        idp.sign_in_on(page, ANN)

        assert page.url == api.server.url + SECRET_PLACE
        [cookie] = page.context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
        stored = b"".join(file.read_bytes() for file in api.server.data.glob("hookline.db*"))
        assert SECRET_PLACE[-20:] not in f"{idp.requests} {cookies} {api.server.output}"
        assert SECRET_PLACE.encode() not in stored and cookie["value"].encode() not in stored

        page.goto(f"{api.server.url}/auth")
        assert ANN in page.inner_text("main")
        page.get_by_role("button", name="Sign out").click()
        assert page.inner_text("h1") == "You are signed out" and not page.context.cookies()


@pytest.mark.parametrize("api", ["postgres"], indirect=True)
def test_replicas_share_attempts_sign_ins_and_revocations(api, http, idp):
    api.publish(TRIVIAL)
    key = api.as_role("viewer")
    variables = api.server.variables | {
        "HOOKLINE_PUBLIC_URL": api.server.url,
        "HOOKLINE_DRAIN": "1ms",
    }

    with Process("serve", "gateway", "--port", 0, **variables) as replica:
        there = Api(ready(replica), api.name, key=key.key)
        callback = idp.authorize(begin(http), ANN)
        http.get(callback.replace(api.server.url, replica.url))
        assert me(http) == ANN and there.list("/sessions") == []

        token = http.get(f"{replica.url}/auth/me").json()["csrf_token"]
        api.http.post(
            f"{api.server.url}/auth/sign-out",
            data={"csrf_token": token},
            headers={"cookie": f"hookline={http.cookies['hookline']}"},
        )
        api.post(f"/keys/{key.key_id}/revoke")

        assert http.get(f"{replica.url}/auth/me").status_code == 401
        assert there.request("GET", "/sessions").status_code == 401


def test_over_https_cookies_are_secure_and_a_sign_in_expires(up, idp):
    public = "https://hooks.example.com"
    own = {"HOOKLINE_PUBLIC_URL": public, "HOOKLINE_OIDC_LIFETIME": "1s"}
    api = up(TRIVIAL, **idp.variables | own)

    def get(url, after=None):
        """As a proxy that ends TLS would pass it on."""
        cookie = after.headers.get_list("set-cookie")[0].partition(";")[0] if after else ""
        return api.http.get(url.replace(public, api.server.url), headers={"cookie": cookie})

    began = get(f"{public}/auth/sign-in")
    done = get(idp.authorize(began.headers["location"], ANN), began)

    assert done.headers["location"] == f"{public}/auth"
    for cookie in began.headers.get_list("set-cookie") + done.headers.get_list("set-cookie"):
        assert re.fullmatch(
            r"__Host-.*; HttpOnly; Max-Age=\d+; Path=/; SameSite=lax; Secure", cookie
        )
    assert get(f"{public}/auth/me", done).status_code == 200
    until(lambda: time.sleep(0.1) or get(f"{public}/auth/me", done).status_code == 401)


def test_a_server_without_the_settings_signs_nobody_in(up):
    api = up(TRIVIAL)

    for path, status in {"": 404, "/sign-in": 404, "/callback": 404, "/me": 401}.items():
        assert api.http.get(f"{api.server.url}/auth{path}").status_code == status


def test_a_provider_that_omits_the_flag_can_be_trusted_but_never_against_its_word():
    trusting = settings(ASSUME_VERIFIED="true")

    assert trusting.address_in({"email": ANN}) == ANN
    assert trusting.address_in({"email": ANN, "email_verified": False}) is None


def test_groups_come_from_a_named_claim_or_a_path():
    claims = {"realm": {"roles": ["a", 1]}, "https://example.com/roles": "b"}
    names = ["realm.roles", "https://example.com/roles", "realm.roles.more", "groups"]

    found = [settings(GROUPS_CLAIM=name).groups_in(claims) for name in names]

    assert found == [["a"], ["b"], [], []]


def test_a_group_cannot_pass_for_an_address():
    assert settings(ROLES=f"{ANN}=*:admin").role_of("bob@example.com", [ANN], "default") is None


@pytest.mark.parametrize(
    "mistake",
    [
        {"ISSUER": "http://id.example.com"},
        {"SCOPES": "email"},
        {"ROLES": f"{ANN}=admin"},
        {"ROLES": f"{ANN}=default:root"},
        {"ROLES": "finance=default:viewer"},
    ],
)
def test_a_mistake_in_the_settings_names_its_variable(mistake):
    with pytest.raises(Invalid, match=f"^{next(iter(mistake))}: "):
        settings(**mistake)
