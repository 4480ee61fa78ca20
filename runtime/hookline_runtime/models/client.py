"""Asking a model, with patience for a provider that is busy or down."""

import asyncio
import importlib
import random
import sys
import time
from itertools import chain, count
from types import ModuleType
from typing import TYPE_CHECKING

import structlog

from hookline.core import clock
from hookline.core.texts import clean_text, excerpt
from hookline.services.secrets import MissingSecret, Secrets
from hookline.telemetry import metrics, traces
from hookline_deployments.config.models import Model
from hookline_deployments.config.prices import window_of
from hookline_deployments.versions.version import Version
from hookline_runtime.effects import (
    ModelAnswer,
    ModelFailed,
    ModelRequest,
    ModelTimedOut,
    ModelUnusable,
)
from hookline_runtime.models.spend import DEFAULT_OUTPUT_TOKENS, Meter

if TYPE_CHECKING:
    from hookline_runtime.models.wire import Connection

FIRST_PAUSE = 500
LONGEST_PAUSE = 2 * clock.MINUTE
CALLS_A_CLIENT = 100
"""A client looks at all its connections for each call, and would queue calls beyond 1,000."""

log = structlog.get_logger()


class Busy(ModelFailed):
    """A failure that may pass."""

    def __init__(self, message: str, retry_after: float | None = None, *, is_free: bool) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.is_free = is_free
        """Whether the provider surely charged nothing."""


class Models:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._connections: dict[tuple[Model, str | None], list[Connection]] = {}
        self._windows: dict[Model, int] = {}
        self._connecting = asyncio.Lock()

    async def ask(self, version: Version, request: ModelRequest, meter: Meter) -> ModelAnswer:
        if (model := version.config.models.get(request.model)) is None:
            raise ModelUnusable(f"hookline.yaml has no model {request.model!r}")
        key = self.key_of(model, version.environment)
        connection = await self._connect(model, key)
        connection.calls += 1
        try:
            async with asyncio.timeout(request.timeout and request.timeout / 1000) as limit:
                answer = await _persist(connection, request, meter, limit)
            left = _left(limit)
            return answer._replace(time_left=None if left is None else int(left * 1000))
        except TimeoutError:
            await meter.settle(None)
            raise ModelTimedOut(f"the model took more than {request.timeout} ms") from None
        except ModelFailed as failure:
            # Some servers quote the key in their refusal.
            message = str(failure).replace(key, "[secret]") if key else str(failure)
            raise type(failure)(excerpt(clean_text(message), 500)) from None
        finally:
            connection.calls -= 1

    def key_of(self, model: Model, environment: str) -> str | None:
        try:
            return model.key(self._secrets, environment)
        except MissingSecret as missing:
            raise ModelUnusable(str(missing)) from None

    async def window(self, version: Version, name: str) -> int:
        """The room for a request, once its answer has been allowed for."""
        if (model := version.config.models.get(name)) is None:
            return sys.maxsize
        if model not in self._windows:
            whole = await asyncio.to_thread(window_of, model)
            answer = model.max_output_tokens or DEFAULT_OUTPUT_TOKENS
            self._windows[model] = whole - min(answer, whole // 2)
        return self._windows[model]

    async def close(self) -> None:
        for connection in chain(*self._connections.values()):
            await connection.close()

    async def _connect(self, model: Model, key: str | None) -> "Connection":
        async with self._connecting:
            known = self._connections.setdefault((model, key), [])
            for connection in known:
                if connection.calls < CALLS_A_CLIENT:
                    return connection
            wire = await load_libraries()
            known.append(await asyncio.to_thread(wire.Connection, model, key))
            return known[-1]


async def load_libraries() -> ModuleType:
    """In a thread, so that intake goes on during the imports."""
    return await asyncio.to_thread(importlib.import_module, f"{__package__}.wire")


def _left(limit: asyncio.Timeout) -> float | None:
    when = limit.when()
    return None if when is None else when - asyncio.get_running_loop().time()


async def _ask_once(
    connection: "Connection", request: ModelRequest, meter: Meter, limit: asyncio.Timeout
) -> ModelAnswer:
    # The wait for other sessions' reservations is not the model's time.
    left = _left(limit)
    limit.reschedule(None)
    output_limit = await meter.reserve(connection.model, request)
    limit.reschedule(None if left is None else asyncio.get_running_loop().time() + left)
    started, outcome = time.perf_counter(), "failed"
    try:
        with traces.span("model", "CLIENT", model=request.model):
            answer = await connection.ask(request, output_limit)
        outcome = "answered"
    except ModelFailed as failure:
        await meter.settle(None if isinstance(failure, Busy) and not failure.is_free else 0)
        raise
    finally:
        metrics.MODEL_SECONDS.labels(request.model, outcome).observe(time.perf_counter() - started)
    # Some servers report no usage, and a cap must hold for those too.
    await meter.settle(answer.usage.cost if answer.usage.input_tokens else None)
    return answer


async def _persist(
    connection: "Connection", request: ModelRequest, meter: Meter, limit: asyncio.Timeout
) -> ModelAnswer:
    for attempt in count(1):
        try:
            return await _ask_once(connection, request, meter, limit)
        except Busy as busy:
            if attempt >= request.attempts:
                raise ModelFailed(f"{busy} (attempt {attempt} of {request.attempts})") from None
            # Jitter keeps the sessions that failed together from returning together.
            pause = clock.backoff(attempt, first=FIRST_PAUSE, longest=LONGEST_PAUSE)
            seconds = max(pause * random.uniform(0.75, 1.25) / 1000, busy.retry_after or 0)
            # Less the server's own words, which may quote the prompt.
            cause = str(busy).partition(":")[0]
            log.warning(
                "model call will be retried", model=request.model, attempt=attempt, cause=cause
            )
            await asyncio.sleep(min(seconds, LONGEST_PAUSE / 1000))
    raise AssertionError("unreachable")
