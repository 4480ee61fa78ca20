"""What `package init` writes."""

import json
from pathlib import Path

import tomlkit

from hookline.core.errors import Conflict
from hookline_deployments.packages.contents import PAYLOAD
from hookline_deployments.packages.manifest import KINDS, MANIFEST, Type

_BODIES: dict[Type, str] = {
    "agent-template": "Say here who the agent is, and how it should answer.",
    "competency": "Text here is added to the prompt of each agent that has this competency.",
    "skill": "Say here when this skill applies, and how to carry it out.",
}


def write_scaffold(directory: Path, type: Type, name: str) -> list[str]:
    description = f"What this {KINDS[type].noun} is for."
    about = {"type": type, "name": name, "version": "0.1.0", "description": description}
    files = {
        MANIFEST: tomlkit.dumps({"package": about, "dependencies": {}}),
        PAYLOAD + KINDS[type].entries[0]: _entry(type, name, description),
    }
    if taken := [path for path in files if (directory / path).exists()]:
        raise Conflict(f"{directory} already has {', '.join(taken)}. Nothing was written.")
    (directory / PAYLOAD).mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        (directory / path).write_text(text)
    return list(files)


def _entry(type: Type, name: str, description: str) -> str:
    if type in _BODIES:
        # In quotes, since a name such as 2027 or null would not be text.
        return f'---\nname: "{name}"\ndescription: {description}\n---\n\n{_BODIES[type]}\n'
    agent = f"{name[:50].rstrip('-')}-agent"
    step = {"name": "answer", "agent": agent, "prompt": "{{input}}"}
    pipeline = {"description": description, "agents_required": [agent], "steps": [step]}
    return json.dumps(pipeline, indent=2) + "\n"
