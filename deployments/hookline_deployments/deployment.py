"""The shape of `deployments/<name>.yaml`."""

from typing import Annotated

from pydantic import Field

from hookline.core import clock
from hookline.core.deliveries import OnFinished
from hookline.definitions.strict import Duration, NonBlank, Strict, VariableName, not_built, rule
from hookline.definitions.workflow import MANUAL
from hookline_deployments.expressions import Cel
from hookline_deployments.senders import AnySender


class Route(Strict):
    not_built = ("concurrency", "throttle", "debounce", "batch", "priority")

    when: Cel | None = None
    """The route fires when this holds. A missing field makes it false."""
    workflow: NonBlank
    trigger: NonBlank = MANUAL
    inputs: dict[VariableName, Cel] = {}
    message: Cel | None = None
    key: Cel | None = None
    """Firings with one key share a session. Default: the trigger's `session:` path."""
    on_finished: OnFinished | None = None
    """What a firing does to a session that has finished."""
    start: bool = True
    """With false, the firing only ends a wait."""
    hold: Duration = Field(24 * clock.HOUR, json_schema_extra={"default": "24h"})
    """With `start: false`: how long the firing is kept for its session to wait."""


_PLANNED_SENDERS = (
    *("jwt", "gitlab", "slack", "shopify", "twilio", "linear", "meta", "zoom", "graph", "teams"),
    *("discord", "telegram", "pubsub", "cloudevents"),
)


class Routes(Strict):
    """The part of a deployment that can still be checked when its source is faulty."""

    routes: Annotated[list[Route], rule(bool, "declare one route or more")]
    """Every route whose `when` holds fires."""


class Deployment(Routes):
    """One source of events, and the routes from it to workflows."""

    source: Annotated[
        AnySender,
        Field(discriminator="sender"),
        not_built("sender", "senders", *_PLANNED_SENDERS),
        not_built("type", "sources", "schedule", "completion", "chat", "kafka"),
    ]
