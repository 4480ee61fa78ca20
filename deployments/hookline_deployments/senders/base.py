"""What a sender is: the keys of a webhook source, and how its requests are signed and named."""

import hmac
import re
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

from msgspec import structs

from hookline.core.deliveries import Request
from hookline.core.errors import TooLarge, Unauthorized, Unreadable
from hookline.core.values import parse_json, to_json
from hookline.definitions.reading.strict import one_or_many, rule
from hookline_deployments.bodies.reading import read_body, read_content
from hookline_deployments.config.secret import Secret
from hookline_deployments.routing.expressions import NAMES, Cel, Expression
from hookline_deployments.sources.base import Arrival, Source

TOLERANCE_SECONDS = 300
MAX_ITEMS = 1000
WANTS_RECEIPT = "hookline-receipt"
"""A request with this header gets the usual answer in place of its sender's own form."""

_OF_THE_BODY = ("content-length", "content-encoding")

Headers = dict[str, str]
Stored = TypeVar("Stored", bound=Request)


class Identity(NamedTuple):
    id: str | None
    event: str | None


class Incoming(Request):
    """A request as it travels, with its credentials."""

    method: str = "POST"
    url: str = ""
    """As the sender knows it: under the public URL, with the query as it was written."""


class Reply(NamedTuple):
    """An answer in a sender's own form."""

    body: str = ""
    media_type: str = "text/plain"
    status: int = 200
    headers: Headers = {}

    @classmethod
    def json(cls, **members: Any) -> "Reply":
        return cls(to_json(members), "application/json")


class Sender(Source):
    """The defaults are those of Hookline's own senders.

    A request meets `prepare`, `greet`, `verify`, `handshake`, `split`, `read` and `acknowledge`,
    in that order. A replay meets only `read`.
    """

    names = NAMES

    type: Literal["webhook"]
    id: Cel | None = None
    """CEL in place of the sender's delivery id, by which repeats are dropped."""

    handshakes: ClassVar[tuple[str, ...]] = ()
    """Events that are recorded but never routed."""
    methods: ClassVar[tuple[str, ...]] = ("POST",)
    """Those that carry events. Any other gets no further than `greet`."""
    is_asymmetric: ClassVar[bool] = False
    """Whether `sign` wants a private key, which is none of the deployment's secrets."""
    withheld: ClassVar[tuple[str, ...]] = ()
    """The headers and query parameters that are neither stored nor shown to expressions."""
    labels: ClassVar[Identity] = Identity("idempotency-key", "x-event-type")
    """The headers that hold a delivery's id and its event's type, where headers do."""

    @property
    def own_id(self) -> Expression | None:
        return self.id

    @property
    def credentials(self) -> tuple[str, ...]:
        """`withheld`, and any that the deployment names."""
        return self.withheld

    def read(self, request: Request) -> Arrival:
        body, files = read_content(request)
        return self.arrival(request, self.unwrap(body), files)

    def arrival(self, request: Request, body: Any, files: dict[str, bytes]) -> Arrival:
        id, event = self.identify(request.headers, body)
        scope = {"body": body, "headers": request.headers, "query": request.query}
        note = "a handshake starts nothing" if event in self.handshakes else None
        return Arrival(scope | {"event": event or "", "id": id or ""}, id, event, note, files)

    def secrets_for(self, method: str) -> list[Secret]:
        """Those of `secrets` that can vouch for a request."""
        return self.secrets

    async def prepare(self, request: Incoming) -> None:
        """Fetches what `verify` will need."""

    def greet(self, request: Incoming, secrets: list[str]) -> Reply | None:
        """The answer to a handshake that anyone may send. Nothing is stored."""
        return None

    def verify(self, request: Incoming, secrets: list[str], now: int) -> None:
        """Raises `Unauthorized`, with a message that holds nothing of the request.

        Any of `secrets` will do, so that they can be rotated.
        """

    def handshake(self, request: Incoming, secrets: list[str]) -> Reply | None:
        """The answer to a handshake that has been verified. Nothing is stored."""
        return None

    def split(self, request: Request) -> list[Request]:
        """What to store: one request for each event, with no credentials in its body."""
        return [request]

    def acknowledge(self, request: Request) -> Reply | None:
        """The answer once all is stored, if the sender cannot take the usual one."""
        return None

    def dress(self, request: Incoming, secret: str, now: int) -> Incoming:
        """`request` as the sender would send it."""
        return structs.replace(request, headers=request.headers | self.sign(request, secret, now))

    def sign(self, request: Incoming, secret: str, now: int) -> Headers:
        """The headers that `verify` wants."""
        return {}

    def identify(self, headers: Headers, body: Any) -> Identity:
        id, event = (name and headers.get(name) for name in self.labels)
        return Identity(id, event or text_field(body, "type"))

    def label(self, identity: Identity) -> Headers:
        """The headers from which `identify` would read `identity`."""
        pairs = zip(self.labels, identity, strict=True)
        return {name: value for name, value in pairs if name and value}

    def unwrap(self, body: Any) -> Any:
        """The event inside a parsed body."""
        return body


