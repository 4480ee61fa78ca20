"""Environments for tests, written briefly."""

import json


def script(body):
    return f"export default async ({{ state, trigger, variables, tools }}) => {{\n{body}\n}};"


def flow(states, slug="flow", **root):
    """A workflow's files. A state's `run` is the body of its script; the first state starts it."""
    files, written = {}, {}
    for name, state in states.items():
        written[name] = state = dict(state)
        if "run" in state:
            files[f"workflows/{slug}/scripts/{name}.js"] = script(state.pop("run"))
            state |= {"type": "code", "script": f"scripts/{name}.js"}
        if "to" in state:
            state["transitions"] = [
                {"to": to, "description": f"Go to {to}."} for to in state.pop("to")
            ]
    next(iter(written.values())).setdefault("triggers", {"manual": None})
    return files | {f"workflows/{slug}/workflow.yaml": json.dumps({"states": written, **root})}


def deployment(*routes, **keys):
    signed = {"type": "webhook", "sender": "hmac", "secret": {"secret": "hook"}}
    return source(*routes, **signed | keys)


def source(*routes, name="in", **keys):
    document = {
        "source": {key: value for key, value in keys.items() if value},
        "routes": [{"workflow": "flow"} | route for route in routes or [{}]],
    }
    return {f"deployments/{name}.yaml": json.dumps(document)}


def config(**keys):
    return {"hookline.yaml": json.dumps(keys)}


def billing(server, **keys):
    """The connection `billing`, for hookline.yaml."""
    return {"billing": {"type": "http", "base_url": server.url} | keys}


def allow(*tools):
    return {"tools": {"allow": list(tools)}}


def review(**keys):
    """A human state that leads to `paid` or `declined`."""
    return {
        "type": "human",
        "instructions": "Pay this?",
        "transitions": [
            {"to": "paid", "type": "approve", "description": "Pay it."},
            {"to": "declined", "type": "reject", "description": "Do not pay."},
        ],
    } | keys


def advance(to):
    return f"await tools.archmax_advance({{ to: '{to}', reason: 'Next.' }});"


def store(values, lock=False):
    """`values` is a JavaScript object."""
    return (
        f"await tools.archmax_set_variables({{ variables: {values}, lock: {json.dumps(lock)} }});"
    )


BILLING = {"tool": "rest__request", "connection": "billing"}
ENDINGS = {"paid": {"run": ""}, "declined": {"run": ""}}
TRIVIAL = flow({"only": {"run": ""}})
