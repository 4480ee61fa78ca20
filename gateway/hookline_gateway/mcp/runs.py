"""Sessions as the MCP tools show them. These names are those that script authors know."""

from collections import Counter
from datetime import datetime
from typing import Any, Literal

Json = dict[str, Any]
State = Literal["running", "done", "error", "stopped"]

SUMMARY_LINES = 5

_STATES: dict[str, State] = {
    "completed": "done",
    "failed": "error",
    "rejected": "error",
    "cancelled": "stopped",
}


def state_of(session: Json) -> State:
    return _STATES.get(session["status"], "running")


def heading(session: Json) -> Json:
    return {
        "runId": session["id"],
        "name": session["attributes"].get("script", session["workflow"]),
        "workflow": session["workflow"],
        "state": state_of(session),
        "status": session["status"],
        "startedAt": session["created_at"],
        "updatedAt": session["updated_at"],
    }


def summary(progress: Json, *, with_result: bool) -> Json:
    session, agents = progress["session"], progress["agents"]
    titles = [phase["title"] for phase in progress["phases"]]
    counts = {title: Counter[str]() for title in titles}
    for agent in agents:
        counts.setdefault(agent["phase"], Counter())[agent["state"]] += 1
    has_result = with_result and state_of(session) != "running"
    return heading(session) | {
        "paused": progress["paused"],
        "currentPhase": progress["phase"],
        "phases": [{"title": title, **states} for title, states in counts.items()],
        "agents": [agent for agent in agents if agent["state"] in ("running", "waiting")],
        "narration": [line["text"] for line in progress["narration"][-SUMMARY_LINES:]],
        "result": _result(progress) if has_result else None,
        "view": "summary",
    }


def in_full(progress: Json, *, with_result: bool, log_bytes: int) -> Json:
    log = "\n".join(f"{line['at']} {line['text']}" for line in progress["narration"]).encode()
    return summary(progress, with_result=with_result) | {
        "agents": progress["agents"],
        "progressLog": log[max(len(log) - log_bytes, 0) :].decode(errors="ignore"),
        "session": {k: v for k, v in progress["session"].items() if k not in _IN_RESULT},
        "view": "full",
    }


_IN_RESULT = ("output", "returns", "reply")


def _result(progress: Json) -> Json:
    session = progress["session"]
    states = Counter(agent["state"] for agent in progress["agents"])
    began, ended = (datetime.fromisoformat(session[key]) for key in ("created_at", "updated_at"))
    said = {"reply": session["reply"], "returns": session["returns"]}
    return {
        "status": state_of(session),
        "error": session["error"] and session["error"]["reason"],
        "result": said if progress["kind"] == "machine" else session["output"],
        "summary": {
            "agents": states.total(),
            "done": states["done"],
            "cached": states["cached"],
            "errored": states["error"],
            "stopped": states["stopped"],
            "elapsedMs": round((ended - began).total_seconds() * 1000),
        },
        "budget": progress["budget"],
        "endedAt": session["updated_at"],
    }
