"""A route's flow control, as it is written."""

from typing import Annotated, ClassVar

from pydantic import Field

from hookline.core.flow import MAX_BATCH, Gate, GateKind
from hookline.definitions.reading.strict import Duration, Strict
from hookline_deployments.routing.expressions import Cel

_Limit = Annotated[int, Field(gt=0, le=100_000)]


class Control(Strict):
    kind: ClassVar[GateKind]
    """Stored, and part of a lane's id."""

    key: Cel | None = None
    """CEL. Firings with one key count together. By default the route's key, or else all."""

    def gate(self, lane: str, key: str | None) -> Gate:
        raise NotImplementedError


class Concurrency(Control):
    """At most `limit` sessions have an unfinished turn at once. The rest wait."""

    kind = "concurrency"

    limit: _Limit
    """Sessions at once. One that is parked keeps its place."""

    def gate(self, lane: str, key: str | None) -> Gate:
        return Gate(self.kind, lane, key, self.limit)


class Throttle(Control):
    """At most `limit` firings pass in any span of `per`. The rest wait."""

    kind = "throttle"

    limit: _Limit
    """Firings in each span."""
    per: Duration
    """The length of the span."""

    def gate(self, lane: str, key: str | None) -> Gate:
        return Gate(self.kind, lane, key, self.limit, self.per)


class Debounce(Control):
    """Of firings that follow each other within `for`, only the latest runs."""

    kind = "debounce"

    quiet: Annotated[Duration, Field(alias="for")]
    """How long no further firing must come."""
    max: Duration | None = None
    """The longest that the first of them waits."""

    def gate(self, lane: str, key: str | None) -> Gate:
        return Gate(self.kind, lane, key, period=self.quiet, longest=self.max or 0)


class Batch(Control):
    """Firings run as one, once there are `size` of them or the first has waited `wait`."""

    kind = "batch"

    size: Annotated[int, Field(gt=0, le=MAX_BATCH)]
    """The most firings in one batch."""
    wait: Duration
    """The longest that the first of them waits."""

    def gate(self, lane: str, key: str | None) -> Gate:
        return Gate(self.kind, lane, key, self.size, longest=self.wait)
