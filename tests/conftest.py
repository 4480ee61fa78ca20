"""Most tests share one server for each backend, and each publishes an environment of its own."""

import gc
import uuid
from contextlib import ExitStack

import pytest

from tests.support.api import SECRET, Api
from tests.support.files import TRIVIAL
from tests.support.http_server import RecordingServer
from tests.support.kafka import Kafka, find_jars
from tests.support.mail import Mailbox
from tests.support.models import ModelServer
from tests.support.oidc import IdentityProvider
from tests.support.postgres import Postgres, find_binaries
from tests.support.processes import API_KEY, Process, write_files
from tests.support.waiting import require

# As in the product. At the default, a worker traces its thousands of tests again and again.
gc.set_threshold(20_000, 20, 20)

DATABASES = ["sqlite", "postgres"]
BACKENDS = [*DATABASES, "kafka"]
"""`kafka` is PostgreSQL with the stream through Kafka."""


@pytest.fixture(scope="session")
def postgres():
    with Postgres(require(find_binaries(), "PostgreSQL")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def kafka():
    with Kafka(find_jars()) as broker:
        yield broker


def new_database(request):
    """A URL, or None for SQLite."""
    return None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


def new_backend(request):
    """The variables that give a server empty storage of the requested kind."""
    topics = request.getfixturevalue("kafka").new_topics() if request.param == "kafka" else {}
    return {"HOOKLINE_DATABASE_URL": new_database(request)} | topics


@pytest.fixture(params=DATABASES)
def database(request):
    return new_database(request)


@pytest.fixture(params=BACKENDS)
def backend(request):
    return new_backend(request)


@pytest.fixture(scope="session")
def idp():
    """Where the shared servers' people sign in."""
    with IdentityProvider() as provider:
        yield provider


@pytest.fixture(scope="session")
def shared_servers(tmp_path_factory, idp):
    """Started on first use, and kept: pytest would restart one at each change of database."""
    with ExitStack() as stack:
        servers = {}

        def get(request):
            if request.param not in servers:
                folder = write_files(tmp_path_factory.mktemp("server"), TRIVIAL)
                server = Process(
                    *("up", folder, "--port", 0),
                    HOOKLINE_API_KEY=API_KEY,
                    **new_backend(request),
                    **idp.variables,
                    # A test that fails on purpose, and often, can then name an address of its own.
                    HOOKLINE_TRUSTED_PROXIES="127.0.0.1",
                    HOOKLINE_SECRETS_DIR=folder / ".secrets",
                    HOOKLINE_SECRET_OF_DEFAULT="for the default environment alone",
                    OPENAI_API_KEY="the-operators-own-key",
                    ANTHROPIC_API_KEY="the-operators-own-key",
                    OPENAI_CUSTOM_HEADERS="X-Proxy: the-operators-own-key",
                    ANTHROPIC_CUSTOM_HEADERS="X-Proxy: the-operators-own-key",
                )
                server.secrets, server.data = folder / ".secrets", folder / ".hookline"
                servers[request.param] = stack.enter_context(server)
            return servers[request.param]

        yield get


@pytest.fixture(params=BACKENDS)
def api(request, shared_servers):
    server = shared_servers(request)
    api = Api(server, f"env-{uuid.uuid4().hex[:12]}", lags=request.param == "kafka")
    api.set_secrets = lambda **secrets: write_files(server.secrets / api.name, secrets)
    api.set_secrets(hook=SECRET)
    with api.http:
        yield api


@pytest.fixture
def up(tmp_path):
    """Starts a server of the test's own on `files`, and returns its environment `default`."""
    with ExitStack() as stack:

        def start(files, *arguments, **variables):
            folder = write_files(tmp_path / "env", files)
            variables = {"HOOKLINE_API_KEY": API_KEY, "HOOKLINE_SECRET_HOOK": SECRET} | variables
            api = Api(
                stack.enter_context(Process("up", folder, "--port", 0, *arguments, **variables))
            )
            api.folder = folder
            stack.enter_context(api.http)
            return api

        yield start


@pytest.fixture(scope="session")
def models():
    with ModelServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def outside():
    with RecordingServer() as server:
        yield server


@pytest.fixture
def mailbox():
    box = Mailbox().start()
    yield box
    box.stop()
