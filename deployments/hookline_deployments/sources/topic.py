"""A Kafka topic of someone else's records."""

import re
from typing import Annotated, Literal

from hookline.core.deliveries import Request
from hookline.definitions.reading.strict import rule
from hookline_deployments.bodies.reading import read_body
from hookline_deployments.routing.expressions import Cel, Expression
from hookline_deployments.sources.base import Arrival, Source


class Topic(Source):
    """Each record is one delivery."""

    names = ("body", "key", "headers")
    repeats_exactly = True

    type: Literal["kafka"]
    topic: Annotated[str, rule(re.compile(r"[\w.-]{1,249}", re.A).fullmatch, "is no topic's name")]
    """It is read from its beginning."""
    id: Cel | None = None
    """CEL for the delivery id, by which repeats are dropped. By default the record's place."""

    @property
    def own_id(self) -> Expression | None:
        return self.id

    def completed(self, sample: Request, now: int) -> Request:
        return Request(sample.headers, {"record": f"{self.topic}/0/0"} | sample.query, sample.body)

    def read(self, request: Request) -> Arrival:
        """A record's key and place are stored as the request's query."""
        scope = {"body": read_body(request), "key": request.query.get("key")}
        return Arrival(scope | {"headers": request.headers}, request.query["record"])
