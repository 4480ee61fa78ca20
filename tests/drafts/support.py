import base64

from tests.support.processes import as_bytes

DEFINITION = "workflows/flow/workflow.yaml"


def edits(api, files):
    """Each on what the draft holds now. Bytes are saved exactly, and None removes a file."""
    digests = api.get("/draft")["files"]
    return [{"path": path, "base": digests.get(path)} | _new(new) for path, new in files.items()]


def _new(content):
    if isinstance(content, bytes):
        return {"content": base64.b64encode(content).decode()}
    return {"remove": True} if content is None else {"text": content}


def try_save(api, files):
    return api.post("/draft/files", edits=edits(api, files))


def save(api, files):
    response = try_save(api, files)
    assert response.status_code == 200, response.text
    return response.json()["files"]


def contents(api):
    items = api.get("/draft/files", exact=True)["items"]
    return {item["path"]: base64.b64decode(item["content"]) for item in items}


def exactly(files):
    return {path: as_bytes(content) for path, content in files.items()}


def changes(api):
    return {how: paths for how, paths in api.get("/draft")["changes"].items() if paths}


def on_draft(api, action, **body):
    """Publishes or discards the draft as it is now."""
    return api.post(f"/draft/{action}", draft=api.get("/draft")["id"], **body)


def start_trial(api, workflow="flow", headers=None, **body):
    return api.post(f"/draft/workflows/{workflow}/sessions", headers, **body)


def trial(api, workflow="flow", headers=None, **body):
    response = start_trial(api, workflow, headers, **body)
    assert response.status_code == 201, response.text
    return api.rested(response.json()["id"])
