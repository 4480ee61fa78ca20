import json

from tests.support.files import config
from tests.support.models import Reply

REFUSED = Reply("No.", status=400)


def agent(name, prompt="You help.", **keys):
    front = json.dumps({"name": name, "description": "Helps."} | keys)
    return {f"agents/{name}/AGENT.md": f"---\n{front}\n---\n{prompt}\n"}


def pipeline(*steps, slug="flow", **root):
    return {f"workflows/{slug}/workflow.json": json.dumps({"steps": steps, **root}, indent=1)}


class Cast:
    """Agents with a scripted model each, so that those who run at once keep to their lines."""

    def __init__(self, models, **replies):
        self.scripts = {name: models.script("openai", each) for name, each in replies.items()}

    def files(self, *steps, keys=None, **hookline):
        """`keys` has further keys for each AGENT.md."""
        files = pipeline(*steps)
        for name in self.scripts:
            files |= agent(name, **{"model": name} | (keys or {}).get(name, {}))
        models = {name: each.model | {"price": PRICE} for name, each in self.scripts.items()}
        return files | config(models=models, **hookline)

    def asked(self, name):
        return self.scripts[name].asked

    def prompts(self, name):
        return [asked.users[0] for asked in self.asked(name)]


PRICE = {"input": 1, "output": 1}


def endings(api, session):
    return [(each["name"], each["status"]) for each in api.events(session["id"], "step_ended")]
