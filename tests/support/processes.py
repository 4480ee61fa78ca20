"""The real `hookline` command, as a user runs it."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from functools import cache, partial
from pathlib import Path

from tests.support.forks import Fork, Template
from tests.support.waiting import until

API_KEY = "test-api-key"
HOOKLINE = str(Path(sys.executable).with_name("hookline"))
READ_LATE = ("HOOKLINE_", "OPENAI_BASE_URL", "OPENAI_API_KEY", "ANTHROPIC_API_KEY")
"""Python or a library may read any other variable during the imports."""

_forks = Counter()


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(as_bytes(content))
    return folder


def as_bytes(content):
    return content if isinstance(content, bytes) else textwrap.dedent(content).encode()


def environment(variables):
    """Nothing of the developer's own set-up may reach a test."""
    own = ("HOOKLINE_", "OPENAI_", "ANTHROPIC_", "OTEL_", "PYTHON")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return kept | {name: str(value) for name, value in variables.items() if value}


@cache
def _templates():
    return [Template(environment({})) for _ in range(2)]


def _launch(program, arguments, variables, stdin=None, **options):
    """Forks the command, unless a `program` is named."""
    command, env = [program or HOOKLINE, *map(str, arguments)], environment(variables)
    if program or stdin or not (arguments and all(n.startswith(READ_LATE) for n in variables)):
        return subprocess.Popen(command, env=env, stdin=stdin, **options)
    # Forks share their template's hash seed, so replicas and restarts take turns between two.
    kind = arguments[:2] if arguments[0] == "serve" else arguments[0]
    _forks[kind] += 1
    return Fork(_templates()[_forks[kind] % 2], command, env=env, **options)


def hookline(*arguments, program=None, cwd=None, stdin=None, **variables):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        pipe = None if stdin is None else subprocess.PIPE
        popen = _launch(program, arguments, variables, pipe, cwd=cwd, stdout=out, stderr=err)
        try:
            if pipe:
                popen.communicate(stdin.encode())
            status = popen.wait()
        finally:
            popen.kill()
        out.seek(0)
        err.seek(0)
        done = subprocess.CompletedProcess(popen.args, status, out.read(), err.read())
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Process:
    """A command in the background. One that `serves` is waited for until it listens."""

    def __init__(self, *arguments, program=None, cwd=None, serves=True, **variables):
        self._serves = serves
        self._launch = partial(_launch, program, arguments, variables, cwd=cwd)
        self.variables = environment(variables)
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.start()

    def start(self):
        before = len(self.output)
        self.popen = self._launch(stdout=self._log, stderr=self._log)

        def address():
            assert self.popen.poll() is None, self.output
            return re.search(r" at (http://127.0.0.1:\d+)", self.output[before:])

        try:
            self.url = self._serves and until(address)[1]
        except BaseException:
            self.popen.kill()
            raise

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def find(self, pattern):
        return until(lambda: re.search(pattern, self.output))

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        return self.popen.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.popen.send_signal(signal.SIGCONT)
        self.stop()
        output = self.output
        self._log.close()
        if failure:
            print(output)
        assert "Traceback" not in output, output
