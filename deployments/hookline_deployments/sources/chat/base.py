"""What chat sources have in common."""

import re
from typing import Any, ClassVar, NamedTuple

from hookline.core.errors import Unavailable
from hookline.definitions.reading.strict import Strict
from hookline.services.secrets import Secrets
from hookline_deployments.config.secret import Secret
from hookline_deployments.sources.base import Arrival

NAMES = ("text", "threadId", "user", "body")

Address = dict[str, Any]
"""Where a thread's replies go: its `sender`, its `id`, and what that sender's API needs."""

_TOKEN = re.compile(r"[A-Za-z0-9][A-Za-z0-9:._-]*")


class Post(NamedTuple):
    """A call of a bot's API."""

    method: str
    body: dict[str, Any]


class Throttled(Unavailable):
    def __init__(self, sender: str, seconds: object) -> None:
        super().__init__(f"{sender} limits the rate of messages")
        is_given = re.fullmatch(r"[0-9]{1,5}(\.[0-9]+)?", str(seconds))
        self.pause = round(float(str(seconds)) * 1000) if is_given else 0
        """In milliseconds."""


class Bot(Strict):
    """The side of a source or a channel that posts through its provider's API."""

    token: Secret
    """The bot's token, with which messages are posted."""

    limit: ClassVar[int]
    """The most that one message holds, in the units of `width`."""

    @staticmethod
    def width(character: str) -> int:
        """In UTF-16 code units."""
        return 2 if character > "\uffff" else 1

    @staticmethod
    def token_fault(token: str) -> str | None:
        # It goes into a URL or a header, and a library that refused it would quote it.
        return None if _TOKEN.fullmatch(token) else "it is not a bot's token"

    def read_token(self, secrets: Secrets, environment: str) -> str:
        return self.token.read(secrets, environment, self.token_fault)

    def endpoint(self, method: str, token: str) -> tuple[str, dict[str, str]]:
        """The URL of one of the API's methods, and the headers that it needs."""
        raise NotImplementedError

    def post(self, address: Address, text: str) -> Post:
        raise NotImplementedError

    def check_answer(self, status: int, retry_after: str | None, body: Any) -> None:
        """Raises `Unavailable` if another try may pass, and `Invalid` if none can."""
        raise NotImplementedError


def heard(
    id: str | None, text: str, address: Address, user: str | None, email: str | None, body: Any
) -> Arrival:
    thread = address["id"]
    scope = {"text": text, "threadId": thread, "user": {"id": user, "email": email}, "body": body}
    return Arrival(scope, id, "message", message=text, key=thread, thread=address)


def passed_over(event: Arrival, reason: str) -> Arrival:
    return Arrival({}, event.id, event.event, f"{reason} starts nothing")


def is_passing(status: int) -> bool:
    return status >= 500 or status == 408
