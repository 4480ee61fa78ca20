"""Runs of an environment's cases, which a runtime carries out and the store keeps."""

from hookline.core.errors import Conflict
from hookline.store.environments import evaluations as stored
from hookline_deployments.cases.finding import chosen_cases
from hookline_deployments.cases.results import CaseResult, Order
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Paging, TheGateway, Who
from hookline_gateway.gateway import Gateway

router = api_router("evaluations")


class EvaluationRequest(Order, views.Body):
    """Which cases to run, and how."""


class Evaluation(views.View):
    id: str
    version: str
    asked: EvaluationRequest
    status: stored.Status
    error: str | None
    """Why it was interrupted."""
    started_by: str
    total: int
    """How many cases were chosen."""
    passed: int
    failed: int
    skipped: int
    cost: float
    """In USD."""
    created_at: views.Instant
    finished_at: views.Instant | None

    @classmethod
    def of(cls, evaluation: stored.Evaluation) -> "Evaluation":
        return cls.model_validate(
            evaluation._asdict()
            | {"asked": EvaluationRequest.model_validate_json(evaluation.asked)}
        )


class WholeEvaluation(Evaluation):
    cases: list[CaseResult]
    """Those that have been run so far."""


@router.post("/evaluations", status_code=201)
@needs("author")
async def start_evaluation(
    body: EvaluationRequest, gateway: TheGateway, version: Current, who: Who
) -> WholeEvaluation:
    """Queues a run of the current version's cases."""
    total, asked = len(chosen_cases(version, body)), body.model_dump_json()
    id = await gateway.store.evaluations.queue(version.environment, version.id, asked, total, who)
    return await _whole(gateway, version.environment, id)


@router.get("/evaluations")
@needs("viewer")
async def list_evaluations(
    gateway: TheGateway, version: Current, window: Paging
) -> views.Page[Evaluation]:
    """Runs of cases, newest first."""
    found, cursor = await gateway.store.evaluations.page(version.environment, window)
    return views.Page(items=[Evaluation.of(each) for each in found], next=cursor)


@router.get("/evaluations/{id}")
@needs("viewer")
async def get_evaluation(id: str, gateway: TheGateway, version: Current) -> WholeEvaluation:
    """A run of cases, with its results so far."""
    return await _whole(gateway, version.environment, id)


@router.post("/evaluations/{id}/cancel")
@needs("author")
async def cancel_evaluation(id: str, gateway: TheGateway, version: Current) -> WholeEvaluation:
    """Stops a run of cases, and keeps its results so far. 409 once it has finished."""
    await gateway.store.evaluations.get(version.environment, id)
    if not await gateway.store.evaluations.finish(id, "cancelled"):
        raise Conflict(f"the evaluation {id} has already finished")
    return await _whole(gateway, version.environment, id)


async def _whole(gateway: Gateway, environment: str, id: str) -> WholeEvaluation:
    evaluation = Evaluation.of(await gateway.store.evaluations.get(environment, id))
    done = evaluation.passed + evaluation.failed + evaluation.skipped
    results = (await gateway.store.evaluations.results(id))[:done]
    cases = [CaseResult.model_validate_json(result) for result in results]
    return WholeEvaluation(**dict(evaluation), cases=cases)
