import os
import signal
from contextlib import suppress

import pytest

from tests.scripts.support import Echo, StandIn, git, workers_in
from tests.support.processes import write_files


@pytest.fixture
def echo(models):
    model = Echo(models)
    yield model
    model.free(*list(model.gates))


@pytest.fixture
def served(api, echo):
    """An environment with a model, for scripts that are not published."""
    api.publish(echo.files("return 1"))
    return api


@pytest.fixture
def stand_in(tmp_path):
    agent = StandIn(tmp_path)
    yield agent
    agent.free()


@pytest.fixture
def repo(tmp_path):
    folder = write_files(tmp_path / "repo", {"src/kept.txt": "kept"})
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Begin")
    return write_files(folder, {"src/uncommitted.txt": "new"})


@pytest.fixture
def folder(tmp_path):
    """An empty one, in which no detached run outlasts the test."""
    (tmp_path / "work").mkdir()
    yield tmp_path / "work"
    for pid in workers_in(tmp_path / "work"):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
