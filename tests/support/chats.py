"""Slack and Telegram on loopback: each sends events to a hook, and answers as its API does."""

import json
import re
import time
import uuid
from itertools import count
from urllib.parse import urlencode

from slack_sdk.models.blocks import Block
from slack_sdk.signature import SignatureVerifier

from tests.support.api import SECRET
from tests.support.http_server import Answer, RecordingServer
from tests.support.waiting import until


class _Chat(RecordingServer):
    def __init__(self):
        super().__init__(self.accept)
        self.posts = []
        """The messages that it has accepted."""
        self.updates = []
        self.asides = []
        """What one user alone was shown."""
        self._numbers = count(1)

    @property
    def keys(self):
        """Those of a deployment's source."""
        return {"sender": self.sender, "token": {"secret": "bot"}, "api_url": self.url}

    def texts(self, number):
        until(lambda: len(self.posts) >= number)
        return [post["text"] for post in self.posts]

    def card_for(self, id):
        return until(lambda: [p for p in self.posts if id in (p.get("channel"), p.get("chat_id"))])[
            0
        ]

    def link(self, card):
        return re.search(r"http://[\d.:]+/decide/[\w-]+", json.dumps(card))[0]


class Slack(_Chat):
    sender, token, bot = "slack", "xoxb-1-token-for-tests", "U0BOT"

    def accept(self, request):
        kept = {"postMessage": self.posts, "update": self.updates, "postEphemeral": self.asides}
        if (method := request.path.removeprefix("/chat.")) not in kept:
            return self.refusal("unknown_method")
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return self.refusal("invalid_auth")
        if not request.json.get("text"):
            return self.refusal("no_text")
        # The official SDK's check of Block Kit's shapes and limits.
        for block in Block.parse_all(request.json.get("blocks")):
            block.to_dict()
        if method == "update" and request.json["ts"] != "1700000099.000100":
            return self.refusal("message_not_found")
        kept[method].append(request.json)
        return Answer({"ok": True, "channel": request.json["channel"], "ts": "1700000099.000100"})

    def buttons(self, card):
        elements = [each for block in card["blocks"] for each in block.get("elements", ())]
        return {each["text"]["text"]: each["value"] for each in elements if "value" in each}

    def call_back(self, api, user, value, secret=SECRET):
        press = {"type": "block_actions", "user": {"id": user}, "channel": {"id": "D1"}}
        body = urlencode({"payload": json.dumps(press | {"actions": [{"value": value}]})})
        headers = _signed(body, secret) | {"content-type": "application/x-www-form-urlencoded"}
        return api.http.post(_buttons_url(api), content=body, headers=headers)

    def press(self, api, user, value):
        """What the user is told."""
        before = len(self.asides)
        assert self.call_back(api, user, value).status_code == 200
        return until(lambda: self.asides[before:])[0]["text"]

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
        body = json.dumps(event).encode()
        return api.hook("in", body, _signed(body, secret), sign=False)


def _signed(body, secret):
    now = str(int(time.time()))
    signature = SignatureVerifier(secret).generate_signature(timestamp=now, body=body)
    return {"x-slack-request-timestamp": now, "x-slack-signature": signature}


def _buttons_url(api):
    return f"{api.server.url}/channels/{api.name}/team"


class Telegram(_Chat):
    sender, token = "telegram", "4242:token-for-tests"

    def accept(self, request):
        kept = {"sendMessage": self.posts, "editMessageText": self.updates}
        if (method := request.path.removeprefix(f"/bot{self.token}/")) not in kept:
            return self.refusal("Unauthorized", 401)
        if not 0 < len(request.json["text"].strip().encode("utf-16-le")) <= 2 * 4096:
            return self.refusal("Bad Request: message is empty or too long")
        if any(len(value.encode()) > 64 for value in self.buttons(request.json).values()):
            return self.refusal("Bad Request: BUTTON_DATA_INVALID")
        if method == "editMessageText" and not request.json["message_id"]:
            return self.refusal("Bad Request: message to edit not found")
        kept[method].append(request.json)
        return Answer({"ok": True, "result": {"message_id": next(self._numbers)}})

    def buttons(self, card):
        rows = card.get("reply_markup", {}).get("inline_keyboard", ())
        return {each["text"]: each["callback_data"] for row in rows for each in row}

    def call_back(self, api, user, value, secret=SECRET):
        query = {"id": "q1", "from": {"id": int(user)}, "data": value}
        headers = {"x-telegram-bot-api-secret-token": secret}
        return api.http.post(_buttons_url(api), json={"callback_query": query}, headers=headers)

    def press(self, api, user, value):
        answer = self.call_back(api, user, value).json()
        assert (answer["method"], answer["callback_query_id"]) == ("answerCallbackQuery", "q1")
        return answer["text"]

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
