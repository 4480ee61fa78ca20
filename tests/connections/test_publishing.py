"""What `validate` and publishing say of connections and of the grants that use them."""

import subprocess
import sys

import pytest

from hookline.services.secrets import Secrets
from hookline_deployments.checks.secrets import check_secrets
from tests.connections.support import BEARER, files_of, http
from tests.connections.test_credentials import APP, oauth2
from tests.definitions.support import WORKFLOW, machine, read, said

URL = "https://api.example.com"
MCP = {"type": "mcp", "url": URL}


@pytest.mark.parametrize(
    ("connection", "path", "cause"),
    [
        ({"type": "grpc"}, "type", "'http'"),
        ({"type": "http"}, "base_url", "required"),
        (http("ftp://example.com"), "base_url", "http or https"),
        (http(URL, "/a?key=hunter2"), "base_url", "no query"),
        (http(URL, "/a/../b"), "base_url", "dot segment"),
        (http("https://us:hunter2@example.com"), "base_url", "never written out"),
        (http(URL, auth="Bearer hunter2"), "auth", "expected a mapping"),
        (http(URL, auth={"bearer": "hunter2"}), "auth.bearer", "never written out"),
        (http(URL, auth={"basic": "us:hunter2"}), "auth.basic", "expected a mapping"),
        (http(URL, auth={"header": "X-Key: hunter2"}), "auth.header", "expected a mapping"),
        (http(URL, auth={}), "auth", "give one of"),
        (http(URL, auth=BEARER | APP), "auth", "give one of"),
        (http(URL, headers={"Authorization": "hunter2"}), "headers", "never written out"),
        (http(URL, headers={"Host": "a"}), "headers.Host", "set by Hookline"),
        (http(URL, timeout="2h"), "timeout", "1h at most"),
        (http(URL, idempotent="yes"), "idempotent", "true, false or a duration"),
        (http(URL, type="openapi", spec="none.yaml"), "spec", "no such file"),
        (MCP | {"auth": APP}, "", "needs a `base_url`"),
    ],
)
def test_a_faulty_connection_is_an_error_that_shows_no_secret(connection, path, cause):
    problem, *_ = problems = read(files_of({"api": connection})).problems
    assert ".".join(problem.path) == f"connections.api.{path}".rstrip(".")
    assert (problem.severity, cause.strip("'") in problem.message) == ("error", True)
    assert "hunter2" not in str(problems)


@pytest.mark.parametrize(
    "name", ["rest", "files", "archmax", "archmax_a", "ls", "a__b", "a_", "a.b"]
)
def test_a_connection_cannot_take_a_name_that_would_be_ambiguous(name):
    assert f"error: connections.{name}: " in said(files_of({name: http(URL)}))


@pytest.mark.parametrize(
    ("auth", "value", "cause"),
    [
        (BEARER, "", "is not set"),
        (oauth2(URL), "", "is not set"),
        (BEARER, "a\nb", "is unusable"),
        (APP, "no key", "expected a private RSA key"),
    ],
)
def test_a_missing_or_unusable_secret_fails_a_publish(auth, value, cause):
    version = read(files_of({"api": http(URL, auth=auth)}))
    assert version.problems == []
    check_secrets(version, Secrets({"HOOKLINE_SECRET_API": value, "OPENAI_API_KEY": "a"}))
    (problem,) = version.problems
    assert (problem.path, cause in problem.message) == (("connections", "api", "auth"), True)


@pytest.mark.parametrize(
    ("grant", "severity", "cause"),
    [
        ("{tool: rest__request, connection: apl}", "blocker", "Did you mean 'api'?"),
        ("{tool: rest__request, connection: docs}", "error", "a connection with a `base_url`"),
        ("{tool: ls, connection: api}", "error", "uses no connection"),
        ("docs__a.b", "error", "up to 64 letters"),
        ("dosc__search", "warning", "Did you mean 'docs__search'?"),
        ("api__get", "warning", "Grant rest__request with `connection: api`"),
        ("rest__reqest", "warning", "Did you mean 'rest__request'?"),
    ],
)
def test_a_grant_that_nothing_can_serve_is_reported(grant, severity, cause):
    workflow = {WORKFLOW: machine(f"tools: {{allow: [{grant}]}}")}
    problems = read(files_of({"api": http(URL), "docs": MCP}, workflow)).problems
    assert [problem.severity for problem in problems if cause in problem.message] == [severity]


def test_grants_that_something_serves_draw_no_problem():
    grants = "docs__search, rest__request, {tool: files__download_file, connection: api}"
    workflow = {WORKFLOW: machine(f"tools: {{allow: [{grants}]}}")}
    assert said(files_of({"api": http(URL), "docs": MCP}, workflow)) == ""


def test_a_denial_with_a_misspelt_connection_draws_a_warning():
    denial = "tools: {forbid_always: [{tool: rest__request, connection: apl}]}"
    files = files_of({"api": http(URL)}, {WORKFLOW: machine(root=denial)})
    assert "no connection 'apl', so this removes nothing. Did you mean 'api'?" in said(files)


def test_a_toolbox_that_is_not_used_loads_no_heavy_library():
    program = (
        "import sys, hookline_deployments.connections.toolbox as t; t.Toolbox(t.Secrets({}));"
        "print(sys.modules.keys() & {'mcp', 'authlib', 'joserfc', 'jsonschema', 'httpx2'})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
