"""How a script workflow is started, and how it is steered once it runs."""

from typing import Literal, get_args

from msgspec import Struct

INLINE = "scripts/inline"
"""The `workflow` of a script that is not published. No workflow can have such a name."""
HARNESS_PREFIX = "harnesses/"
"""Of the `workflow` of a coding agent's session."""
OWN_LOOP = "model"
"""As a harness: none. It overrides one that a script would otherwise have."""
MAX_CONCURRENCY = 16
RESUMES = "resumes"
"""The attribute that names the session whose results a run takes over."""

Command = Literal["pause", "resume", "stop", "stop-agent", "restart-agent"]
COMMANDS: dict[str, Command] = {name: name for name in get_args(Command)} | {
    "pause-admission": "pause",
    "resume-admission": "resume",
    "stop-run": "stop",
}
"""By each name that a client may give."""


class Origin(Struct):
    """The run that is resumed, as a stretch of its session's log."""

    session: str
    first: int
    last: int


class Launch(Struct, omit_defaults=True):
    """What a start asks for. All that is unset is as it was published."""

    source: str | None = None
    path: str | None = None
    """Where `source` lies, from which the paths of its child scripts start."""
    args: str | None = None
    """As JSON, since null is a value and absence is not."""
    budget: float | None = None
    concurrency: int | None = None
    harness: str | None = None
    resumes: Origin | None = None
    rerun_failures: bool = False

    @property
    def is_as_published(self) -> bool:
        return all(v is None for v in (self.source, self.budget, self.concurrency, self.harness))


class Phase(Struct, omit_defaults=True):
    title: str
    detail: str | None = None


class Control(Struct, tag="control", omit_defaults=True):
    command: Command
    by: str
    agent: str | None = None
    reason: str | None = None
