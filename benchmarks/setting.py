"""What the benchmarks of scale share: a real server, load on it, and its memory."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psutil
import uvloop

from benchmarks import load, orders
from tests.support.postgres import Postgres
from tests.support.processes import API_KEY, HOOKLINE, Process, hookline
from tests.support.waiting import until

ENVIRONMENT = Path(__file__).with_name("environment")
KEYS = {"HOOKLINE_API_KEY": API_KEY, "HOOKLINE_SECRET_BENCH": orders.SECRET}
CONNECTIONS = 64

_CLIENT = httpx2.Client(trust_env=False)


def publish(url: str, folder: Path = ENVIRONMENT) -> dict[str, str]:
    """Readies a new database for `serve`, and returns the variables for that."""
    variables = KEYS | {"HOOKLINE_DATABASE_URL": url}
    for command in (["migrate"], ["publish", folder]):
        hookline(*command, **variables).check_returncode()
    return variables


def start(*arguments: object, **variables: str | None) -> Process:
    server = Process(*arguments, "--port", 0, program=HOOKLINE, **KEYS | variables)
    until(lambda: _CLIENT.get(f"{server.url}/readyz").status_code == 200)
    return server


def send(server: Process, requests: Iterable[bytes]) -> list[load.Answer]:
    return uvloop.run(load.send([urlsplit(server.url).port or 0], requests, CONNECTIONS))


def family(server: Process) -> list[psutil.Process]:
    own = psutil.Process(server.popen.pid)
    return [own, *own.children(recursive=True)]


def postgres_family(postgres: Postgres) -> list[psutil.Process]:
    master = psutil.Process(int((postgres.folder / "data/postmaster.pid").read_text().split()[0]))
    return [master, *master.children()]


def megabytes(server: Process) -> float:
    """Resident, with its sandbox workers'."""
    return sum(each.memory_info().rss for each in family(server)) / 1e6


def processor_seconds(processes: Iterable[psutil.Process]) -> float:
    """With those of their children that have ended."""
    return sum(sum(each.cpu_times()[:4]) for each in processes)


class Memory(threading.Thread):
    """Samples a server's megabytes for as long as its `with` block."""

    def __init__(self, server: Process) -> None:
        super().__init__()
        self._server, self._is_wanted = server, True
        self.samples: list[float] = []

    def run(self) -> None:
        while self._is_wanted:
            with suppress(psutil.NoSuchProcess):
                self.samples.append(megabytes(self._server))
            time.sleep(0.25)

    def __enter__(self) -> "Memory":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_wanted = False
        self.join()
