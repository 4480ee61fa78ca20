import base64

from tests.support.files import ENDINGS, flow, review, store
from tests.support.processes import API_KEY, as_bytes, hookline

ASKING = flow({"ask": review(), **ENDINGS})
SCRIPT = "workflows/flow/scripts/only.js"


def edition(number):
    return flow({"only": {"run": store(f"{{ edition: {number} }}")}})


def encoded(files):
    return {path: base64.b64encode(as_bytes(text)).decode() for path, text in files.items()}


def preview(api, files, **values):
    response = api.post("/versions/preview", files=encoded(files), vars=values)
    assert response.status_code == 200, response.text
    return response.json()


def current(api):
    [id] = (each["id"] for each in api.list("/versions") if each["current"])
    return id


def command(api, *arguments):
    """Runs `hookline` against the environment of `api`."""
    return hookline(
        *arguments, HOOKLINE_URL=api.server.url, HOOKLINE_API_KEY=API_KEY, HOOKLINE_ENV=api.name
    )
