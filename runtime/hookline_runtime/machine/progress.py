"""What the machine keeps between steps, and what its controls ask for."""

from typing import Literal

from hookline.core.events import Failure
from hookline.core.records import Record
from hookline.core.snapshots import File


class Advance(Record):
    to: str
    reason: str
    evidence: list[str]


class Wait(Record):
    reason: str
    triggers: list[str] | None
    until: int | None


class Reset(Record):
    reason: str


Exit = Advance | Wait | Reset | Failure
"""What a control asks for. It takes effect once the script or the batch of calls has ended."""


class FailedCall(Record):
    """Of a sub-workflow."""

    workflow: str
    arguments: str
    """Their digest."""
    reason: str


class Progress(Record, tag="machine"):
    """The machine's part of the snapshot."""

    entry: str = ""
    opened_by: str = ""
    """The trigger whose signature binds this turn."""
    entered: int = 0
    """The length of the log when the current state was entered."""
    continued: bool = False
    """Whether this visit began as a follow-up, where the last turn ended."""
    heard: bool = False
    """Whether the session has ever had a message."""
    approved: list[str] = []
    """The variables that people saw in a brief and agreed to, which no firing replaces."""
    is_approved: bool = False
    """Whether this run's last decision let it go ahead."""
    offloaded: int = 0
    """How many of the conversation's messages have been moved to files."""

    # Counted anew for each firing, message or decision.
    steps: int = 0
    model_calls: int = 0
    overspent: bool = False
    # Counted anew for each visit to a state.
    state_calls: int = 0
    bad_answers: int = 0
    # Counted anew for each turn.
    parks: dict[str, int] = {}
    corrections: dict[str, int] = {}
    rooms: dict[str, int] = {}
    """By model, how many bytes a request may have, once a provider has refused a longer one."""

    has_unverified_files: bool = False
    """Those that the turn's inputs name."""
    owes_before_hooks: bool = False
    pending: int | None = None
    """The model's message whose calls are still to be answered."""
    failure: str | None = None
    """Why the state fails when the model stops, unless a control succeeds first."""
    failed_calls: list[FailedCall] = []
    evaluations: list[File] = []
    """The records of `archmax_eval` and `archmax_run`, which make up their globals."""
    owes: Literal["handoff", "reply"] | None = None
    wait: Wait | None = None
    evidence: list[str] = []