class SigningSender(Sender):
    secret: Annotated[list[Secret], rule(bool, "name one secret or more"), one_or_many(Secret)]
    """What requests are checked with: one, or a list during rotation."""

    @property
    def secrets(self) -> list[Secret]:
        return self.secret


class Provider(SigningSender):
    is_provider = True
    labels = Identity(None, None)
    signature: ClassVar[str]
    """The header that must be just as `sign` gives it, unless `verify` is overridden."""

    def verify(self, request: Incoming, secrets: list[str], now: int) -> None:
        expected = (self.sign(request, secret, now)[self.signature] for secret in secrets)
        require_match([header(request, self.signature)], expected)


def header(request: Request, *names: str) -> str:
    for name in names:
        if name in request.headers:
            return request.headers[name]
    raise Unauthorized(f"the header {names[0]} is missing")


def bearer_token(request: Request) -> str:
    scheme, _, token = header(request, "authorization").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthorized("the header authorization must read: Bearer <token>")
    return token.strip()


def require_match(given: Iterable[str], expected: Iterable[str]) -> None:
    # As bytes, since `compare_digest` refuses text that is not ASCII.
    wanted = [text.encode() for text in expected]
    if not any(hmac.compare_digest(text.encode(), each) for text in given for each in wanted):
        raise Unauthorized("the signature or token does not match")


def require_recent(timestamp: str, now: int, seconds: int = TOLERANCE_SECONDS) -> None:
    if not re.fullmatch(r"[0-9]{1,12}", timestamp):
        raise Unauthorized("the timestamp is not a number of seconds")
    if abs(now // 1000 - int(timestamp)) > seconds:
        raise Unauthorized(f"the timestamp is more than {seconds} s from the server's time")


def require_few(count: int) -> None:
    if count > MAX_ITEMS:
        raise TooLarge(f"a batch holds at most {MAX_ITEMS:,} events. Send smaller ones.")


def peek(request: Request) -> dict[str, Any]:
    """The body if it is a mapping. One that is unreadable is left for `read` to report."""
    try:
        body = read_body(request)
    except Unreadable:
        return {}
    return body if isinstance(body, dict) else {}


def with_body(request: Stored, value: Any, media_type: str = "application/json") -> Stored:
    """`request` with `value` as its body, and no header that describes the former one."""
    headers = {name: text for name, text in request.headers.items() if name not in _OF_THE_BODY}
    headers["content-type"] = media_type
    return structs.replace(request, headers=headers, body=to_json(value).encode())


def field(body: Any, *path: str) -> Any:
    for name in path:
        body = body.get(name) if isinstance(body, dict) else None
    return body


def text_field(body: Any, *path: str) -> str | None:
    value = field(body, *path)
    return value if isinstance(value, str) else None


def form_payload(body: Any) -> Any:
    """The JSON that a form holds in its one field `payload`. Any other body stays as it is."""
    payload = text_field(body, "payload")
    return parse_json(payload) if payload and len(body) == 1 else body
