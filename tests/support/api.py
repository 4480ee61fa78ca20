"""One environment of a running server, through its public routes."""

import base64
import copy
import hashlib
import hmac
import json

import httpx2

from tests.support.processes import API_KEY, as_bytes
from tests.support.waiting import until

SECRET = "hook-secret-for-tests"


def signed(body, secret=SECRET):
    return {"x-signature": hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}


class Api:
    def __init__(self, server, name="default", *, lags=False, key=API_KEY):
        """With `lags`, a hook's answer comes before its admission, and `hook` waits for that."""
        self.lags = lags
        self.key = key
        self.server = server
        self.name = name
        self.http = httpx2.Client(timeout=90, trust_env=False, verify=False)

    def as_role(self, role, owner="ann@example.com", **order):
        """The same environment, with a new stored key."""
        response = self.post("/keys", role=role, owner=owner, **order)
        assert response.status_code == 201, response.text
        other = copy.copy(self)
        other.key, other.key_id = response.json()["key"], response.json()["id"]
        return other

    def request(self, method, path, headers=None, **options):
        url = f"{self.server.url}/api/v1/{self.name}{path}"
        headers = {"authorization": f"Bearer {self.key}"} | (headers or {})
        return self.http.request(method, url, headers=headers, **options)

    def get(self, path, **query):
        response = self.request("GET", path, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, path, headers=None, **body):
        return self.request("POST", path, headers, json=body)

    def list(self, path, **query):
        page = self.get(path, limit=1000, **query)
        rest = self.list(path, **query | {"cursor": page["next"]}) if page["next"] else []
        return page["items"] + rest

    def try_publish(self, files, **values):
        encoded = {path: base64.b64encode(as_bytes(text)).decode() for path, text in files.items()}
        return self.post("/versions", files=encoded, vars=values)

    def publish(self, files, **values):
        response = self.try_publish(files, **values)
        assert response.status_code == 201, response.json()["detail"]
        return response.json()["version"]

    def hook(self, deployment, body, headers=None, *, key=None, sign=True, **options):
        """Posts as the `hmac` sender does, unless `sign` is false."""
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        sent = {"content-type": "application/json"} | (signed(content) if sign else {})
        sent |= ({} if key is None else {"idempotency-key": key}) | (headers or {})
        url = f"{self.server.url}/hooks/{self.name}/{deployment}"
        response = self.http.post(url, content=content, headers=sent, **options)
        if self.lags and response.content and (id := response.json().get("delivery")):
            until(lambda: self.request("GET", f"/deliveries/{id}").status_code != 404)
        return response

    def fire(self, deployment, body, **options):
        """The id of the one session that a webhook reaches."""
        response = self.hook(deployment, body, **options)
        assert response.status_code == 200, response.text
        [session] = response.json()["sessions"]
        return session

    def start(self, workflow="flow", **body):
        response = self.post(f"/workflows/{workflow}/sessions", **body)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def rested(self, session):
        return self.get(f"/sessions/{session}", wait=60)

    def finished(self, session):
        return self.get(f"/sessions/{session}", wait=60, until="finished")

    def run(self, workflow="flow", **body):
        return self.rested(self.start(workflow, **body))

    def say(self, session, **body):
        response = self.post(f"/sessions/{session}/messages", **body)
        assert response.status_code == 200, response.text
        return self.rested(session)

    def events(self, session, *types):
        events = self.list(f"/sessions/{session}/events")
        return [event for event in events if not types or event["type"] in types]

    def decision(self, session):
        return until(lambda: self.list("/decisions", session=session, status="open"))[0]

    def decide(self, session, choice, **body):
        response = self.post(f"/decisions/{self.decision(session)['id']}", choice=choice, **body)
        assert response.status_code == 200, response.text
        return self.rested(session)
