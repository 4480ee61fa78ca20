import pytest

from tests.conftest import BACKENDS
from tests.pipelines.support import agent, pipeline
from tests.scripts.support import META
from tests.support.files import BILLING, allow, flow, source
from tests.support.waiting import until

KINDS = ["machine", "pipeline", "script"]
PAY = "await tools.rest__request({ method: 'POST', url: '/pay' });"
PAYING = {"run": PAY, **allow(BILLING)}

each_kind_and_backend = pytest.mark.parametrize(
    ("kind", "api"), list(zip(KINDS, BACKENDS, strict=True)), indirect=["api"]
)
strictly_on_sqlite = pytest.mark.parametrize("strict", ["sqlite"], indirect=True)


def fanning_out(kind, width, *tools):
    """`flow`, as that kind of workflow. It has `width` children at once, each a model's loop."""
    if kind == "machine":
        calls = ", ".join(["tools.archmax_workflow_worker()"] * width)
        parent = {"run": f"await Promise.allSettled([{calls}]);"} | allow("archmax_workflow_worker")
        return flow({"fan": parent}) | flow({"work": allow(*tools)}, "worker")
    worker = agent("default", tools=list(tools))
    if kind == "pipeline":
        return worker | pipeline(*[{"agent": "default", "mode": "FanOut"}] * width)
    body = f"return pipeline([...Array({width}).keys()], n => agent(`task ${{n}}`))"
    return worker | {"workflows/flow/workflow.mjs": META + body}


def watching(workflow, *statuses):
    """Each completion of `workflow` starts a session of `after`, which holds what it was told."""
    route = {"workflow": "after", "inputs": {"of": "session", "how": "status"}}
    keys = {"name": f"after-{workflow}", "workflow": workflow, "status": list(statuses)}
    return source(route, type="completion", **keys) | flow({"only": {"run": ""}}, "after")


def completions(api, count):
    until(lambda: len(api.list("/sessions", workflow="after", status="completed")) >= count)
    told = (each["variables"] for each in api.list("/sessions", workflow="after"))
    return sorted((each["of"], each["how"]) for each in told)


def open_decisions(api, session, count):
    """Once there are `count` of them, and the session rests."""
    until(lambda: len(api.list("/decisions", session=session, status="open")) >= count)
    api.rested(session)
    return api.list("/decisions", session=session, status="open")


def told(server, type, count=1):
    """The `data` of a webhook channel's messages of one type, once there are `count`."""

    def found():
        bodies = (each.json for each in server.requests if each.path == "/in")
        return [body["data"] for body in bodies if body["type"] == type]

    until(lambda: len(found()) >= count)
    return found()


def payments(server):
    return [each for each in server.writes if each.path.startswith("/pay")]


def admit(api, state):
    response = api.request("PUT", "/workflows/flow/admission", json={"state": state})
    assert response.status_code == 200, response.text
