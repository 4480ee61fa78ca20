"""A throwaway PostgreSQL cluster on loopback, from the binaries on this machine."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path


def free_port():
    """Below those that the system hands out, one of which could be taken before it is used."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := 10_000 + secrets.randbelow(20_000)))
            return port


def find_binaries():
    """The folder that holds `initdb`, or None. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


class Postgres:
    """Runs with PostgreSQL's default durability for as long as its `with` block."""

    def __init__(self, binaries):
        self.binaries = binaries
        self.port = free_port()
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="hookline-postgres-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-w", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate", "-w")

    def new_database(self):
        """Creates an empty database and returns its URL."""
        name = f"db_{uuid.uuid4().hex}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", name)
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def sql(self, url, statement):
        """The rows, as text."""
        return self._run("psql", url, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement).split()

    def load(self, url, dump):
        self._run("psql", url, "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", "-", input=dump)

    def _run(self, program, *arguments, input=None):
        return subprocess.run(
            [self.binaries / program, *arguments],
            cwd=self.folder,
            user=self.user,
            check=True,
            input=input,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout
