"""`.hookline/runs`: one database, and for each run a file whose lock its process holds."""

import fcntl
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import IO, NamedTuple

from hookline.core.errors import Unreadable
from hookline_cli.local.data import DATA, prepare_data

RUNS = Path(DATA, "runs")
DATABASE = RUNS / "hookline.db"

_ROOT = re.compile(r"(ses_[0-9a-f]{32})(~\d+)*")


class Setup(NamedTuple):
    """What another process needs to carry a run on."""

    directory: str = "."
    """Where its `.env` and its environment lie, if it has them."""
    is_environment: bool = False
    """Whether that folder is one even with no hookline.yaml."""
    model: str | None = None
    is_detached: bool = False
    values: dict[str, str] = {}
    """For `vars`."""


def prepare() -> None:
    prepare_data(RUNS.parent)
    prepare_data(RUNS)


def root_of(id: str) -> str | None:
    """Of a session that is kept here."""
    found = _ROOT.fullmatch(id)
    return found[1] if found and _file(found[1]).exists() else None


def read_setup(root: str) -> Setup:
    try:
        return Setup(**json.loads(_file(root).read_text() or "{}"))
    except (ValueError, TypeError):
        raise Unreadable(f"{_file(root)} is damaged, so this run cannot go on") from None


def take(root: str, setup: Setup | None = None) -> IO[str] | None:
    """The run's lock, which closing gives up. None while a process has it."""
    file = _file(root).open("a+")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    if setup:
        file.truncate(0)
        file.write(json.dumps(setup._asdict()))
        file.flush()
    return file


def detach(root: str, lock: IO[str]) -> None:
    """Hands the lock to a new process, as the standard input that none of its children inherit."""
    command = [sys.executable, "-P", "-m", "hookline_cli", "sessions", "work", root]
    with lock, _file(root).with_suffix(".log").open("a") as log:
        subprocess.Popen(command, stdin=lock, stdout=log, stderr=log, start_new_session=True)


def _file(root: str) -> Path:
    return RUNS / f"{root}.json"
