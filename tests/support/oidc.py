"""A real OpenID provider on loopback, and people who sign in at it."""

import logging
import threading
import warnings
from operator import attrgetter
from typing import NamedTuple

import httpx2

ROLES = ("caller", "viewer", "operator", "author", "admin")


class Seen(NamedTuple):
    path: str
    values: dict
    """The query and the form."""
    headers: dict


class IdentityProvider:
    """Use it in a `with`. It is `localhost`, so to a browser another site than Hookline."""

    def __enter__(self):
        with warnings.catch_warnings(record=True):
            import flask
            import oidc_provider_mock
            from werkzeug.serving import make_server

        _adapt_to_authlib(lambda: {"iss": self.url} | self.token_claims)
        self.token_claims = {}
        """To put into ID tokens in place of the right ones."""
        self.requests = []
        self.answers = {}
        """By path, what to answer in the provider's place."""
        app = oidc_provider_mock.app(require_nonce=True)

        @app.before_request
        def record():
            request = flask.request
            self.requests.append(Seen(request.path, request.values.to_dict(), {**request.headers}))
            return self.answers.get(request.path)

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.url = f"http://localhost:{self._server.server_port}"
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def variables(self):
        """For a server. A group named after a role gives that role everywhere."""
        grants = [f"group:{role}=*:{role}" for role in ROLES] + ["Root@example.com=default:admin"]
        return {
            "HOOKLINE_OIDC_ISSUER": self.url,
            "HOOKLINE_OIDC_CLIENT_ID": "hookline",
            "HOOKLINE_OIDC_CLIENT_SECRET": "the-clients-secret",
            "HOOKLINE_OIDC_ROLES": ",".join(grants),
        }

    def enrol(self, address, **claims):
        """Returns the name to sign in with. A claim that is None is left out."""
        claims = {"email": address, "email_verified": True} | claims
        given = {name: value for name, value in claims.items() if value is not None}
        with new_client() as http:
            http.put(f"{self.url}/users/person", json=given).raise_for_status()
        return "person"

    def authorize(self, url, address, **claims):
        """Signs in at the provider's `url`, and returns the callback that it redirects to."""
        with new_client() as http:
            return http.post(url, data={"sub": self.enrol(address, **claims)}).headers["location"]

    def sign_in(self, http, url, address, **claims):
        """From a `url` that redirects here to the page after it. `http` keeps the cookie."""
        callback = self.authorize(http.get(url).headers["location"], address, **claims)
        return http.get(callback, follow_redirects=True)

    def sign_in_on(self, page, address, **claims):
        """In a browser that shows the provider's form."""
        page.get_by_placeholder("sub").fill(self.enrol(address, **claims))
        page.get_by_role("button", name="Authorize").click()
        page.wait_for_url(lambda url: not url.startswith(self.url))


def _adapt_to_authlib(token_claims):
    """The provider's last release for Python 3.11 was written for an Authlib before 1.10."""
    from authlib.integrations.flask_oauth2 import AuthorizationServer
    from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
    from joserfc.jwk import KeySet
    from oidc_provider_mock._app import OpenIDCode, storage

    for name in ("data", "redirect_uri"):
        setattr(FlaskOAuth2Request, name, property(attrgetter(f"payload.{name}")))
    OpenIDCode.get_client_claims = lambda *_: token_claims()
    AuthorizationServer.resolve_jwks = lambda *_: KeySet.import_key_set(
        {"keys": [storage.jwk.as_dict(is_private=True)]}
    )


def new_client():
    """A browser's cookies, without the browser."""
    return httpx2.Client(timeout=30, trust_env=False, verify=False)
