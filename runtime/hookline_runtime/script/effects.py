"""All that a script's program asks of the world. Its log is its journal, so none is recorded."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from hookline.core.cues import Call, Cue, Load
from hookline.core.events import AgentEnded, Failure, Launched
from hookline_runtime.effects import Delegation


class Doomed(Exception):
    """The run fails, whatever its script would catch: no agent can work, or it cannot go on."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Precedent(NamedTuple):
    """What became of the same call in the run that is resumed."""

    ended: AgentEnded | None
    """None when it is to run again."""
    rank: int
    """Its place in the order in which results came."""
    attempts: list[str]


class Request(NamedTuple):
    call: Call
    key: str
    precedent: Precedent | None

    @property
    def hit(self) -> AgentEnded | None:
        return self.precedent and self.precedent.ended

    @property
    def earlier_attempts(self) -> list[str]:
        return self.precedent.attempts if self.precedent else []


@dataclass
class Run:
    """Where a script stands once it has been given all that is committed."""

    launched: Launched
    cues: list[Cue] = field(default_factory=list)
    requests: dict[str, Request] = field(default_factory=dict)
    """The calls that it waits for, oldest first."""


class ScriptEffects(Protocol):
    async def prepare(self, seq: int) -> Launched:
        """A policy learns the run's personal values, and people hear of writes it may repeat."""

    async def catch_up(self, launched: int) -> Run:
        """`launched` is the event with which the run began. Raises `Doomed`."""

    async def find_script(self, load: Load, launched: Launched) -> tuple[str, str]:
        """Its name and source. Raises `Invalid`."""

    def check_model(self, agent: str) -> None:
        """Raises `Doomed` unless the agent's model is known, and has its key."""

    async def start_child(self, delegation: Delegation) -> str: ...

    async def cancel_children(self, children: list[str], by: str) -> None:
        """At once, and not with the step. Each then reports."""

    async def mask(self, text: str) -> str: ...


Precedents = dict[tuple[str, int], Precedent]
"""By key, and by how many calls with that key came before."""
