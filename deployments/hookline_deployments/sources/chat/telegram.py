from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid, Unavailable
from hookline_deployments.config.urls import BaseUrl
from hookline_deployments.senders.base import field, text_field
from hookline_deployments.senders.telegram import Telegram
from hookline_deployments.sources.base import Arrival
from hookline_deployments.sources.chat import base
from hookline_deployments.sources.chat.base import Address, Bot, Post, Throttled


class TelegramBot(Bot):
    api_url: BaseUrl = "https://api.telegram.org"
    """Where the provider's API is."""

    limit = 4096

    def endpoint(self, method: str, token: str) -> tuple[str, dict[str, str]]:
        return f"{self.api_url.rstrip('/')}/bot{token}/{method}", {}

    def post(self, address: Address, text: str) -> Post:
        body = {"chat_id": address["chat"], "text": text}
        body["link_preview_options"] = {"is_disabled": True}
        if address["topic"]:
            body["message_thread_id"] = address["topic"]
        return Post("sendMessage", body)

    def check_answer(self, status: int, retry_after: str | None, body: Any) -> None:
        if field(body, "ok") is True:
            return
        if status == 429:
            raise Throttled("Telegram", field(body, "parameters", "retry_after") or retry_after)
        kind = Unavailable if base.is_passing(status) else Invalid
        raise kind(f"Telegram answered {status}: {text_field(body, 'description') or 'no result'}")


class TelegramChat(TelegramBot, Telegram):
    """A bot's messages. The secret is the `secret_token` given to `setWebhook`."""

    type: Literal["chat"]  # type: ignore[assignment]

    names = base.NAMES

    def read(self, request: Request) -> Arrival:
        raw = super().read(request)
        body = raw.scope["body"]
        message = field(body, "message")
        chat, user = field(message, "chat", "id"), field(message, "from", "id")
        if type(chat) is not int:
            is_edit = (raw.event or "").startswith("edited_")
            return base.passed_over(raw, "an edit" if is_edit else "an update with no message")
        if field(message, "from", "is_bot") or message.get("is_automatic_forward"):
            return base.passed_over(raw, "a bot's message")
        text = (text_field(message, "text") or text_field(message, "caption") or "").strip()
        if not text:
            return base.passed_over(raw, "a message with no text, such as a join,")
        # Outside forums a mere reply has a thread id too, to which nothing can be sent.
        topic = message.get("message_thread_id") if message.get("is_topic_message") else None
        thread = f"{chat}:{topic}" if topic else str(chat)
        address = {"sender": "telegram", "id": thread, "chat": chat, "topic": topic}
        # Update ids start again at random after an idle week, and so may come back.
        id = f"{raw.id}:{chat}:{message.get('message_id')}"
        return base.heard(id, text, address, None if user is None else str(user), None, body)
