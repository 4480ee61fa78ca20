"""What an agent is told, and by what a later run knows the same call."""

import hashlib
import json

from hookline.core.cues import Call
from hookline.core.values import digest_of, to_json

PROFILES = {
    "reviewer": (
        "You are a reviewer. Look for what is incorrect, and for what a change would break that "
        "works today. Report only what you can point to, and pass over matters of taste."
    ),
    "mutator": (
        "You make a change. Make the smallest edit that does the job, leave all else as it is, and "
        "give evidence that it works, such as the check that you ran and what it printed."
    ),
    "verifier": (
        "You are a verifier. Check the claim or the work against the facts, and say what you "
        "checked and what you found. Edit nothing."
    ),
    "synthesizer": (
        "You draw a conclusion from others' findings. Keep it short, rest every statement on what "
        "you were given, and say where that is thin or disagrees."
    ),
}

_NOTICE = (
    "A program reads your final message, and no person does. Put only the answer in it: "
    "no greeting, no account of your work and no questions."
)
_JSON_ONLY = (
    "Your final message must be one JSON value, with no code fence and no words around it, "
    "that fits this JSON Schema:"
)
_REPAIR = (
    "An earlier reply does not have the form that was asked for. Put the same content into that "
    "form. Invent nothing, leave nothing out, and do not do the work again."
)
_SEPARATOR = "\n\n---\n\n"


def task_prompt(call: Call) -> str:
    parts = (_NOTICE, PROFILES.get(call.profile or ""), call.prompt, _demand(call))
    return _SEPARATOR.join(filter(None, parts))


def repair_prompt(call: Call, reply: str, faults: list[str]) -> str:
    wrong = "\n".join(["What is wrong with it:", *(f"- {fault}" for fault in faults)])
    parts = (_NOTICE, _REPAIR, f"The earlier reply:\n{reply}", _demand(call), wrong)
    return _SEPARATOR.join(parts)


def key_of(call: Call) -> str:
    """Label, phase and back end are no part of it, so that changing them costs nothing."""
    fields = {
        "prompt": call.prompt,
        **({} if call.schema is None else {"schema": call.schema}),
        "profile": call.profile,
        "profileFingerprint": call.profile and digest_of(PROFILES.get(call.profile)),
        "profileSetVersion": "builtin-v1",
        **({"isolation": call.isolation} if call.isolation else {}),
        **({"agentType": call.type} if call.type else {}),
    }
    return hashlib.sha256(to_json(fields).encode()).hexdigest()[:32]


def _demand(call: Call) -> str:
    schema = json.dumps(call.schema, ensure_ascii=False)
    return "" if call.schema is None else f"{_JSON_ONLY}\n{schema}"
