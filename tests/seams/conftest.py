import json
import uuid
from contextlib import ExitStack

import pytest

from tests.conftest import BACKENDS, new_backend
from tests.support.api import SECRET, Api
from tests.support.files import TRIVIAL
from tests.support.processes import API_KEY, Process, write_files

POLICY = {
    "detectors": ["email", "iban"],
    "trusted_destinations": {"billing": ["email", "iban"]},
}


@pytest.fixture(scope="package")
def strict_servers(tmp_path_factory):
    with ExitStack() as stack:
        servers = {}

        def get(request):
            if request.param not in servers:
                files = TRIVIAL | {".pii": json.dumps(POLICY)}
                folder = write_files(tmp_path_factory.mktemp("strict"), files)
                server = Process(
                    *("up", folder, "--port", 0),
                    **new_backend(request),
                    HOOKLINE_API_KEY=API_KEY,
                    HOOKLINE_SECRETS_DIR=folder / ".secrets",
                    HOOKLINE_PII_POLICY=folder / ".pii",
                    HOOKLINE_RETENTION="1s",
                )
                server.folder = folder
                servers[request.param] = stack.enter_context(server)
            return servers[request.param]

        yield get


@pytest.fixture(params=BACKENDS)
def strict(request, strict_servers):
    """Like `api`, under a PII policy that trusts only `billing`, and a retention of one second."""
    server = strict_servers(request)
    api = Api(server, f"env-{uuid.uuid4().hex[:12]}")
    api.set_secrets = lambda **secrets: write_files(server.folder / ".secrets" / api.name, secrets)
    api.set_secrets(hook=SECRET)
    with api.http:
        yield api
