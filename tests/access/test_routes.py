"""Every route in the OpenAPI document, against every kind of credential."""

import copy
import re

import pytest

from hookline_gateway.api.access import api_router
from tests.support.files import TRIVIAL
from tests.support.marks import on_sqlite
from tests.support.oidc import ROLES, new_client

LEAST_ROLES = {
    "POST /workflows/{slug}/sessions": "caller",
    "GET /workflows": "viewer caller",
    "GET /workflows/{slug}": "viewer",
    "PUT /workflows/{slug}/admission": "operator",
    "GET /agents": "viewer",
    "GET /agents/{name}/memory": "operator",
    "GET /agents/{name}/memory/{key}": "operator",
    "PUT /agents/{name}/memory/{key}": "operator",
    "DELETE /agents/{name}/memory/{key}": "operator",
    "GET /sessions": "viewer caller",
    "GET /sessions/{id}": "viewer caller",
    "GET /sessions/{id}/events": "viewer caller",
    "GET /sessions/{id}/replies": "viewer caller",
    "POST /sessions/{id}/messages": "caller",
    "POST /sessions/{id}/cancel": "caller",
    "GET /sessions/{id}/progress": "viewer caller",
    "POST /sessions/{id}/control": "caller",
    "POST /sessions/{id}/resume": "caller",
    "POST /scripts/lint": "viewer caller",
    "POST /scripts/sessions": "caller",
    "GET /decisions": "viewer caller",
    "GET /decisions/{id}": "viewer caller",
    "POST /decisions/{id}": "viewer caller",
    "GET /notices": "viewer",
    "POST /notices/{id}/resend": "operator",
    "GET /deliveries": "viewer",
    "GET /deliveries/{id}": "viewer",
    "GET /deliveries/{id}/body": "viewer",
    "GET /refusals": "viewer",
    "POST /deliveries/{id}/replay": "operator",
    "POST /deliveries/replay": "operator",
    "GET /schedules": "viewer",
    "POST /schedules/{name}/pause": "operator",
    "POST /schedules/{name}/resume": "operator",
    "POST /schedules/{name}/backfill": "operator",
    "GET /deployments/{name}": "viewer",
    "GET /deployments": "viewer",
    "GET /tools": "viewer",
    "GET /activity": "viewer",
    "GET /activity/sessions": "viewer",
    "GET /workflows/{slug}/states": "viewer",
    "GET /sessions/{id}/files": "viewer",
    "GET /sessions/{id}/files/{path}": "viewer",
    "GET /decisions/{id}/evidence/{path}": "viewer caller",
    "GET /draft": "author",
    "GET /draft/files": "author",
    "POST /draft/files": "author",
    "POST /draft/discard": "author",
    "POST /draft/publish": "author",
    "GET /draft/tools": "author",
    "GET /draft/workflows/{slug}/guards": "author",
    "POST /draft/workflows/{slug}/sessions": "author",
    "POST /draft/evaluations": "author",
    "POST /versions": "author",
    "POST /versions/preview": "author",
    "GET /versions": "viewer",
    "GET /versions/{id}": "author",
    "POST /versions/{id}/restore": "author",
    "POST /evaluations": "author",
    "GET /evaluations": "viewer",
    "GET /evaluations/{id}": "viewer",
    "POST /evaluations/{id}/cancel": "author",
    "GET /rehearsal/deliveries": "author",
    "GET /rehearsal/sessions/{id}": "author",
    "GET /sessions/{id}/case": "author",
    "POST /keys": "admin",
    "GET /keys": "admin",
    "POST /keys/{id}/revoke": "admin",
    "GET /audit": "admin",
}
ALLOWED = {
    "viewer caller": {"viewer", "caller", "operator", "author", "admin"},
    "viewer": {"viewer", "operator", "author", "admin"},
    "caller": {"caller", "operator", "author", "admin"},
    "operator": {"operator", "author", "admin"},
    "author": {"author", "admin"},
    "admin": {"admin"},
}

pytestmark = on_sqlite


def walk(api, http, headers):
    """Each route's answer. Its ids stand for nothing and its body is empty, so nothing changes."""
    answers = {}
    for route in LEAST_ROLES:
        method, path = re.sub(r"{\w+}", "nothing", route).split()
        url = f"{api.server.url}/api/v1/{api.name}{path}"
        answers[route] = http.request(method, url, headers=headers)
    return answers


def statuses(answers):
    return {answer.status_code for answer in answers.values()}


def refused(answers):
    assert statuses(answers) <= {200, 403, 404, 422}
    return {route for route, answer in answers.items() if answer.status_code == 403}


def beyond(role):
    return {route for route, least in LEAST_ROLES.items() if role not in ALLOWED[least]}


def bearer(api):
    return {"authorization": f"Bearer {api.key}"}


def test_the_document_has_these_routes_and_shows_their_least_roles(api):
    paths = api.http.get(f"{api.server.url}/openapi.json").json()["paths"]

    assert LEAST_ROLES == {  # noqa: SIM300
        f"{method.upper()} {path.removeprefix('/api/v1/{env}')}": " ".join(route["x-least-roles"])
        for path, routes in paths.items()
        for method, route in routes.items()
    }
    assert paths["/api/v1/{env}/versions"]["post"]["description"].endswith("Roles: author, admin.")


def test_a_route_without_a_least_role_cannot_be_registered(api):
    with pytest.raises(TypeError, match="has no least role"):
        api_router("new").get("/new")(lambda: None)


def test_every_route_refuses_no_key_a_wrong_one_and_a_revoked_one(api):
    api.publish(TRIVIAL)
    revoked = api.as_role("admin")
    api.post(f"/keys/{revoked.key_id}/revoke")
    forged = api.as_role("admin").key[:-8] + "0" * 8
    keys = ["Bearer wrong", b"Bearer \xe9", "Bearer", f"Bearer {forged}", f"Bearer {revoked.key}"]

    for number, headers in enumerate([{}, *({"authorization": key} for key in keys)]):
        answers = walk(api, api.http, headers | {"x-forwarded-for": f"192.0.2.{number}"})

        assert statuses(answers) == {401}
        assert {answer.headers["www-authenticate"] for answer in answers.values()} == {"Bearer"}


def test_every_route_refuses_exactly_the_roles_below_its_own(api):
    api.publish(TRIVIAL)

    for role in ROLES:
        assert refused(walk(api, api.http, bearer(api.as_role(role)))) == beyond(role), role


def test_every_route_refuses_the_admin_of_another_environment(api):
    api.publish(TRIVIAL)
    admin = api.as_role("admin")

    for name in ("default", "not-yet-made"):
        other = copy.copy(admin)
        other.name = name
        assert statuses(walk(other, api.http, bearer(admin))) == {403}


def test_a_cookie_has_its_persons_role_and_changes_nothing_without_the_csrf_token(api, idp):
    api.publish(TRIVIAL)
    writes = {route for route in LEAST_ROLES if not route.startswith("GET")}

    for role in (*ROLES, None):
        with new_client() as http:
            idp.sign_in(http, f"{api.server.url}/auth/sign-in", "ann@example.com", groups=role)
            token = http.get(f"{api.server.url}/auth/me").json()["csrf_token"]

            assert refused(walk(api, http, {"x-csrf-token": token})) == beyond(role), role
            if role == "admin":
                assert refused(walk(api, http, {})) == writes
                assert refused(walk(api, http, {"x-csrf-token": token[::-1]})) == writes
