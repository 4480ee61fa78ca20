"""Blocking work that may hang, and so must neither fill a pool nor hold up a shutdown."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

Outcome = tuple[Any, BaseException | None]
"""A result, or what was raised. A SystemExit that was raised here would end the event loop."""


def in_own_thread(work: Callable[[], Any], name: str) -> asyncio.Future[Outcome]:
    outcome = Future[Outcome]()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result((work(), None))
            except BaseException as error:
                outcome.set_result((None, error))

    threading.Thread(target=run, name=name, daemon=True).start()
    return asyncio.wrap_future(outcome)
