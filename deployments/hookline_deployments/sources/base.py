"""What every source is: its keys in a deployment, and how it reads what it has stored."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid, Unreadable
from hookline.core.values import parse_json, to_json
from hookline.definitions.reading.problems import suggest
from hookline.definitions.reading.strict import Strict
from hookline.services.secrets import Secrets
from hookline_deployments.config.secret import Secret
from hookline_deployments.routing.expressions import Expression


@dataclass(slots=True)
class Arrival:
    """One event, ready for the routes."""

    scope: dict[str, Any]
    """What expressions see, and the element of `triggers`."""
    id: str | None = None
    """The source's own, by which repeats are dropped."""
    event: str | None = None
    passed_over: str | None = None
    """Why no route is to see it."""
    files: dict[str, bytes] = field(default_factory=dict)
    """By the workspace paths that stand for them in the scope."""
    message: str | None = None
    key: str | None = None
    """This and `message` are for routes that give none."""
    thread: dict[str, Any] | None = None
    """Where a chat's replies go."""
    is_confined: bool = False
    """Whether a caller chose the key, and so may enter only the sessions of its own chat."""
    starters: list[str] = field(default_factory=list)
    """The people behind it, as far as the source knows."""
    subject: tuple[str, str] | None = None
    depth: int = 0
    is_made_up: bool = False
    """Whether it is a past instant of a schedule, which has to wait its turn and not be skipped."""


class Source(Strict):
    names: ClassVar[tuple[str, ...]]
    """The keys of the scope."""
    is_provider: ClassVar[bool] = False
    """A provider is told of success even when rejected, lest it retry or drop the endpoint."""
    repeats_exactly: ClassVar[bool] = False
    """Whether two equal requests are one event, so that even an unreadable one is stored once."""

    type: str

    @property
    def own_id(self) -> Expression | None:
        """Overrides `Arrival.id`."""
        return None

    @property
    def secrets(self) -> list[Secret]:
        return []

    def read(self, request: Request) -> Arrival:
        """Raises `Unreadable` or `Invalid`. It depends on nothing else, so that replays agree."""
        raise NotImplementedError

    def completed(self, sample: Request, now: int) -> Request:
        """A case's sample, with all that Hookline itself adds to such an event."""
        return sample

    def read_secret(self, reference: Secret, secrets: Secrets, environment: str) -> str:
        return reference.read(secrets, environment, self.secret_fault)

    def secret_fault(self, secret: str) -> str | None:
        return None


def as_request(value: object) -> Request:
    """For a source that has no bytes of its own to store."""
    return Request({"content-type": "application/json"}, {}, to_json(value).encode())


def filled_in(sample: Request, **defaults: Any) -> Request:
    given = from_request(sample) if sample.body else {}
    for key in given.keys() - defaults.keys():
        raise Invalid(f"the body can have no {key!r}. {suggest(key, defaults)}")
    return as_request(defaults | given)


def from_request(request: Request) -> dict[str, Any]:
    value = parse_json(request.body.decode(), wrapping=2)
    if not isinstance(value, dict):
        raise Unreadable("the stored event is not a JSON object")
    return value
