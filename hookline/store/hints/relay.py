"""Carries hints between gateways and runtimes by NOTIFY, so that neither waits for a poll."""

import asyncio
from contextlib import suppress

import asyncpg

from hookline.store.hints.signals import Signals
from hookline.store.sql import dialects

# Notifying transactions commit one at a time, so these are few and outside any other.
PAUSE_SECONDS = 0.02
CHECK_SECONDS = 10


async def relay(address: str, signals: Signals, *, is_gateway: bool) -> None:
    """Passes on the bell that nothing in this process waits for, until it is cancelled."""
    bells = {"hookline_sessions": signals.sessions_due, "hookline_outbox": signals.outbox_due}
    outgoing, incoming = bells if is_gateway else reversed(bells)
    while True:
        with suppress(*dialects.DRIVER_ERRORS):
            connection = await asyncpg.connect(address, command_timeout=CHECK_SECONDS)
            try:
                await connection.add_listener(incoming, lambda *_: bells[incoming].ring())
                while True:
                    rung = await bells[outgoing].wait(CHECK_SECONDS)
                    await connection.execute(f"NOTIFY {outgoing}" if rung else "SELECT 1")
                    await asyncio.sleep(PAUSE_SECONDS)
            finally:
                connection.terminate()
        await asyncio.sleep(1)
