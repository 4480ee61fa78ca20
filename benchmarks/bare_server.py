"""The least that a durable hook can do: check the HMAC, and make one INSERT."""

import argparse
import hmac
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from benchmarks import orders


async def receive(request: Request) -> Response:
    body = await request.body()
    signature = request.headers.get("x-signature", "")
    if not hmac.compare_digest(signature.encode(), orders.sign(body).encode()):
        return Response(status_code=401)
    key = request.headers["idempotency-key"]
    await request.state.pool.execute("INSERT INTO deliveries VALUES ($1, $2)", key, body)
    return JSONResponse({"delivery": key})


async def keep_as_it_is(_: asyncpg.Connection) -> None:
    """By default the pool resets a connection after each use, which is a second statement."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database_url")
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[dict]:
        async with asyncpg.create_pool(options.database_url, reset=keep_as_it_is) as pool:
            await pool.execute("CREATE TABLE deliveries (id text PRIMARY KEY, body bytea)")
            yield {"pool": pool}

    routes = [Route(orders.PATH, receive, methods=["POST"]), Route("/readyz", lambda _: Response())]
    app = Starlette(routes=routes, lifespan=lifespan)
    uvicorn.run(app, port=options.port, log_level="warning", access_log=False, proxy_headers=False)


if __name__ == "__main__":
    main()
