"""Starts `hookline` by forking a process that has done the imports, which are most of a start.

A fork runs the real `main`, with its own pid, arguments, variables, folder and output.
"""

import atexit
import gc
import importlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress

IMPORTS = (
    "aiosqlite",
    "hookline_cli.main",
    "hookline_cli.cases.rehearsing",
    "hookline_cli.serving.cluster",
    "hookline_cli.runs.client",
    "hookline_cli.serving.up",
    "hookline_gateway.api.app",
    "hookline_runtime.models.wire",
    "openai.resources.chat",
    "pydantic_ai.models.openai",
)


class Template:
    """The process that is forked. It ends with the tests."""

    def __init__(self, env):
        self.orders, theirs = socket.socketpair()
        with theirs:
            self._popen = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        atexit.register(self._close)

    def _close(self):
        self.orders.close()
        self._popen.wait()


class Fork:
    """As much of a Popen as the tests use."""

    def __init__(self, template, command, *, cwd, env, stdout, stderr):
        self.args, self.returncode = command, None
        self._line, theirs = socket.socketpair()
        with theirs:
            files = [each.fileno() for each in (theirs, stdout, stderr)]
            socket.send_fds(template.orders, [b"!"], files)
        self._line.sendall(json.dumps([command, str(cwd or os.curdir), env]).encode())
        self._line.shutdown(socket.SHUT_WR)
        self.pid = self._receive()

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._line], [], [], timeout)[0]:
            with self._line:
                self.returncode = self._receive()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _receive(self):
        number = self._line.recv(4, socket.MSG_WAITALL)
        assert number, "the template process has ended"
        return int.from_bytes(number, signed=True)


def _fork_for_each(orders):
    """Returns only in a fork, with the files that came with its order."""
    while True:
        _, files, *_ = socket.recv_fds(orders, 1, 3)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not files:
            os._exit(0)
        if not os.fork():
            return files
        for file in files:
            os.close(file)


def _become_command(line, stdout, stderr):
    """Forks again, since only a parent learns how a process ended. Returns in the child."""
    with socket.socket(fileno=line) as line, line.makefile() as order:
        sys.argv, cwd, env = json.load(order)
        if pid := os.fork():
            with suppress(BrokenPipeError):
                line.sendall(pid.to_bytes(4))
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                line.sendall(status.to_bytes(4, signed=True))
            os._exit(0)
    for target, file in enumerate((stdout, stderr), 1):
        os.dup2(file, target)
        os.close(file)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)


if __name__ == "__main__":
    gc.disable()
    for name in IMPORTS:
        importlib.import_module(name)
    # A collection in a fork would otherwise copy every page.
    gc.freeze()
    gc.enable()
    with socket.socket(fileno=int(sys.argv[1])) as orders:
        files = _fork_for_each(orders)
    _become_command(*files)
    sys.modules["hookline_cli.main"].main()
