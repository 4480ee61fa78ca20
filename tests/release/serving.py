"""The server that writes a release's data, or opens it."""

import json

from tests.approvals.support import WEBHOOK_SECRET
from tests.support.api import SECRET
from tests.support.files import TRIVIAL
from tests.support.processes import API_KEY, Process, write_files

OUTSIDE, MODELS = "http://outside.invalid", "http://models.invalid"
"""What a dump has in place of the stand-ins' addresses."""


def database_file(folder):
    (folder / ".hookline").mkdir(parents=True, exist_ok=True)
    return folder / ".hookline" / "hookline.db"


def serve(folder, backend, environments):
    policy = {"detectors": ["email"], "trusted_destinations": {"billing": ["email"]}}
    files = TRIVIAL | {".pii.yaml": json.dumps(policy)}
    for name in environments:
        files |= {f".secrets/{name}/hook": SECRET, f".secrets/{name}/ops": WEBHOOK_SECRET}
    return Process(
        *("up", write_files(folder, files), "--port", 0),
        **backend,
        HOOKLINE_API_KEY=API_KEY,
        HOOKLINE_SECRETS_DIR=folder / ".secrets",
        HOOKLINE_PII_POLICY=folder / ".pii.yaml",
        HOOKLINE_PII_KEY="the-key-that-sealed-these-tokens",
        HOOKLINE_RETENTION="forever",
    )


def chat(api, text):
    headers = {"authorization": f"Bearer {SECRET}"}
    answer = api.hook("in", {"text": text, "threadId": "one"}, headers, sign=False)
    [session] = answer.raise_for_status().json()["sessions"]
    return session
