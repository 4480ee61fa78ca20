"""Slack and Telegram on loopback: each sends events to a hook, and answers as its API does."""

import json
import time
import uuid
from itertools import count

from slack_sdk.signature import SignatureVerifier

from tests.support.api import SECRET
from tests.support.http_server import Answer, RecordingServer
from tests.support.waiting import until


class _Chat(RecordingServer):
    def __init__(self):
        super().__init__(self.accept)
        self.posts = []
        """The messages that it has accepted."""
        self._numbers = count(1)

    @property
    def keys(self):
        """Those of a deployment's source."""
        return {"sender": self.sender, "token": {"secret": "bot"}, "api_url": self.url}

    def texts(self, number):
        until(lambda: len(self.posts) >= number)
        return [post["text"] for post in self.posts]


class Slack(_Chat):
    sender, token, bot = "slack", "xoxb-1-token-for-tests", "U0BOT"

    def accept(self, request):
        if request.path != "/chat.postMessage":
            return self.refusal("unknown_method")
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return self.refusal("invalid_auth")
        if not request.json.get("text"):
            return self.refusal("no_text")
        self.posts.append(request.json)
        return Answer({"ok": True, "channel": request.json["channel"], "ts": "1700000099.000100"})

    def refusal(self, error="channel_not_found"):
        return Answer({"ok": False, "error": error})

    def throttle(self, seconds):
        return Answer({"ok": False, "error": "ratelimited"}, 429, {"retry-after": seconds})

    def event(self, text, **fields):
        """By default a new message in one and the same thread."""
        event = {"type": "message", "user": "U1", "channel": "C1", "text": text}
        event |= {"ts": f"1700000001.{next(self._numbers):06}", "thread_ts": "1700000000.000100"}
        return {
            "type": "event_callback",
            "team_id": "T1",
            "event_id": f"Ev{uuid.uuid4().hex}",
            "authorizations": [{"user_id": self.bot, "is_bot": True}],
            "event": {name: value for name, value in (event | fields).items() if value},
        }

    def send(self, api, event, secret=SECRET):
        body, now = json.dumps(event).encode(), str(int(time.time()))
        signature = SignatureVerifier(secret).generate_signature(timestamp=now, body=body)
        headers = {"x-slack-request-timestamp": now, "x-slack-signature": signature}
        return api.hook("in", body, headers, sign=False)


class Telegram(_Chat):
    sender, token = "telegram", "4242:token-for-tests"

    def accept(self, request):
        if request.path != f"/bot{self.token}/sendMessage":
            return self.refusal("Unauthorized", 401)
        if not 0 < len(request.json["text"].strip().encode("utf-16-le")) <= 2 * 4096:
            return self.refusal("Bad Request: message is empty or too long")
        self.posts.append(request.json)
        return Answer({"ok": True, "result": {"message_id": next(self._numbers)}})

    def refusal(self, description="Bad Request: chat not found", status=400, **more):
        return Answer(
            {"ok": False, "error_code": status, "description": description} | more, status
        )

    def throttle(self, seconds):
        return self.refusal("Too Many Requests", 429, parameters={"retry_after": seconds})

    def event(self, text, kind="message", **fields):
        number = next(self._numbers)
        message = {"message_id": number, "from": {"id": 7, "is_bot": False}, "chat": {"id": -100}}
        return {"update_id": number, kind: message | {"text": text} | fields}

    def send(self, api, event, secret=SECRET):
        return api.hook("in", event, {"x-telegram-bot-api-secret-token": secret}, sign=False)
