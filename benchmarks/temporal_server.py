"""The order workflow on Temporal's development server, which is not its production set-up.

That server is one process on a SQLite file. Each step is an activity, and so is committed.
"""

import argparse
import hmac
import json
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from temporalio import activity, workflow
from temporalio.testing import WorkflowEnvironment
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks import orders

QUEUE = "orders"
PATIENCE = {"start_to_close_timeout": timedelta(minutes=1)}


@activity.defn
async def price(quantity: int, unit_price: int) -> int:
    return quantity * unit_price


@activity.defn
async def discount(subtotal: int) -> int:
    return subtotal * 90 // 100


@activity.defn
async def tax(net: int) -> int:
    return net * 120 // 100


@workflow.defn
class Order:
    finished: set[str] = set()
    """The server's own count lags by a second. This one is ahead by the last commit."""

    @workflow.run
    async def run(self, quantity: int, unit_price: int) -> int:
        subtotal = await workflow.execute_activity(price, args=[quantity, unit_price], **PATIENCE)
        net = await workflow.execute_activity(discount, subtotal, **PATIENCE)
        total = await workflow.execute_activity(tax, net, **PATIENCE)
        self.finished.add(workflow.info().workflow_id)
        return total


async def receive(request: Request) -> Response:
    body = await request.body()
    signature = request.headers.get("x-signature", "")
    if not hmac.compare_digest(signature.encode(), orders.sign(body).encode()):
        return Response(status_code=401)
    key, order = request.headers["idempotency-key"], json.loads(body)
    arguments = [order["quantity"], order["unit_price"]]
    await request.state.client.start_workflow(Order.run, args=arguments, id=key, task_queue=QUEUE)
    return JSONResponse({"workflow": key})


async def show(request: Request) -> Response:
    handle = request.state.client.get_workflow_handle(request.path_params["id"])
    return JSONResponse({"total": await handle.result()})


@asynccontextmanager
async def lifespan(_: Starlette) -> AsyncIterator[dict]:
    os.environ["TEMPORAL_VERSION_CHECK_DISABLED"] = "1"
    with tempfile.TemporaryDirectory() as data:
        server = await WorkflowEnvironment.start_local(
            dev_server_existing_path=shutil.which("temporal") or "temporal",
            dev_server_database_filename=f"{data}/temporal.db",
            dev_server_log_level="never",
        )
        worker = Worker(
            server.client,
            task_queue=QUEUE,
            workflows=[Order],
            activities=[price, discount, tax],
            workflow_runner=UnsandboxedWorkflowRunner(),
        )
        async with server, worker:
            yield {"client": server.client}


app = Starlette(
    routes=[
        Route(orders.PATH, receive, methods=["POST"]),
        Route("/workflows/{id}", show),
        Route("/completed", lambda _: JSONResponse(len(Order.finished))),
        Route("/readyz", lambda _: Response()),
    ],
    lifespan=lifespan,
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    uvicorn.run(app, port=parser.parse_args().port, log_level="warning", access_log=False)
