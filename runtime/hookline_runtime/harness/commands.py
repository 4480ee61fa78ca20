"""Running a command on the host, so that none of its processes outlives the call."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from hookline_runtime.harness import keeper

MAX_OUTPUT = 1_000_000
KEPT_ERRORS = 4000


class Ran(NamedTuple):
    status: int
    """Below zero for a signal."""
    output: bytes
    """Longer than `MAX_OUTPUT` if it is cut off."""
    errors: bytes
    """Their end."""


async def run_command(
    command: list[str], directory: Path, variables: Mapping[str, str], input: str = ""
) -> Ran:
    variables = {**variables, "PWD": str(directory)} if "PWD" in variables else variables
    ours, theirs = socket.socketpair()
    # Files, since a process that has left the group could hold a pipe open for ever.
    with ours, TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
        stdin.write(input.encode())
        stdin.seek(0)
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-S", keeper.__file__, str(theirs.fileno()), *command),
                stdin=stdin, stdout=stdout, stderr=stderr, cwd=directory, env=dict(variables),
                pass_fds=[theirs.fileno()], start_new_session=True,
            )  # fmt: skip
        try:
            await process.wait()
        except asyncio.CancelledError:
            ours.shutdown(socket.SHUT_WR)
            await process.wait()
            raise
        if not (status := ours.recv(16)):
            # Something has killed the keeper alone.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        stdout.seek(0)
        stderr.seek(max(stderr.seek(0, os.SEEK_END) - KEPT_ERRORS, 0))
        return Ran(int(status or -signal.SIGKILL), stdout.read(MAX_OUTPUT + 1), stderr.read())
