"""The shape of `deployments/<name>.yaml`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from hookline.core import clock
from hookline.core.deliveries import OnFinished
from hookline.definitions.strict import Duration, NonBlank, Strict, VariableName, rule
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


def _only_webhooks(source: Any) -> Any:
    if isinstance(source, dict) and source.get("type") in (
        "schedule",
        "completion",
        "chat",
        "kafka",
    ):
        raise ValueError(f"this release has no {source['type']} sources, only `type: webhook`")
    return source


class Deployment(Strict):
    """One source of events, and the routes from it to workflows."""

    source: Annotated[AnySender, Field(discriminator="sender"), BeforeValidator(_only_webhooks)]
    routes: Annotated[list[Route], rule(bool, "declare one route or more")]
    """Every route whose `when` holds fires."""
