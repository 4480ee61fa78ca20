"""The end of another workflow's turn."""

from typing import Annotated, Literal

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid
from hookline.definitions.reading.strict import NonBlank, one_or_many, rule
from hookline_deployments.sources.base import Arrival, Source, as_request, filled_in, from_request

MAX_DEPTH = 10

_Status = Literal["completed", "failed", "rejected", "cancelled"]


class Completion(Source):
    """Fires once for each turn of a workflow that ends with one of these statuses."""

    names = ("session", "workflow", "key", "status", "returns", "reply", "output", "error")
    repeats_exactly = True

    type: Literal["completion"]
    workflow: NonBlank
    """The workflow whose turns are watched."""
    status: Annotated[list[_Status], rule(bool, "name one or more"), one_or_many(_Status)] = [
        "completed"
    ]
    """The endings that fire. `failed` also matches `rejected`."""

    def watches(self, workflow: str, status: str) -> bool:
        is_wanted = status in self.status or (status == "rejected" and "failed" in self.status)
        return workflow == self.workflow and is_wanted

    def completed(self, sample: Request, now: int) -> Request:
        known = {"session": "ses_sample", "workflow": self.workflow, "status": self.status[0]}
        ended = from_request(filled_in(sample, **dict.fromkeys(self.names) | known))
        return as_request(ended | {"id": "sample.1", "depth": 0})

    def read(self, request: Request) -> Arrival:
        ended = from_request(request)
        if (depth := ended["depth"] + 1) > MAX_DEPTH:
            raise Invalid(
                f"this is a chain of more than {MAX_DEPTH} completions, which is cut as a loop"
            )
        scope = {name: ended[name] for name in self.names}
        subject = ended["session"], ended["id"].partition(".")[0]
        arrival = Arrival(scope, ended["id"], ended["status"], subject=subject, depth=depth)
        arrival.starters = ended.get("starters", [])
        return arrival
