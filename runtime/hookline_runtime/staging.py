"""What a case or a rehearsal puts in place of the world. A server's runtime has none."""

from typing import Protocol

from hookline.core.actions import ToolUse
from hookline_runtime.effects import Mocked
from hookline_runtime.models.client import Models


class Staging(Protocol):
    @property
    def models(self) -> Models: ...

    @property
    def date(self) -> int | None:
        """The time that prompts state."""

    def answer(self, place: str, use: ToolUse) -> Mocked | None:
        """None lets the tool run. A step that is run again asks again, with the same `place`."""
