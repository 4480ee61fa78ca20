"""Volume, outcomes and spend over time, and sessions in brief."""

from collections import Counter
from typing import Annotated

from fastapi import Query

from hookline.core import clock
from hookline.core.deliveries import Outcome
from hookline.core.ids import is_trial
from hookline.core.snapshots import Status
from hookline.store.activity import Count
from hookline.store.sessions.sessions import SessionRecord
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, TheGateway
from hookline_gateway.api.sessions import Matching

router = api_router("activity")


class Bucket(views.View):
    at: views.Instant
    """When it begins."""
    deliveries: dict[Outcome, int]
    sessions: dict[Status, int]
    """Those created in it, by their status now."""
    cost: float
    """What those sessions have cost so far, in USD."""


class WorkflowTotal(views.View):
    workflow: str
    sessions: dict[Status, int]
    cost: float
    """With its sub-workflows', which have none of their own here."""


class Activity(views.View):
    buckets: list[Bucket]
    """Oldest first. The last holds the present."""
    workflows: list[WorkflowTotal]


class SessionSummary(views.View):
    id: str
    workflow: str
    title: str | None
    status: Status
    state: str | None
    key: str | None
    parent: str | None
    started_by: str
    trial: bool
    """Whether it runs on a snapshot of the draft."""
    cost: float
    """In USD, with its children's."""
    created_at: views.Instant
    updated_at: views.Instant

    @classmethod
    def of(cls, record: SessionRecord) -> "SessionSummary":
        session, snapshot = record.session, record.session.snapshot
        return cls.model_validate(
            record._asdict()
            | {name: getattr(session, name) for name in ("id", "workflow", "title", "key")}
            | {"state": snapshot.state, "cost": snapshot.usage.cost}
            | {"trial": is_trial(snapshot.version)}
        )


@router.get("/activity")
@needs("viewer")
async def get_activity(
    gateway: TheGateway,
    version: Current,
    minutes: Annotated[int, Query(ge=1, le=1440, description="The length of a bucket.")] = 60,
    buckets: Annotated[int, Query(ge=1, le=200)] = 24,
) -> Activity:
    """Deliveries, sessions and cost in `buckets` of `minutes`, and totals by workflow."""
    store, step = gateway.store.activity, minutes * clock.MINUTE
    since = (clock.now() // step - buckets + 1) * step
    deliveries = await store.deliveries(version.environment, since, step)
    sessions = await store.sessions(version.environment, since, step)
    return Activity(
        buckets=[
            Bucket(
                at=since + index * step,
                deliveries=_by_outcome([each for each in deliveries if each.bucket == index]),
                sessions=_by_outcome(
                    created := [each for each in sessions if each.bucket == index]
                ),
                cost=sum(each.cost for each in created),
            )
            for index in range(buckets)
        ],
        workflows=[
            WorkflowTotal(
                workflow=slug,
                sessions=_by_outcome(own := [each for each in sessions if each.of == slug]),
                cost=sum(each.cost for each in own),
            )
            for slug in sorted({each.of for each in sessions})
        ],
    )


@router.get("/activity/sessions")
@needs("viewer")
async def list_session_summaries(found: Matching) -> views.Page[SessionSummary]:
    """As `/sessions`, without the variables and results, which may be large."""
    return views.Page(items=[*map(SessionSummary.of, found.items)], next=found.next)


def _by_outcome(counts: list[Count]) -> dict[str, int]:
    totals = Counter[str]()
    for count in counts:
        totals[count.outcome] += count.number
    return dict(totals)
