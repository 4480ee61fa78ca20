"""What a script workflow asks for as it runs. The same answers always bring the same cues."""

from typing import Any

from msgspec import Struct

MAX_AGENTS = 1000
"""That really run."""
MAX_CALLS = 10_000
"""With those that are answered from the journal, or refused."""
MAX_ITEMS = 4096
MAX_LINES = 10_000
MAX_PROMPT = 1_000_000
MAX_BYTES = 100_000_000
"""Of all a run's cues, its result included."""
MEMORY_BYTES = 256 << 20
STRETCH_SECONDS = 5
"""Of processor time, from one answer to the next."""


class _Cue(Struct, tag_field="cue"):
    pass


class Call(_Cue, tag="agent"):
    id: str
    prompt: str
    label: str
    phase: str | None
    schema: dict[str, Any] | None = None
    profile: str | None = None
    isolation: str | None = None
    type: str | None = None
    """The name of one of the environment's agents."""


class Load(_Cue, tag="workflow"):
    id: str
    ref: str
    is_path: bool


class Line(_Cue, tag="log"):
    text: str


class Heading(_Cue, tag="phase"):
    title: str


class Returned(_Cue, tag="return"):
    value: Any = None


class Threw(_Cue, tag="throw"):
    message: str
    stack: str = ""


Cue = Call | Load | Line | Heading | Returned | Threw
