"""What a sender is: the keys of a webhook source, and how its requests are signed and named."""

import hmac
import re
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from hookline.core.deliveries import Request
from hookline.core.errors import Unauthorized
from hookline.definitions.strict import one_or_many, rule
from hookline_deployments.bodies import read_body
from hookline_deployments.expressions import NAMES, Cel, Expression
from hookline_deployments.secret import Secret
from hookline_deployments.sources.base import Arrival, Source

TOLERANCE_SECONDS = 300

Headers = dict[str, str]


class Identity(NamedTuple):
    id: str | None
    event: str | None


class Sender(Source):
    """The defaults are those of Hookline's own senders."""

    names = NAMES

    type: Literal["webhook"]
    id: Cel | None = None
    """Overrides the sender's delivery id, by which repeats are dropped."""

    handshakes: ClassVar[tuple[str, ...]] = ()
    """Events that are recorded but never routed."""

    @property
    def own_id(self) -> Expression | None:
        return self.id

    @property
    def credentials(self) -> tuple[str, ...]:
        """The headers that are neither stored nor shown to expressions."""
        return ()

    def read(self, request: Request) -> Arrival:
        body = self.unwrap(read_body(request))
        id, event = self.identify(request.headers, body)
        scope = {"body": body, "headers": request.headers, "query": request.query}
        note = "a handshake starts nothing" if event in self.handshakes else None
        return Arrival(scope | {"event": event or "", "id": id or ""}, id, event, note)

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        """Raises `Unauthorized`. Any of `secrets` will do, so that they can be rotated."""

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        """The headers that `verify` wants."""
        return {}

    def identify(self, headers: Headers, body: Any) -> Identity:
        event = headers.get("x-event-type") or text_field(body, "type")
        return Identity(headers.get("idempotency-key"), event)

    def label(self, identity: Identity) -> Headers:
        """The headers from which `identify` would read `identity`."""
        return present({"idempotency-key": identity.id, "x-event-type": identity.event})

    def unwrap(self, body: Any) -> Any:
        """The event inside a parsed body."""
        return body

    def answer_challenge(self, request: Request, secrets: list[str]) -> Headers | None:
        """The answer's headers, when `request` only asks for proof of the secret."""
        return None


class SigningSender(Sender):
    secret: Annotated[list[Secret], rule(bool, "name one secret or more"), one_or_many(Secret)]
    """One, or a list during rotation."""

    @property
    def secrets(self) -> list[Secret]:
        return self.secret


def header(request: Request, *names: str) -> str:
    for name in names:
        if name in request.headers:
            return request.headers[name]
    raise Unauthorized(f"the header {names[0]} is missing")


def require_match(given: Iterable[str], expected: Iterable[str]) -> None:
    # As bytes, since `compare_digest` refuses text that is not ASCII.
    wanted = [text.encode() for text in expected]
    if not any(hmac.compare_digest(text.encode(), each) for text in given for each in wanted):
        raise Unauthorized("the signature or token does not match")


def require_recent(timestamp: str, now: int) -> None:
    if not re.fullmatch(r"[0-9]{1,12}", timestamp):
        raise Unauthorized("the timestamp is not a number of seconds")
    if abs(now // 1000 - int(timestamp)) > TOLERANCE_SECONDS:
        raise Unauthorized(
            f"the timestamp is more than {TOLERANCE_SECONDS} s from the server's time"
        )


def text_field(body: Any, name: str) -> str | None:
    value = body.get(name) if isinstance(body, dict) else None
    return value if isinstance(value, str) else None


def present(headers: dict[str, str | None]) -> Headers:
    return {name: value for name, value in headers.items() if value}
