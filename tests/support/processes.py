"""The real `hookline` command, as a user runs it."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from tests.support.waiting import until

API_KEY = "test-api-key"
HOOKLINE = str(Path(sys.executable).with_name("hookline"))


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


def hookline(*arguments, cwd=None, stdin=None, **variables):
    command = [HOOKLINE, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=environment(variables), input=stdin, capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Process:
    """A command in the background. One that `serves` is waited for until it listens."""

    def __init__(self, *arguments, program=HOOKLINE, cwd=None, serves=True, **variables):
        self._serves = serves
        self._command = [program, *map(str, arguments)]
        self.variables = environment(variables)
        self._options = {"cwd": cwd, "env": self.variables}
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.start()

    def start(self):
        before = len(self.output)
        self.popen = subprocess.Popen(
            self._command, stdout=self._log, stderr=subprocess.STDOUT, **self._options
        )

        def address():
            assert self.popen.poll() is None, self.output
            return re.search(r" at (http://127.0.0.1:\d+)", self.output[before:])

        self.url = self._serves and until(address)[1]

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
