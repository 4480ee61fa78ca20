"""Leads a command's process group, and ends it all when the command or the runtime ends.

It is run as a file, with a socket's descriptor and the command. The socket closes when the runtime
lets go of it, however that comes about. The command's exit status is written to it.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 2
GROUP = os.getpid()
"""Not 0, which would be its parent's group if it had none of its own."""


def main(lifeline: int, command: list[str]) -> None:
    # A handler, since the command would inherit SIG_IGN.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        process = subprocess.Popen(command)
        threading.Thread(target=_watch, args=[lifeline], daemon=True).start()
        status = process.wait()
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        status = 126
    with suppress(OSError):
        os.write(lifeline, str(status).encode())
    os.killpg(GROUP, signal.SIGKILL)


def _watch(lifeline: int) -> None:
    with suppress(OSError):
        os.read(lifeline, 1)
    os.killpg(GROUP, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(GROUP, signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
