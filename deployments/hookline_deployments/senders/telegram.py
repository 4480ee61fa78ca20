import re
from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline_deployments.senders.base import (
    Headers,
    Identity,
    Provider,
    field,
    header,
    require_match,
)

_TOKEN = "x-telegram-bot-api-secret-token"


class Telegram(Provider):
    """The secret is the `secret_token` given to `setWebhook`, not the bot's token."""

    sender: Literal["telegram"]

    withheld = (_TOKEN,)

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        verify(request, secrets)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return {_TOKEN: secret}

    def identify(self, headers: Headers, body: Any) -> Identity:
        if type(id := field(body, "update_id")) is not int:
            return Identity(None, None)
        return Identity(str(id), next((key for key in body if key != "update_id"), None))

    def secret_fault(self, secret: str) -> str | None:
        return secret_fault(secret)


def verify(request: Request, secrets: list[str]) -> None:
    require_match([header(request, _TOKEN)], secrets)


def secret_fault(secret: str) -> str | None:
    if re.fullmatch(r"[A-Za-z0-9_-]{1,256}", secret):
        return None
    return "Telegram's `secret_token` is up to 256 letters, digits, - and _"
