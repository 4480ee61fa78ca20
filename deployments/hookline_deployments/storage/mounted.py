"""Carries out what steps ask of mounts: off the event loop, and within a bounded time."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import cast

from hookline.core import clock
from hookline.core.actions import ActionFailed, MountUse, OutcomeUnknown, Prepared, Result
from hookline.core.errors import Invalid
from hookline.services.secrets import MissingSecret, Secrets
from hookline_deployments.storage.base import Attempt, Storage, carry_out
from hookline_deployments.storage.local import Local
from hookline_deployments.storage.locations import LOCAL, protocol_fault, root_of, roots_in
from hookline_deployments.storage.published import Published
from hookline_deployments.threads import in_own_thread
from hookline_deployments.versions.version import Version

TIMEOUT = "HOOKLINE_MOUNT_TIMEOUT"
THREADS = 8
"""For each mount, so that storage which hangs holds up no other."""
REPEATABLE_FOR = clock.DAY


class Mounted:
    def __init__(self, secrets: Secrets) -> None:
        """Raises Invalid for a bad variable."""
        self._secrets = secrets
        self._roots = roots_in(secrets.variables)
        try:
            self._seconds = clock.parse_duration(secrets.variables.get(TIMEOUT, "30s")) / 1000
        except ValueError as fault:
            raise Invalid(f"{TIMEOUT}: {fault}") from None
        self._seats: defaultdict[tuple[str, str], asyncio.Semaphore] = defaultdict(
            partial(asyncio.Semaphore, THREADS)
        )

    def prepare(self, version: Version, use: MountUse) -> Prepared:
        shown = f"{use.operation.capitalize()} {_named(use)}"
        send = partial(self._send, version, use)
        if use.operation not in ("write", "remove"):
            return Prepared(send, shown)
        size = f" ({len(use.content):,} bytes)" if use.operation == "write" else ""
        # To put a whole file again, or to remove one again, comes to the same.
        return Prepared(send, shown + size, writes=True, repeatable_for=REPEATABLE_FOR)

    async def _send(self, version: Version, use: MountUse, _key: str) -> Result:
        attempt = Attempt()

        def work() -> Result:
            with self._storage(version, use.mount) as storage:
                return carry_out(storage, use, attempt)

        try:
            async with asyncio.timeout(self._seconds):
                return await _in_thread(work, self._seats[version.environment, use.mount])
        except Exception as error:
            is_refusal = isinstance(error, ActionFailed | PermissionError)
            failure = OutcomeUnknown if attempt.end() and not is_refusal else ActionFailed
            raise failure(f"{_named(use)}: {_cause(error)}") from None
        finally:
            attempt.end()

    def _storage(self, version: Version, name: str) -> AbstractContextManager[Storage]:
        mount = version.config.mounts[name]
        if not (location := mount.location):
            return nullcontext(Published(version.stored.files, mount.path or ""))
        try:
            # This process may have other roots than the one that published the version.
            root = root_of(location, self._roots)
            options = mount.auth.read(self._secrets, version.environment)
        except (ValueError, MissingSecret) as fault:
            raise ActionFailed(str(fault)) from None
        if location.protocol == LOCAL:
            return nullcontext(Local(location, root))
        if lack := protocol_fault(location.protocol):
            raise ActionFailed(lack)
        # A server with no remote mount never loads fsspec.
        from hookline_deployments.storage.remote import connected

        return connected(location, options)


async def _in_thread(work: Callable[[], Result], seats: asyncio.Semaphore) -> Result:
    await seats.acquire()
    running = in_own_thread(work, "mount")
    # The seat stays taken for as long as the thread lives.
    running.add_done_callback(lambda _: seats.release())
    result, error = await asyncio.shield(running)
    if error:
        raise error
    return cast(Result, result)


def _named(use: MountUse) -> str:
    return f"{use.mount}/{use.path}"


def _cause(error: Exception) -> str:
    if isinstance(error, ActionFailed):
        return str(error)
    if isinstance(error, TimeoutError):
        return "the storage did not answer in time. Try again later, or ask for less."
    # Not its message, which may quote credentials or the server's own paths.
    known = error.strerror if isinstance(error, OSError) else None
    return f"the storage failed: {known or type(error).__name__}"
