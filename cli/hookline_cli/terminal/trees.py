"""A session's progress on the terminal: as a tree, or as a line for each change."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from hookline_cli.terminal.output import cell

Progress = dict[str, Any]
Row = tuple[str, str]
"""Text, and its style."""

_MARKS = {
    "queued": ("·", "dim"),
    "paused": ("Ⅱ", "yellow"),
    "running": ("◐", "cyan"),
    "waiting": ("?", "yellow"),
    "done": ("✓", "green"),
    "cached": ("⤳", "blue"),
    "error": ("✗", "red"),
    "stopped": ("■", "dim"),
}
_MOST_TELLING = ("running", "waiting", "error", "paused", "queued", "stopped", "done", "cached")


def tree(progress: Progress, height: int | None = None) -> list[Row]:
    """To fit `height`, the agents that say least are left out."""
    groups = defaultdict[str | None, list[Progress]](list)
    for agent in progress["agents"]:
        groups[agent["phase"]].append(agent)
    phases = {phase["title"]: phase for phase in progress["phases"]}
    lines = [(f"  {cell(line['text'], 2000)}", "dim") for line in progress["narration"]]
    ending = [
        (cell(error["reason"], 2000), "red") for error in [progress["session"]["error"]] if error
    ]
    room = height and max(height - 2 - len(phases) - len(lines) - len(ending), 0)
    ranked = sorted(progress["agents"], key=lambda agent: _MOST_TELLING.index(agent["state"]))
    shown = {agent["id"] for agent in ranked[:room]}

    rows = [(headline(progress), "bold")]
    rows += (_agent(each, "") for each in groups.get(None, ()) if each["id"] in shown)
    for title, phase in phases.items():
        is_current = title == progress["phase"] and not progress["finished"]
        mark = "▸" if is_current else "•" if phase["reached"] else "○"
        about = "  ".join(filter(None, [cell(title), cell(phase["detail"]), _tally(groups[title])]))
        rows.append(
            (f"{mark} {about}", "bold" if is_current else "" if phase["reached"] else "dim")
        )
        rows += (_agent(each, "  ") for each in groups[title] if each["id"] in shown)
    return [*rows, *lines, *ending]


def headline(progress: Progress) -> str:
    session, budget = progress["session"], progress["budget"]
    total = f" of {budget['total']:,.0f}" if budget["total"] else ""
    parts = [
        cell(progress["name"]),
        session["id"],
        "paused" if progress["paused"] else session["status"],
        _tally(progress["agents"]),
        f"{budget['spent']:,}{total} tokens" if budget["spent"] or total else "",
    ]
    return "  ".join(filter(None, parts))


class Changes:
    """For a pipe or a file, where nothing can be redrawn."""

    def __init__(self) -> None:
        self._states: dict[str, str] = {}
        self._reached: set[str] = set()
        self._seq = 0

    def since_last(self, progress: Progress) -> Iterator[str]:
        for phase in progress["phases"]:
            if phase["reached"] and phase["title"] not in self._reached:
                self._reached.add(phase["title"])
                yield f"▸ {cell(phase['title'])}"
        for agent in progress["agents"]:
            if agent["state"] != self._states.get(agent["id"], "queued"):
                self._states[agent["id"]] = agent["state"]
                yield _agent(agent, "  ")[0]
        for line in progress["narration"]:
            if line["seq"] > self._seq:
                self._seq = line["seq"]
                yield f"  {cell(line['text'], 2000)}"


def _agent(agent: Progress, indent: str) -> Row:
    mark, style = _MARKS[agent["state"]]
    detail = f": {cell(agent['detail'], 200)}" if agent["detail"] else ""
    return f"{indent}{mark} {agent['id']} {cell(agent['label'])}{detail}", style


def _tally(agents: list[Progress]) -> str:
    counts = Counter(agent["state"] for agent in agents)
    return ", ".join(f"{counts[state]} {state}" for state in _MARKS if counts[state])
