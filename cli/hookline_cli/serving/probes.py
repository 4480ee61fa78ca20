"""The routes that every process serves to its operator."""

import asyncio
from collections.abc import Callable

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from hookline.store.backlog import measure_backlog
from hookline.store.sql.database import Database
from hookline_gateway.web.problems import problem


def probe_routes(database: Database, why_not_ready: Callable[[], str | None]) -> list[Route]:
    measuring: asyncio.Task[None] | None = None

    async def alive(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def ready(request: Request) -> Response:
        return problem(503, reason) if (reason := why_not_ready()) else await alive(request)

    async def metrics(request: Request) -> Response:
        nonlocal measuring
        # Scrapes share a measurement, so that a flood of them takes one connection.
        if measuring is None or measuring.done():
            measuring = asyncio.create_task(measure_backlog(database))
        await asyncio.shield(measuring)
        return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return [Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", metrics)]
