"""An environment with one of everything that a request can name. All that it calls is loopback."""

import base64
import os
import re

from tests.pipelines.support import agent, pipeline
from tests.support.files import ENDINGS, advance, config, deployment, flow, review, source
from tests.support.processes import as_bytes
from tests.support.waiting import until

SCRIPT = "export const meta = { name: 'tally', description: 'Asks.' }\nreturn await agent('Count.')"
NOTE = "scratchpad/note.txt"


def furnish(api, models, outside):
    """Publishes it, and returns its files."""
    api.set_secrets(ops="whsec_" + base64.b64encode(b"a secret for tests only").decode())
    model = models.script("openai", ["Seven."] * 9000).model | {"price": {"input": 1, "output": 1}}
    write = f"await tools.write_file({{ file_path: '{NOTE}', content: 'Grüße' }});"
    states = {"write": {"run": write + advance("ask"), "to": ["ask"]}}
    files = (
        flow(states | {"ask": review(evidence=[NOTE]), **ENDINGS})
        | agent("clerk")
        | pipeline({"name": "count", "agent": "clerk"}, slug="line")
        | {"workflows/tally/workflow.mjs": SCRIPT}
        | {"workflows/flow/tests/asks.test.yaml": "title: Asks\nsteps: [{send: Hello}]"}
        | deployment({"key": "body.key", "inputs": {"value": "body"}})
        | source(name="yearly", type="schedule", cron="0 0 1 1 *")
        | config(
            models={"default": model},
            channels={"ops": {"type": "webhook", "url": outside.url, "secret": {"secret": "ops"}}},
            approvals={"default": {"notify": ["ops"]}},
        )
    )
    api.publish(files)
    return files


def sound_request(api, files, name, path):
    """One that the operation `name` takes, on things made for it where it would use them up."""
    group = path.split("/")[4]

    def parked(is_fresh=name in ("cancel_session", "control_script", "decide")):
        key = os.urandom(8).hex() if is_fresh else "known"
        return api.rested(api.fire("in", {"key": key}, key=key))["id"]

    def session():
        return api.run("tally")["id"] if name in ("resume_script", "get_progress") else parked()

    ids = {
        "sessions": session,
        "rehearsal": session,
        "decisions": lambda: api.decision(parked())["id"],
        "deliveries": lambda: api.hook("in", {"key": "known"}, key="known").json()["delivery"],
        "notices": lambda: until(lambda: api.list("/notices", status="sent"))[0]["id"],
        "versions": lambda: api.get("/draft")["current"],
        "evaluations": lambda: api.post("/evaluations").json()["id"],
        "keys": lambda: api.as_role("viewer").key_id,
    }
    names = {"agents": "clerk", "schedules": "yearly", "deployments": "in"}
    values = {"env": api.name, "slug": "flow", "name": names.get(group), "key": "k", "path": NOTE}
    values["id"] = ids[group]() if "{id}" in path else None
    if group == "agents":
        api.request("PUT", "/agents/clerk/memory/k", json={"value": "Yes."})
    if name == "publish_draft":
        api.post("/draft/files", edits=[{"path": "more.md", "base": None, "text": "More."}])
    folder = {"files": {p: base64.b64encode(as_bytes(t)).decode() for p, t in files.items()}}
    draft = {"draft": api.get("/draft")["id"]} if group == "draft" else None
    message = {"message": "Hello", "variables": {"a": 1}, "notify": {"channel": "ops", "to": None}}
    bodies = {
        **dict.fromkeys(("start_session", "start_trial", "send_message"), message),
        **dict.fromkeys(("publish", "preview_version"), folder),
        **dict.fromkeys(("discard_draft", "publish_draft"), draft),
        "lint_script": {"source": SCRIPT},
        "start_script": {"source": SCRIPT},
        "control_script": {"command": "stop"},
        "decide": {"choice": "paid"},
        "replay_deliveries": {"limit": 2, "deployment": "in"},
        "backfill_schedule": {"since": "2020-01-01T00:00:00Z", "until": "2020-02-01T00:00:00Z"},
        "set_admission": {"state": "active"},
        "set_memory": {"value": "Yes."},
        "save_draft_files": {"edits": [{"path": "new.md", "base": None, "text": "New."}]},
        "create_key": {"owner": "ann@example.com", "role": "viewer"},
    }
    return {
        "path": {each: values[each] for each in re.findall(r"{(\w+)}", path)},
        "query": {"tool": "write_file"} if name == "suggest_guards" else {},
        "header": {},
        "body": bodies.get(name, {}),
    }
