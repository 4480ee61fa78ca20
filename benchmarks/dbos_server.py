"""The order workflow on DBOS, behind Starlette, in the fastest set-up that was found.

Synchronous workflows started directly beat async workflows and queues. None of the tuning
costs durability: the start, each step and the outcome are all committed.
"""

import argparse
import asyncio
import gc
import hmac
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from dbos import DBOS, SetWorkflowID
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from benchmarks import orders

# Fewer threads idle on the database, and more contend for the interpreter lock.
THREADS = 4

intake = ThreadPoolExecutor(THREADS)


@DBOS.step()
def price(quantity: int, unit_price: int) -> int:
    return quantity * unit_price


@DBOS.step()
def discount(subtotal: int) -> int:
    return subtotal * 90 // 100


@DBOS.step()
def tax(net: int) -> int:
    return net * 120 // 100


@DBOS.workflow()
def order(quantity: int, unit_price: int) -> int:
    return tax(discount(price(quantity, unit_price)))


def start(key: str, payload: dict[str, int]) -> None:
    with SetWorkflowID(key):
        DBOS.start_workflow(order, payload["quantity"], payload["unit_price"])


async def receive(request: Request) -> Response:
    body = await request.body()
    signature = request.headers.get("x-signature", "")
    if not hmac.compare_digest(signature.encode(), orders.sign(body).encode()):
        return Response(status_code=401)
    key = request.headers["idempotency-key"]
    await asyncio.get_running_loop().run_in_executor(intake, start, key, json.loads(body))
    return JSONResponse({"workflow": key})


def show(request: Request) -> Response:
    return JSONResponse({"total": DBOS.retrieve_workflow(request.path_params["id"]).get_result()})


app = Starlette(
    routes=[
        Route(orders.PATH, receive, methods=["POST"]),
        Route("/workflows/{id}", show),
        Route("/readyz", lambda _: Response()),
    ]
)


def tune_interpreter(worker: int) -> None:
    # Threads hand over the interpreter lock more cheaply on one core than across two.
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[worker % len(cores)]})
    sys.setswitchinterval(0.05)
    gc.freeze()
    gc.set_threshold(50_000)


def launch(database_url: str, worker: int) -> None:
    # With no Conductor key and no OTLP, DBOS talks to its database and nothing else.
    DBOS(
        config={
            "name": "orders",
            "system_database_url": database_url,
            "executor_id": f"worker-{worker}",
            "enable_otlp": False,
            "log_level": "WARNING",
            "use_listen_notify": False,
            "max_executor_threads": THREADS,
            "sys_db_pool_size": 2 * THREADS + 2,
            "db_engine_kwargs": {
                "pool_pre_ping": False,  # The default adds a round trip to every statement.
                "pool_reset_on_return": None,
                "pool_use_lifo": True,
            },
        }
    )
    DBOS.launch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database_url")
    parser.add_argument("--worker", type=int, default=0)
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    tune_interpreter(options.worker)
    launch(options.database_url, options.worker)
    uvicorn.run(
        app,
        host="127.0.0.1",
        port=options.port,
        loop="uvloop",
        http="httptools",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
    )


if __name__ == "__main__":
    main()
