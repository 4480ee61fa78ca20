"""The shape of `deployments/<name>.yaml`."""

from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from hookline.core import clock
from hookline.core.deliveries import OnFinished
from hookline.definitions.reading.strict import Duration, NonBlank, Strict, VariableName, rule
from hookline.definitions.workflow import MANUAL
from hookline_deployments.routing.expressions import NAMES, Cel
from hookline_deployments.routing.flow import Batch, Concurrency, Control, Debounce, Throttle
from hookline_deployments.senders import AnySender
from hookline_deployments.sources.base import Source
from hookline_deployments.sources.chat import AnyChat, HttpChat
from hookline_deployments.sources.completion import Completion
from hookline_deployments.sources.schedule import Schedule
from hookline_deployments.sources.topic import Topic


class Route(Strict):
    when: Cel | None = None
    """CEL. The route fires when it is true, and by default always. A missing field is false."""
    workflow: NonBlank
    """The workflow that it fires."""
    trigger: NonBlank = MANUAL
    """The id of a trigger that a start state declares."""
    inputs: dict[VariableName, Cel] = {}
    """CEL for each variable. All that the trigger `requires` must be here."""
    message: Cel | None = None
    """CEL for text that an agent reads as a person's."""
    key: Cel | None = None
    """CEL. Firings with one key share a session. By default the trigger's `session` path."""
    on_finished: OnFinished | None = None
    """What a firing does to a session that has finished."""
    started_by: Cel | None = None
    """CEL for the person behind the event, who may not approve. In a chat: the speaker."""
    start: bool = True
    """With false, the firing only ends a wait, and its trigger need not be declared."""
    hold: Duration = Field(24 * clock.HOUR, json_schema_extra={"default": "24h"})
    """With `start: false`: how long the firing is kept for its session to wait."""
    debounce: Debounce | None = None
    """Runs only the latest of a burst."""
    batch: Batch | None = None
    """Runs several firings as one. Not beside `debounce`."""
    concurrency: Concurrency | None = None
    """Limits the sessions with an unfinished turn."""
    throttle: Throttle | None = None
    """Limits the rate of firings."""
    priority: Cel | None = None
    """CEL for a whole number within ±1,000. Of the firings that wait, higher ones go first."""

    @cached_property
    def controls(self) -> list[Control]:
        """In the order in which a firing passes them."""
        return [c for c in (self.debounce, self.batch, self.concurrency, self.throttle) if c]


class Routes(Strict):
    """The part of a deployment that can still be checked when its source is faulty."""

    routes: Annotated[list[Route], rule(bool, "declare one route or more")]
    """Every route whose `when` holds fires."""


class Deployment(Routes):
    """One source of events, and the routes from it to workflows."""

    source: Annotated[
        Annotated[AnySender, Field(discriminator="sender")]
        | Annotated[AnyChat, Field(discriminator="sender")]
        | Schedule
        | Completion
        | Topic,
        Field(discriminator="type"),
    ]
    """Where its events come from."""


_KINDS: dict[str, type[Source]] = {
    "schedule": Schedule,
    "completion": Completion,
    "kafka": Topic,
    "chat": HttpChat,
}


def names_seen_in(document: dict[str, Any]) -> tuple[str, ...]:
    """What a deployment's expressions may name, which has to be known before it is read."""
    source = document.get("source")
    kind = _KINDS.get(str(source.get("type"))) if isinstance(source, dict) else None
    return kind.names if kind else NAMES
