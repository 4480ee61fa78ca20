"""One server that may mount a folder, and FTP servers that are up, down and silent."""

import socket
import uuid
from types import SimpleNamespace

import pytest

from tests.support.api import Api
from tests.support.files import TRIVIAL
from tests.support.http_server import RecordingServer, closed_port
from tests.support.processes import API_KEY, Process, write_files
from tests.workspace.support import LOGIN, PASSWORD, Ftp


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    disk, folder = tmp_path_factory.mktemp("disk"), tmp_path_factory.mktemp("server")
    with (
        Ftp(disk) as ftp,
        RecordingServer() as web,
        closed_port() as closed,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        down, silent = closed.replace("http", "ftp"), f"ftp://127.0.0.1:{listener.getsockname()[1]}"
        with Process(
            *("up", write_files(folder, TRIVIAL), "--port", 0),
            HOOKLINE_API_KEY=API_KEY,
            HOOKLINE_SECRETS_DIR=folder / ".secrets",
            HOOKLINE_MOUNT_ROOTS=f"{disk}, {ftp.url},{down},{silent},lakefs://lake,nosuch://place",
            HOOKLINE_MOUNT_TIMEOUT="4s",
            HOOKLINE_ALLOW_HOSTS=web.host,
            HOOKLINE_LOG_LEVEL="debug",
        ) as server:
            server.secrets = folder / ".secrets"
            yield SimpleNamespace(
                server=server, disk=disk, ftp=ftp, web=web, down=down, silent=silent
            )


@pytest.fixture
def desk(site):
    """An environment of that server, with a folder of its own on the disk."""
    api = Api(site.server, f"env-{uuid.uuid4().hex[:12]}")
    write_files(site.server.secrets / api.name, {"ftp": PASSWORD, "wrong": "not-the-password"})
    api.folder = site.disk / api.name / "data"
    api.folder.mkdir(parents=True)
    api.disk = {"url": f"file://{api.folder}", "access": "read_write"}
    api.ftp = api.disk | {"url": f"{site.ftp.url}/{api.name}/data", "auth": LOGIN}
    with api.http:
        yield api
    site.ftp.before_command = lambda handler, line: None


@pytest.fixture(params=["disk", "ftp"])
def storage(request, desk):
    """The environment's folder as a writable mount, reached in either way."""
    return getattr(desk, request.param)
