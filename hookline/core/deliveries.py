"""A delivery is one event from a source. Its firings are what it asks of sessions."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, structs

from hookline.core.flow import Gate
from hookline.core.ids import derived_id
from hookline.core.launches import Launch
from hookline.core.letters import Addressee
from hookline.core.records import Record
from hookline.core.values import renamed

KEPT_FIRINGS = 20
BATCH_VARIABLE = "batch"

OnFinished = Literal["restart", "continue", "ignore"]
Outcome = Literal["fired", "filtered", "rejected"]


class Firing(Record, tag="firing"):
    """All that is needed to create or wake one session."""

    delivery: str
    at: int
    session: str
    environment: str
    workflow: str
    version: str
    trigger: str
    started_by: str
    """`deployment:<name>`, or whoever called the API."""
    variables: dict[str, Any]
    payload: dict[str, Any]
    """This firing's element of the variable `triggers`."""
    message: str | None = None
    key: str | None = None
    on_finished: OnFinished = "restart"
    hold: int | None = None
    """Set when the firing starts nothing: how long it is kept for its session to wait."""
    wants_reply: bool = False
    subject: tuple[str, str] | None = None
    """The id and incarnation of the session whose completion this is."""
    depth: int = 0
    """How many completions in a row have led to it."""
    thread: dict[str, Any] | None = None
    """Where a chat's replies go."""
    is_confined: bool = False
    """Whether a caller chose the key, and so may enter only the sessions of its own chat."""
    starters: list[str] = []
    """The people behind it, as far as they are known."""
    notify: Addressee | None = None
    """Who is to be told how the turn ends."""
    files: dict[str, bytes] = {}
    workspace: dict[str, bytes] = {}
    """A case's files. Unlike `files`, each lands at its own path."""
    route: int = 0
    gates: list[Gate] = []
    """Those that it has yet to pass."""
    is_gated: bool = False
    """Whether its session takes a slot, which it must give back."""
    priority: int = 0
    earlier: list[dict[str, Any]] = []
    """The payloads before its own, when it stands for a batch."""
    trace: str | None = None
    """The W3C `traceparent` of its admission, when traces are on."""
    launch: Launch | None = None


def merge(batch: list[Firing]) -> Firing:
    """The last one, with the inputs, messages and files of all."""
    last, inputs, files = batch[-1], [], dict[str, bytes]()
    for number, firing in enumerate(batch):
        # Two may bring files of one name. Each gets a free one when it lands in the workspace.
        apart = {path: f"{number}/{path}" for path in firing.files}
        inputs.append(renamed(firing.variables, apart) if apart else firing.variables)
        files |= {apart[path]: content for path, content in firing.files.items()}
    return structs.replace(
        last,
        variables=inputs[-1] | {BATCH_VARIABLE: inputs},
        message="\n\n".join(firing.message for firing in batch if firing.message) or None,
        files=files,
        starters=[person for firing in batch for person in firing.starters],
        earlier=[firing.payload for firing in batch[-KEPT_FIRINGS:-1]],
        depth=max(firing.depth for firing in batch),
        priority=max(firing.priority for firing in batch),
    )


class Verdict(Struct, omit_defaults=True):
    """What one route made of a delivery."""

    workflow: str
    trigger: str
    outcome: Outcome
    session: str | None = None
    reason: str | None = None


class Receipt(Struct):
    """What the sender is told. A redelivery gets the first delivery's receipt."""

    delivery: str
    verdicts: list[Verdict]
    is_repeat: bool = False

    @property
    def sessions(self) -> list[str]:
        return list(dict.fromkeys(v.session for v in self.verdicts if v.session))

    @property
    def rejections(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.outcome == "rejected"]


class Request(Struct):
    """What a source received, less its credentials. Replays start from this."""

    headers: dict[str, str]
    query: dict[str, str]
    body: bytes


class Delivery(Struct):
    id: str
    environment: str
    deployment: str | None
    """None for a call to the API, which is de-duplicated alike but not listed."""
    version: str
    received_at: int
    outcome: Outcome
    verdicts: list[Verdict]
    firings: list[Firing] = []
    request: Request | None = None
    event: str | None = None
    sender_id: str | None = None
    note: str | None = None
    """Why no route saw it, when none did."""
    replay_of: str | None = None
    source_type: str | None = None
    planned_at: int | None = None
    """Set when a schedule has come this far."""
    caller_key: str | None = None
    """A hash of the `Idempotency-Key` that its id comes from, for an API call or a replay."""

    @property
    def receipt(self) -> Receipt:
        return Receipt(self.id, self.verdicts)

    @property
    def refusal_id(self) -> str:
        """What it is stored under if admission refuses all of it, so that its own stays free."""
        return derived_id("dlv", self.id, "refused", str(self.planned_at or self.received_at))

    def without(self, refusals: Mapping[int, str]) -> "Delivery":
        """`refusals` has a reason for each route whose firing is turned away."""
        verdicts = [
            Verdict(v.workflow, v.trigger, "rejected", None, refusals[route])
            if route in refusals
            else v
            for route, v in enumerate(self.verdicts)
        ]
        firings = [firing for firing in self.firings if firing.route not in refusals]
        id, outcome = (self.id, "fired") if firings else (self.refusal_id, "rejected")
        return structs.replace(self, id=id, outcome=outcome, verdicts=verdicts, firings=firings)
