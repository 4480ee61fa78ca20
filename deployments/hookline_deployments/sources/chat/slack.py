from typing import Any, Literal
from xml.sax.saxutils import escape, unescape

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid, Unavailable
from hookline_deployments.config.urls import BaseUrl
from hookline_deployments.senders.base import field, text_field
from hookline_deployments.senders.slack import Slack
from hookline_deployments.sources.base import Arrival
from hookline_deployments.sources.chat import base
from hookline_deployments.sources.chat.base import Address, Bot, Post, Throttled

_SPOKEN = (None, "thread_broadcast", "file_share", "me_message")
_SUBTYPES = {"message_changed": "an edit", "message_deleted": "a deletion"}
_THROTTLED = ("ratelimited", "rate_limited")
_PASSING = (
    *("internal_error", "fatal_error", "service_unavailable", "request_timeout"),
    *("team_added_to_org", "org_login_required"),
)


class SlackBot(Bot):
    api_url: BaseUrl = "https://slack.com/api"
    """Where the provider's API is."""

    limit = 4000

    @staticmethod
    def width(character: str) -> int:
        return len(escape(character)) if character in "&<>" else Bot.width(character)

    def endpoint(self, method: str, token: str) -> tuple[str, dict[str, str]]:
        return f"{self.api_url.rstrip('/')}/{method}", {"authorization": f"Bearer {token}"}

    def post(self, address: Address, text: str) -> Post:
        # Mentions, broadcasts and labelled links all begin with `<`.
        body: dict[str, Any] = {"channel": address["channel"], "text": escape(text)}
        body |= dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), False)
        if address["thread_ts"]:
            body["thread_ts"] = address["thread_ts"]
        return Post("chat.postMessage", body)

    def check_answer(self, status: int, retry_after: str | None, body: Any) -> None:
        if field(body, "ok") is True:
            return
        error = text_field(body, "error")
        if status == 429 or error in _THROTTLED:
            raise Throttled("Slack", retry_after)
        kind = Unavailable if base.is_passing(status) or error in _PASSING else Invalid
        raise kind(f"Slack answered {error or f'with status {status} and no result'}")


class SlackChat(SlackBot, Slack):
    """Messages and mentions from the Events API. The secret is the app's signing secret."""

    type: Literal["chat"]  # type: ignore[assignment]

    names = base.NAMES

    def read(self, request: Request) -> Arrival:
        raw = super().read(request)
        body = raw.scope["body"]
        event, own = field(body, "event"), _own_users(body)
        if reason := _why_not(event, own):
            return base.passed_over(raw, reason)
        channel, ts = event["channel"], event["ts"]
        place = f"{text_field(body, 'team_id') or ''}:{channel}"
        # People do not thread a direct conversation, so its top level is one session.
        is_direct = event.get("channel_type") == "im" or channel.startswith("D")
        root = text_field(event, "thread_ts") or (None if is_direct else ts)
        thread = f"{place}:{root}" if root else place
        address = {"sender": "slack", "id": thread, "channel": channel, "thread_ts": root}
        text = event["text"].strip()
        for user in own:
            text = text.removeprefix(f"<@{user}>").strip() or text
        email = text_field(event, "user_profile", "email")
        # Not `event_id`: a mention comes as two events, which have one each.
        arrival = base.heard(f"{place}:{ts}", unescape(text), address, event["user"], email, body)
        arrival.event = raw.event
        return arrival


def _own_users(body: Any) -> list[str]:
    grants = field(body, "authorizations")
    bots = [each for each in grants if field(each, "is_bot")] if isinstance(grants, list) else []
    return [user for each in bots if (user := text_field(each, "user_id"))]


def _why_not(event: Any, own: list[str]) -> str | None:
    if text_field(event, "type") not in ("message", "app_mention"):
        return "an event that is not a message"
    subtype = text_field(event, "subtype")
    if event.get("bot_id") or subtype == "bot_message" or event.get("user") in (*own, "USLACKBOT"):
        return "a bot's message"
    if subtype not in _SPOKEN:
        return _SUBTYPES.get(subtype or "", "a notice, such as a join,")
    if event.get("edited"):
        return "an edit"
    if not all(text_field(event, name) for name in ("user", "channel", "ts")):
        return "a message with no user, channel or time"
    return None if (text_field(event, "text") or "").strip() else "a message with no text"
